"""Forgetting rows, for which a command needs the store to itself."""

from collections.abc import Iterator, Sequence

from narrows.errors import TransientError
from narrows.store.legacy import upgraded
from narrows.store.root import Store
from narrows.store.taxonomy.history import History
from narrows.taxonomy.changes.forget import Forgetting


def forget_rows(store: Store, ids: Sequence[str], removes: bool) -> Iterator[str]:
    """Yield the lines that say what goes. With `removes`, it then does."""
    store.require()
    with store.pruning(removes) as writers:
        if writers:
            raise TransientError(
                f"The store is in use by {writers[0]}, which may need those rows. Nothing was "
                "removed. Forget them when that command has ended."
            )
        plan = Forgetting(History(upgraded(store, in_place=removes)), ids)
        yield from plan.lines()
        if removes:
            plan.carry_out()
