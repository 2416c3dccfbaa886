"""Forgetting rows, for which a command needs the store to itself."""

from collections.abc import Iterator, Sequence

from narrows.errors import TransientError
from narrows.store.legacy import upgraded
from narrows.store.root import Store
from narrows.store.taxonomy.history import History
from narrows.store.upkeep.soundness import Soundness
from narrows.taxonomy.changes.erasure import plan_forgetting
from narrows.taxonomy.changes.forget import forget, plan_lines, removal_for


def forget_rows(store: Store, ids: Sequence[str], removes: bool) -> Iterator[str]:
    """Yield the lines that say what goes. With `removes`, it then does."""
    store.require()
    with store.pruning(removes) as writers:
        if writers:
            raise TransientError(
                f"The store is in use by {writers[0]}, which may need those rows. Nothing was "
                "removed. Forget them when that command has ended."
            )
        history = History(upgraded(store, in_place=removes))
        soundness = Soundness(history, verify=False)
        for revision in history.unpruned():
            soundness.require(revision)
        plan = plan_forgetting(history, ids)
        removal = removal_for(history, plan)
        yield from plan_lines(history, plan, removal)
        if removes:
            forget(history, plan, removal)
