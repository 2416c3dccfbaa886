"""Finding all that must be erased when some rows are forgotten. Nothing here changes the store."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from narrows.errors import InputError
from narrows.kernels.arrays import Hashes, Mask
from narrows.model.taxonomy import Part
from narrows.store.artifacts import Artifact
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.store.sweeps import open_sweep
from narrows.store.taxonomy.history import History
from narrows.store.taxonomy.tombstones import Tombstones, read_tombstones
from narrows.taxonomy.digests import among, digests_of_block, first_with, hashes, rows_named
from narrows.taxonomy.vocabulary import column_keys


@dataclass
class Erasure:
    """What goes from one data set."""

    dataset: StoredDataset
    rows: set[int] = field(default_factory=set)  # in stored order
    columns: list[int] = field(default_factory=list)  # the words that only those rows have
    landmarks: set[int] = field(default_factory=set)
    heirs: set[int] = field(default_factory=set)  # the repeats that now count, for such a row

    @property
    def blocks(self) -> range:
        return range(len(self.dataset.spans))

    def gone_in(self, span: slice) -> Mask:
        """Mark the stored rows that go, or have gone before."""
        return np.isin(np.arange(span.start, span.stop), [*self.rows, *self.dataset.forgotten])

    def distinct_in(self, block: int) -> Mask:
        span = self.dataset.spans[block]
        is_heir = np.isin(np.arange(span.start, span.stop), list(self.heirs))
        return self.dataset.distinct_in(block) | is_heir

    def mark(self, wanted: set[str], part: Part | None = None) -> dict[int, str]:
        """Mark the rows that have some ids, and return those ids by row."""
        marked: dict[int, str] = {}
        for block in self.blocks if wanted else ():
            marked |= rows_named(self.dataset, block, part, wanted)
        self.rows.update(marked)
        return marked

    def digests(self, fitted: StoredDataset, without: Collection[str] = ()) -> Hashes:
        blocks = (digests_of_block(self.dataset, b, fitted, without=without) for b in self.blocks)
        return np.concatenate([block.rows for block in blocks])


class Plan(NamedTuple):
    ids: set[str]  # those that were found
    erasures: dict[str, Erasure]  # for every data set of the store
    words: set[str]  # the keys of the words that no other row has
    tombstones: Tombstones


class _Found(NamedTuple):
    """The rows of one part that were asked for."""

    erasure: Erasure
    ids: dict[int, str]  # by stored row
    fitted: StoredDataset  # the data set whose columns that part is counted in


def _datasets(store: Store) -> Iterator[StoredDataset]:
    """Yield each data set. Of several attempts, take the one that has forgotten least."""
    stored = store.collection("datasets")
    for key in stored:
        attempts = [a for a in stored.attempts(key, verify=False) if isinstance(a, Artifact)]
        if attempts:
            yield min(map(StoredDataset, attempts), key=lambda dataset: len(dataset.forgotten))


def _fits(history: History) -> list[tuple[Part, ...]]:
    """List the parts of the current state, and then those of every other, the latest first."""
    head = history.head()
    if head is None:
        return [(Part(open_sweep(history.store, None).sweep.dataset, "", 0),)]
    return [history.state(revision).parts for revision in (head, *history.unpruned()[::-1])]


def _find(
    fits: list[tuple[Part, ...]], erasures: dict[str, Erasure], wanted: set[str], gone: set[str]
) -> list[_Found]:
    """Mark the row that has each id in the latest state that has one.

    In an earlier state, a number that is `gone` from the current one would mean another row.
    """
    found = []
    missing = set(wanted)
    fitted_with = {part: parts[0].dataset for parts in fits for part in parts}
    for part, fitted in fitted_with.items():
        erasure = erasures[part.dataset]
        is_ambiguous = erasure.dataset.is_numbered and part not in fits[0]
        ids = erasure.mark(missing - gone if is_ambiguous else missing, part)
        found.append(_Found(erasure, ids, erasures[fitted].dataset))
        missing -= set(ids.values())
    numbers = {id for f in found if f.erasure.dataset.is_numbered for id in f.ids.values()}
    for erasure in erasures.values():  # An id of the user's own means one row everywhere.
        if not erasure.dataset.is_numbered:
            found.append(_Found(erasure, erasure.mark(wanted - numbers), erasure.dataset))
    return [some for some in found if some.ids]


def _mark_copies(found: list[_Found], erasures: dict[str, Erasure], current: set[str]) -> None:
    """Mark the same rows where another fit has them, if an id cannot say which they are."""
    for other in erasures.values():
        for holder, ids, _ in found:
            is_same_fit = {holder.dataset.key, other.dataset.key} <= current
            has_ids = not (holder.dataset.is_numbered or other.dataset.is_numbered)
            if other is holder or is_same_fit or has_ids:
                continue
            wanted = holder.digests(other.dataset)[list(ids)].tolist()
            is_there = ~np.isin(np.arange(len(other.dataset.position)), other.dataset.forgotten)
            copies = first_with(wanted, other.digests(holder.dataset), is_there)
            other.rows.update(np.flatnonzero(copies).tolist())


def _refuse_other_cuts(found: list[_Found], erasures: Collection[Erasure]) -> None:
    """Only a document's own id finds its text both whole and in passages."""
    texts = [erasure.dataset for erasure in erasures if erasure.dataset.tokeniser]
    if len({dataset.has_passages for dataset in texts}) < 2:
        return
    ids = (id for some in found if some.erasure.dataset.has_passages for id in some.ids.values())
    names_a_passage = any(re.search(r"/\d+$", id) for id in ids)
    if names_a_passage or any(dataset.is_numbered for dataset in texts):
        raise InputError(
            "The store has texts both whole and in passages, and these ids do not find them in "
            "both. Nothing was changed. First remove the earlier fit, with `narrows prune`."
        )


