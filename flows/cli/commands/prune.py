"""`narrows prune`: remove sweeps or revisions, and whatever only they use."""

import sys
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator

from narrows.errors import InputError, TransientError
from narrows.flows.cli.commands.status import sweep_line
from narrows.flows.cli.terminal import show
from narrows.store.leases import Holder
from narrows.store.legacy import RETIRED, upgraded
from narrows.store.root import COLLECTIONS, Store
from narrows.store.sweeps import open_sweep
from narrows.store.taxonomy.history import History
from narrows.store.upkeep.prune import (
    Usage,
    revisions_of,
)
from narrows.wording import counted, size, text_table


def _listing(store: Store, paths: list[str]) -> Iterator[str]:
    """Return a table of the number and size of the artifacts at `paths`, by collection."""
    sizes = defaultdict(list)
    for path in paths:
        sizes[path.partition("/")[0]].append(store.objects.size(path))
    groups = {name: sizes[name] for name in (*COLLECTIONS, *RETIRED) if name in sizes}
    groups["in all"] = [count for counts in groups.values() for count in counts]
    rows = [[name, f"{len(counts):,}", size(sum(counts))] for name, counts in groups.items()]
    return text_table([["", "artifacts", "size"], *rows])


def _check_writers(writers: list[Holder], sweeps: set[str], drops_revisions: bool) -> None:
    """Refuse to remove what a live command may be using."""
    for writer in writers:
        if drops_revisions or (sweeps and writer.sweep in (None, *sweeps)):
            raise TransientError(
                f"The store is in use by {writer}, which may need that sweep or its data. Nothing "
                "was removed. Prune when that command has ended."
            )


def execute(arguments: Namespace) -> None:
    store = Store(arguments.store)
    store.require()
    if arguments.keep_revisions is not None and arguments.keep_revisions < 1:
        raise InputError("Give --keep-revisions at least 1, which is the current state.")
    with store.pruning(removes=arguments.yes) as writers:
        _prune(History(upgraded(store, in_place=arguments.yes)), writers, arguments)


def _prune(history: History, writers: list[Holder], arguments: Namespace) -> None:
    store, usage = history.store, Usage(history)
    named = [*arguments.sweeps, *(arguments.sweep or ())]
    if "" in named or not (named or arguments.leftovers or arguments.keep_revisions):
        known = "".join(f"\n  {sweep_line(stored)}" for stored in usage.sweeps)
        raise InputError(
            "Name the sweeps to remove, or give --leftovers or --keep-revisions. The store holds:"
            + known
        )
    sweeps = {open_sweep(store, name).sweep.id for name in named}
    _check_writers(writers, sweeps, drops_revisions=bool(arguments.keep_revisions))
    if arguments.leftovers and writers:
        show([f"Leftovers are spared, since {writers[0]} is writing and they may be its work."])
    # What a damaged revision used is unknown, and can be found only among the leftovers.
    is_damaged = any(revision.damage for revision in revisions_of(history, sweeps))
    leftovers = bool(arguments.leftovers or arguments.keep_revisions or is_damaged) and not writers
    removal = usage.removal(sweeps, leftovers, arguments.keep_revisions)
    if arguments.yes:
        history.repair()
    if not (removal.paths or removal.revisions):
        show(["There is nothing to remove."])
        return
    for stored in usage.sweeps:
        show(
            [f"{'Goes: ' if stored.sweep.id in removal.sweeps else 'Stays:'} {sweep_line(stored)}"]
        )
    show(f"Goes:  revision {revision.number}. {revision.change}" for revision in removal.revisions)
    show(["", *_listing(store, removal.paths), ""])
    if not arguments.yes:
        show(["Nothing was removed. To remove these, add --yes."])
        return
    sys.stdout.flush()
    removal.carry_out(history)
    show([f"Removed {counted(len(removal.paths), 'artifact')}."])
