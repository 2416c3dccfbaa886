"""Copying what one store holds into another, which may have sweeps of its own."""

from narrows.errors import InputError
from narrows.model.sweep import Sweep
from narrows.store.artifacts import METADATA, Artifact
from narrows.store.revisions import History
from narrows.store.root import COLLECTIONS, Store

_TRANSIENT = "checkpoints", "failures"


def copy_store(source: Store, target: Store) -> None:
    """Copy every intact artifact that the target lacks. Each keeps its name and its checksums."""
    target.create()
    for name in (name for name in COLLECTIONS if name not in _TRANSIENT):
        theirs, ours = target.collection(name), source.collection(name)
        for key in ours.keys():  # noqa: SIM118  It is not a dict.
            if not theirs.find(key) and (artifact := ours.find(key, verify=False)):
                target.create_collection(name)
                _copy(artifact, target)


def _copy(artifact: Artifact, target: Store) -> None:
    for name in artifact.digests:
        target.objects.put(f"{artifact.path}/{name}", artifact.get(name))
    record = f"{artifact.path}/{METADATA}"  # It goes last, since it completes the artifact.
    target.objects.put(record, artifact.objects.get(record) or b"")


def copy_revisions(source: Store, target: Store, sweep: Sweep) -> None:
    """Extend the target's chain of a sweep's revisions to that of the source."""
    ours, theirs = History(source, sweep), History(target, sweep)
    for number in range(1, max(ours.latest, theirs.latest) + 1):
        if number <= ours.latest:
            target.objects.put_new(ours.head(number), ours.key(number).encode())
        if theirs.key(number) != ours.key(number):
            raise InputError(
                f"{target.url} has the same themes with other edits. Name a new folder."
            )
