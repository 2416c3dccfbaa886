"""The revisions of a store's themes. Each names its parents and holds only what it changed.

All revisions are numbered in one log. A writer adds the next entry only if that does not exist, so
of two that start from the same state, one learns that it must start again from the other's.

A fit that takes over from no earlier themes begins a *line* of revisions, as its revision 0. The
last revision of a line is its head. The store's current state is the head of the line that was last
begun, or returned to.
"""

import logging
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from narrows.errors import DamageError, InputError
from narrows.model.keys import content_key
from narrows.model.taxonomy import State
from narrows.store.root import Store
from narrows.store.runs import now
from narrows.store.taxonomy.mirrored import MAIN, Mirror
from narrows.store.taxonomy.tombstones import FORGOTTEN

log = logging.getLogger(__name__)

HEADS = "heads"
FIT, REFIT, RETURN, CHANGE = "fit", "refit", "return", "change"  # the kinds of revision
NAMING = "naming"  # the kind that has a language model's names

Document = dict[str, Any]


class Revision(NamedTuple):
    entry: int  # its place in the store's log
    line: int  # the entry at which its line began
    number: int  # its place in that line, by which users know it
    sweep: str
    made: str = ""
    change: str = "(damaged)"  # a sentence that says what it did
    details: Sequence[str] = ()
    kind: str = CHANGE
    parents: Sequence[int] = ()  # the entries that it is built on. `undo` returns to the last.
    undoes: int | None = None  # the entry of the change that `undo` would take back
    base: int | None = None  # the entry to whose state `patch` applies, if that is not whole
    patch: Document | None = None  # None if it was pruned, or is damaged
    damage: str = ""

    @property
    def is_pruned(self) -> bool:
        return self.patch is None and not self.damage


def difference(old: Mapping[str, Any], new: Mapping[str, Any]) -> Document:
    """Return the JSON merge patch (RFC 7396) that turns one document into another."""
    patch: Document = dict.fromkeys(old.keys() - new.keys())
    for name, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(name), dict):
            if value != old[name]:
                patch[name] = difference(old[name], value)
        elif value != old.get(name):
            patch[name] = value
    return patch


def _patch(before: Document, state: State) -> Document:
    """Every patch names the next id, so that the highest can be found without any state."""
    return difference(before, state.document()) | {"next_id": state.next_id}


def _apply(patch: Document, document: Document) -> None:
    for name, value in patch.items():
        if isinstance(value, dict):
            _apply(value, document.setdefault(name, {}))
        elif value is None:
            document.pop(name, None)
        else:
            document[name] = value