def _mark_words(erasures: Collection[Erasure]) -> set[str]:
    """Mark the words that only the rows that go have, and return the keys that then none has."""
    going: set[str] = set()
    staying: set[str] = set()
    for erasure in erasures:
        dataset = erasure.dataset
        if not dataset.tokeniser:
            continue
        is_used = np.full(len(dataset.columns), not erasure.rows)
        is_used[dataset.landmark_columns] = True
        for block in erasure.blocks if erasure.rows else ():
            is_used[dataset.block(block)[~erasure.gone_in(dataset.spans[block])].indices] = True
        erasure.columns = np.flatnonzero(~is_used).tolist()
        going.update(column_keys(dataset, dataset.columns[~is_used]))
        staying.update(column_keys(dataset, dataset.columns[is_used]))
    return going - staying - {""}


def _mark_landmarks(erasures: Collection[Erasure]) -> None:
    """Mark each row's nearest landmark, which may be little else than the row's own vector."""
    by_centre: dict[bytes, set[int]] = defaultdict(set)  # Updates have copies of their fit's.
    for erasure in erasures:
        dataset = erasure.dataset
        if dataset.landmarks is None:
            continue
        erasure.landmarks = by_centre[dataset.landmarks.centre.tobytes()]
        erasure.landmarks.update(np.flatnonzero(~dataset.landmarks.points.any(axis=1)).tolist())
        for block in erasure.blocks if erasure.rows else ():
            rows = dataset.block(block)[erasure.gone_in(dataset.spans[block])]
            weights = rows[:, dataset.landmark_columns]
            erasure.landmarks.update(weights.argmax(axis=1)[np.diff(weights.indptr) > 0].tolist())


def _mark_heirs(parts: tuple[Part, ...], erasures: dict[str, Erasure]) -> None:
    """Let the first remaining repeat of each row that goes count in its place."""
    orphaned: set[int] = set()  # the rows that are gone and have no heir yet, across the inputs
    first = 0
    for part in parts:
        erasure = erasures[part.dataset]
        dataset = erasure.dataset
        is_gone = erasure.gone_in(slice(0, part.rows))
        orphaned.update((dataset.position[is_gone] + first).tolist())
        originals = dataset.originals(slice(None))
        for row in np.flatnonzero(np.isin(originals, list(orphaned)) & ~is_gone).tolist():
            if originals[row] in orphaned:
                orphaned.remove(originals[row])
                erasure.heirs.update({row}.difference(dataset.heirs))
        first += part.rows


def _tombstones(found: list[_Found], erasures: dict[str, Erasure], words: set[str]) -> Tombstones:
    places = {key: sorted(erasure.rows) for key, erasure in erasures.items() if erasure.rows}
    tombstones = Tombstones([], [], [], [], places)
    seen: set[str] = set()
    for erasure, ids, fitted in found:
        fresh = {row: id for row, id in ids.items() if id not in seen}
        seen.update(fresh.values())
        is_numbered = erasure.dataset.is_numbered
        of_ids = tombstones.numbers if is_numbered else tombstones.ids
        of_rows = tombstones.numbered_rows if is_numbered else tombstones.rows_with_ids
        of_ids += hashes(fresh.values()).tolist()
        of_rows += erasure.digests(fitted, without=words)[list(fresh)].tolist() if fresh else []
    return tombstones


def plan_forgetting(history: History, ids: Sequence[str]) -> Plan:
    """Find the rows with some ids, and any that an interrupted command has left."""
    erasures = {dataset.key: Erasure(dataset) for dataset in _datasets(history.store)}
    earlier = read_tombstones(history.store)
    is_gone = among(hashes(ids), np.array([*earlier.ids, *earlier.numbers], np.uint64))
    gone = {id for id, was in zip(ids, is_gone, strict=True) if was}
    fits = _fits(history)
    found = _find(fits, erasures, set(ids), gone)
    found_ids = {id for some in found for id in some.ids.values()}
    if unknown := [id for id in ids if id not in found_ids and id not in gone]:
        others = f", nor with {len(unknown) - 1:,} of the others" if len(unknown) > 1 else ""
        raise InputError(
            f"The store has no row with the id {unknown[0]!r}{others}. Nothing was changed."
        )
    _refuse_other_cuts(found, erasures.values())
    _mark_copies(found, erasures, current={part.dataset for part in fits[0]})
    for key in earlier.places.keys() & erasures.keys():
        erasures[key].rows |= set(earlier.places[key]).difference(erasures[key].dataset.forgotten)
    current = [erasures[part.dataset] for part in fits[0]]
    if history.head() and all(e.gone_in(slice(0, len(e.dataset.position))).all() for e in current):
        raise InputError("That would leave the themes no row at all. Delete the store instead.")
    words = _mark_words(erasures.values())
    _mark_landmarks(erasures.values())
    for parts in dict.fromkeys(fits) if history.head() else ():
        _mark_heirs(parts, erasures)
    return Plan(found_ids, erasures, words, _tombstones(found, erasures, words))
