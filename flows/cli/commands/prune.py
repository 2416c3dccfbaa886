"""`narrows prune`: remove sweeps, and whatever only they use."""

import sys
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator

from narrows.errors import InputError, TransientError
from narrows.flows.cli.commands.status import sweep_line
from narrows.flows.cli.terminal import show
from narrows.store.artifacts import remove_artifact
from narrows.store.leases import Holder, Lease, live_holders
from narrows.store.root import BUNDLE, COLLECTIONS, Store
from narrows.store.sweeps import open_sweep, set_latest
from narrows.store.upkeep.prune import Usage, leftovers
from narrows.wording import counted, size, text_table


def _listing(store: Store, paths: list[str]) -> Iterator[str]:
    """Return a table of the number and size of the artifacts at `paths`, by collection."""
    sizes = defaultdict(list)
    for path in paths:
        sizes[path.partition("/")[0]].append(store.objects.size(path))
    groups = {collection: sizes[collection] for collection in COLLECTIONS if collection in sizes}
    groups["in all"] = [count for counts in groups.values() for count in counts]
    rows = [[name, f"{len(counts):,}", size(sum(counts))] for name, counts in groups.items()]
    return text_table([["", "artifacts", "size"], *rows])


def _check_writers(writers: list[Holder], names: set[str]) -> None:
    """Refuse to remove sweeps while a live command may be using what only they seem to use."""
    for writer in writers:
        if names and writer.sweep in (None, *names):
            raise TransientError(
                f"The store is in use by {writer}, which may need that sweep or its data. Nothing "
                "was removed. Prune when that command has ended."
            )


def execute(arguments: Namespace) -> None:
    store = Store(arguments.store)
    store.require()
    lease = Lease(store.objects, "pruner")
    try:
        if arguments.yes:
            lease.take()
        holders = live_holders(store.objects, tidy=arguments.yes)
        _prune(store, [holder for holder in holders if holder.role == "writer"], arguments)
    finally:
        lease.release()


def _prune(store: Store, writers: list[Holder], arguments: Namespace) -> None:
    usage, named = Usage(store), [*arguments.sweeps, *(arguments.sweep or ())]
    if "" in named or not (named or arguments.leftovers):
        known = "".join(f"\n  {sweep_line(stored)}" for stored in usage.sweeps)
        raise InputError(f"Name the sweeps to remove, or give --leftovers. The store holds:{known}")
    names, spare = {open_sweep(store, name).sweep.id for name in named}, []
    _check_writers(writers, names)
    if arguments.leftovers and writers:
        show([f"Leftovers are spared, since {writers[0]} is writing and they may be its work."])
    elif arguments.leftovers:
        spare = [*leftovers(store), *usage.unused_data()]
    paths = list(dict.fromkeys(spare + usage.only_of(names)))
    if not paths:
        show(["There is nothing to remove."])
        return
    show(f"{'Goes: ' if s.sweep.id in names else 'Stays:'} {sweep_line(s)}" for s in usage.sweeps)
    show(["", *_listing(store, paths), ""])
    if not arguments.yes:
        show(["Nothing was removed. To remove these, add --yes."])
        return
    sys.stdout.flush()
    store.objects.remove(BUNDLE)  # It may hold copies of what goes.
    if store.attributes("sweeps").get("latest") in names:
        kept = [stored.sweep.id for stored in usage.sweeps if stored.sweep.id not in names]
        set_latest(store, kept[-1] if kept else None)
    for path in paths:
        remove_artifact(store.objects, path)
    show([f"Removed {counted(len(paths), 'artifact')}."])
