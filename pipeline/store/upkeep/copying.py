"""Copying what one store holds into another, which may have sweeps of its own."""

from narrows.errors import InputError
from narrows.store.artifacts import METADATA, Artifact
from narrows.store.root import COLLECTIONS, Store
from narrows.store.taxonomy.history import History, Revision
from narrows.store.taxonomy.mirrored import Mirror
from narrows.store.taxonomy.tombstones import FORGOTTEN

_TRANSIENT = "checkpoints", "failures"


def _copy_artifacts(source: Store, target: Store) -> None:
    """Copy every intact artifact that the target lacks. Each keeps its name and its checksums."""
    target.create()
    for name in (name for name in COLLECTIONS if name not in _TRANSIENT):
        theirs, ours = target.collection(name), source.collection(name)
        for key in ours:
            if not theirs.find(key) and (artifact := ours.find(key, verify=False)):
                target.create_collection(name)
                _copy(artifact, target)


def _copy(artifact: Artifact, target: Store) -> None:
    for name in artifact.digests:
        target.objects.put(f"{artifact.path}/{name}", artifact.get(name))
    record = f"{artifact.path}/{METADATA}"  # It goes last, since it completes the artifact.
    target.objects.put(record, artifact.objects.get(record) or b"")


def _revisions_to_add(
    line: list[Revision], target: History
) -> tuple[list[Revision], list[Revision]]:
    """Return the start of a line as the target has it, and the revisions that it lacks."""
    head = target.head()
    theirs = target.line(head) if head else []
    # One that the target has pruned must not get its rows back.
    marks = [[(r.made, r.is_pruned) for r in some] for some in (theirs, line[: len(theirs)])]
    if marks[0] == marks[1]:
        return theirs, line[len(theirs) :]
    if len(theirs) > 1:
        raise InputError(f"{target.store.url} has themes with other edits. Name a new folder.")
    return [], line


def copy_themes(source: History, last: Revision, target: Store) -> None:
    """Copy a store, so that one of its revisions is the current state of the target."""
    forgotten = Mirror(source.store.objects, FORGOTTEN).found
    if target.exists and forgotten.keys() != Mirror(target.objects, FORGOTTEN).found.keys():
        raise InputError(f"{target.url} has not forgotten the same rows. Name a new folder.")
    line = source.line(last)[: last.number + 1]
    history = History(target)
    known, missing = _revisions_to_add(line, history)
    _copy_artifacts(source.store, target)
    for name, (record, _) in forgotten.items():
        Mirror(target.objects, FORGOTTEN).put(name, record or {})
    entries = {ours.entry: theirs.entry for ours, theirs in zip(line, known, strict=False)}
    for revision in missing:
        entries[revision.entry] = max(history.entries, default=-1) + 1
        moved = revision._replace(
            entry=entries[revision.entry],
            line=entries[revision.line],
            parents=[entries[parent] for parent in revision.parents],
            base=None if revision.base is None else entries[revision.base],
            undoes=None if revision.undoes is None else entries[revision.undoes],
        )
        if not history.append(moved):
            raise InputError(f"{target.url} was changed meanwhile. Name a new folder.")