class History:
    """A store's revisions, as they were listed when this object was created."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.mirror = Mirror(store.objects, HEADS)
        self.entries: dict[int, Revision] = {}
        for name in sorted(self.mirror.found, key=int):
            record, faults = self.mirror.found[name]
            revision = Revision(**record) if record else self._unreadable(int(name), faults[MAIN])
            self.entries[revision.entry] = revision

    def _unreadable(self, entry: int, damage: str) -> Revision:
        """Stand in for a lost record. It is taken to have followed the current state."""
        before = self.head()
        if before is None:
            return Revision(entry, line=entry, number=0, sweep="", kind=FIT, damage=damage)
        following = Revision(entry, before.line, before.number + 1, before.sweep, damage=damage)
        return following._replace(parents=[before.entry], undoes=entry)

    def unpruned(self) -> list[Revision]:
        return [revision for revision in self.entries.values() if not revision.is_pruned]

    def line(self, revision: Revision) -> list[Revision]:
        return [other for other in self.entries.values() if other.line == revision.line]

    def heads(self) -> list[Revision]:
        """Return the last revision of each line. The current one comes last."""
        revisions = self.entries.values()
        last = {revision.line: revision for revision in revisions}
        chosen_at = {r.line: r.entry for r in revisions if r.kind in (FIT, RETURN)}
        return sorted(last.values(), key=lambda head: chosen_at.get(head.line, head.line))

    def head(self, sweep: str | None = None) -> Revision | None:
        """Return the current head, or that of the newest line in which a sweep was fitted."""
        for head in reversed(self.heads()):
            if sweep is None or any(revision.sweep == sweep for revision in self.line(head)):
                return head
        return None

    def numbered(self, head: Revision, number: int) -> Revision:
        for revision in self.line(head):
            if revision.number == number:
                return revision
        raise InputError(f"There is no revision {number}. Give `revision` 0 to {head.number}.")

    def state(self, revision: Revision) -> State:
        """Apply the patches that lead to a revision."""
        if revision.is_pruned:
            raise InputError(f"Revision {revision.number} was pruned.")
        chain = [revision]
        while (base := chain[-1].base) is not None:
            if base not in self.entries:
                raise DamageError(f"{self.store.url}/{HEADS} has lost its entry {base}")
            chain.append(self.entries[base])
        document: Document = {}
        for step in reversed(chain):
            if step.patch is None:
                raise DamageError(step.damage)
            _apply(step.patch, document)
        return State.parse(document)

    def ancestry(self, revisions: Iterable[Revision]) -> list[Revision]:
        """Return some revisions and all that their parents lead to, but for those pruned."""
        reached = {revision.entry for revision in revisions}
        for entry in sorted(self.entries, reverse=True):
            if entry in reached and not self.entries[entry].is_pruned:
                reached.update(self.entries[entry].parents)
        return [revision for revision in self.unpruned() if revision.entry in reached]

    def next_id(self, head: Revision) -> int:
        """Return an id above all that a line has given out, in undone revisions too."""
        return int(max(r.patch["next_id"] for r in self.line(head) if r.patch))

    def following(self, head: Revision | None, state: State, change: str) -> Revision:
        """Return the revision that takes a head to a state. With no head, it begins a line."""
        entry = max(self.entries, default=-1) + 1
        first = Revision(entry, line=entry, number=0, sweep=state.sweep, made=now(), change=change)
        if head is None:
            return self.based_on(None, first._replace(kind=FIT), state)
        later = first._replace(line=head.line, number=head.number + 1)
        return self.based_on(head, later._replace(parents=[head.entry], undoes=entry), state)

    def restoring(self, head: Revision, earlier: Revision, change: str) -> Revision:
        """Return the revision after a head that has an earlier state. It reads no later one."""
        state = replace(self.state(earlier), next_id=self.next_id(head))
        return self.following(earlier, state, change)._replace(number=head.number + 1)

    def based_on(self, base: Revision | None, revision: Revision, state: State) -> Revision:
        """Give a revision the patch that leads to its state from that of another, or from none."""
        before = self.state(base).document() if base else {}
        return revision._replace(base=base and base.entry, patch=_patch(before, state))

    def append(self, revision: Revision) -> bool:
        """Add a revision, and return whether no other writer had added one meanwhile."""
        self.repair()
        if not self.mirror.add(str(revision.entry), revision._asdict()):
            return False
        self.entries[revision.entry] = revision
        return True

    def repair(self) -> None:
        losses = self.mirror.losses()
        self.mirror.repair()
        Mirror(self.store.objects, FORGOTTEN).repair()
        for fault in losses:
            log.warning("%s. It was written again from its copy.", fault)

    def overwrite(self, revision: Revision) -> None:
        """Replace a revision's record. Only a command that has the store to itself may do so."""
        self.mirror.put(str(revision.entry), revision._asdict())
        self.entries[revision.entry] = revision

    def rewrite(self, new_state: Callable[[State], State], new_text: Callable[[str], str]) -> None:
        """Change every revision's state and words, as `forget` must.

        The last goes first. If this is cut short, a state then only inherits what an earlier one
        still has, and no old patch lands on a new state.
        """
        states = {r.entry: new_state(self.state(r)) for r in self.entries.values() if r.patch}
        for old in reversed(list(self.entries.values())):
            new = old._replace(change=new_text(old.change), details=[*map(new_text, old.details)])
            if old.patch:
                before = {} if old.base is None else states[old.base].document()
                new = new._replace(patch=_patch(before, states[old.entry]))
            if content_key(new) != content_key(old):
                self.overwrite(new)

    def drop(self, entries: Collection[int]) -> None:
        """Keep only the log's sentence of some revisions. Those built on them get a whole state."""
        for revision in self.unpruned():
            if revision.base in entries and revision.entry not in entries:
                self.overwrite(self.based_on(None, revision, self.state(revision)))
        for entry in sorted(entries, reverse=True):  # Children go first, in case of a kill.
            revision = self.entries[entry]
            self.overwrite(revision._replace(details=(), base=None, patch=None, damage=""))
