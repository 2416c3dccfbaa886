"""Finding the rows of an input that a store already has, or has forgotten.

Rows with ids are known by those. Without ids, equal rows need not be the same row, since many
people give the same short answer. But an export that overlaps an earlier one repeats a whole run of
its rows, so a run counts as repeated if it is too much text to have been written twice by chance.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from narrows.errors import InputError
from narrows.io.cleaning.repeats import only_fingerprints
from narrows.kernels.arrays import Float32Array, Floats, Hashes, Ints, Mask
from narrows.matrix.alignment import number_those
from narrows.matrix.kinds import FIELDS, FULL_TEXT, SQUARE, document_of
from narrows.matrix.scratch.strings import StringColumn
from narrows.model.dataset import InputData
from narrows.store.datasets import StoredDataset
from narrows.store.taxonomy.tombstones import Tombstones
from narrows.taxonomy.dates import date_column
from narrows.taxonomy.digests import (
    Digests,
    among,
    day_hashes,
    digests_of_input,
    first_with,
    hashes,
    stored_digests,
)
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import counted

TELLING = 60  # A run is a repeat if its rows that the store has only once have so many characters.
DATE_CHARACTERS, CELL_CHARACTERS = 20, 8  # what a date and a cell of counts are worth
TELLING_ROWS = 20  # So is a whole input of this many rows, in its own order or sorted anew.
SEVERAL_ROWS = 5  # So many rows do not agree by chance.
SORTED_ANEW = 0.75  # the share of an input's rows that must then be there, and be unique
COMMON_CHARACTERS = 20  # A forgotten row that is shorter may well be written again by another.


class Matches(NamedTuple):
    """The stored rows that have the id or the content of some row of an input, in their order."""

    parts: Ints
    places: Ints  # across the parts, among the rows that were not forgotten
    digests: Digests

    def only(self, chosen: Any) -> "Matches":
        return Matches(self.parts[chosen], self.places[chosen], self.digests.only(chosen))


class NewRows(NamedTuple):
    reading: InputData | None  # None if there are none
    first_id: int  # the number for the first of them, if they have no ids
    notes: list[str]


def _has_ids(reading: InputData) -> bool:
    return "id" in reading.rows and not reading.is_numbered


def _has_passages(reading: InputData) -> bool:
    return bool(reading.tokeniser and reading.tokeniser.get("passages"))


def _part_sizes(taxonomy: Taxonomy) -> list[int]:
    return [data.metadata["shape"][0] - len(data.forgotten) for data in taxonomy.datasets]


def _block_matches(taxonomy: Taxonomy, part: int, block: int, new: Digests) -> tuple[Matches, int]:
    dataset = taxonomy.datasets[part]
    span = dataset.spans[block]
    digests, highest = stored_digests(taxonomy, part, block)
    is_match = among(digests.ids, new.ids) | among(digests.rows, new.rows)
    is_match &= ~np.isin(np.arange(span.start, span.stop), dataset.forgotten)
    positions = dataset.position_in(span)[is_match]
    gaps = np.searchsorted(np.sort(dataset.position_at(dataset.forgotten)), positions)
    places = sum(_part_sizes(taxonomy)[:part]) + positions - gaps
    return Matches(np.full(len(places), part), places, digests.only(is_match)), highest


def _matches(taxonomy: Taxonomy, new: Digests, tasks: Tasks) -> tuple[Matches, int]:
    """Return the matches, and the highest number that is an id in the store."""
    calls = [partial(_block_matches, taxonomy, *block, new) for block in taxonomy.blocks()]
    by_block, highest = zip(*tasks("Looking for known rows", calls), strict=True)
    parts, places, digests = zip(*by_block, strict=True)
    joined = Digests._make(map(np.concatenate, zip(*digests, strict=True)))
    matches = Matches(np.concatenate(parts), np.concatenate(places), joined)
    return matches.only(np.argsort(matches.places)), max(highest)


def _characters(reading: InputData) -> Ints:
    """Return how much each row says."""
    rows = reading.values.shape[0]
    dated = DATE_CHARACTERS * (
        date_column(json.loads(reading.rows.get(FIELDS, ["{}"])[0])) is not None
    )
    if FULL_TEXT in reading.rows:
        return np.fromiter(map(len, reading.rows[FULL_TEXT]), np.int64, rows) + dated
    cells = sum(np.bincount(batch.rows, minlength=rows) for batch in reading.values.batches())
    return np.asarray(np.zeros(rows, np.int64) + CELL_CHARACTERS * cells + dated)


def _in_telling_runs(equal: Matches, new: Hashes, evidence: Ints) -> Mask:
    """Two rows are in one run if they are neighbours in both the store and the input."""
    stored = equal.digests.rows
    # The XOR of two digests stands for the pair, in either order.
    are_neighbours = among(stored[1:] ^ stored[:-1], new[1:] ^ new[:-1])
    follows = (np.diff(equal.places) == 1) & are_neighbours
    run = np.cumsum(np.append(True, ~follows))
    return np.asarray(np.bincount(run, evidence)[run] >= TELLING)


def _repeated(equal: Matches, sizes: list[int], new: Hashes, evidence: Ints) -> Mask:
    """Mark which of the stored rows that equal some row of an input are that very row."""
    is_repeated = _in_telling_runs(equal, new, evidence)
    has_begun = False  # whether the input is known to repeat an earlier part
    for part, size in enumerate(sizes):
        own = equal.parts == part
        is_large = size >= TELLING_ROWS
        is_in_order = own.sum() == size and equal.digests.rows[own].tobytes() in new.tobytes()
        is_whole = is_in_order and (is_large or size == len(new))
        is_most = is_large and is_repeated[own].sum() > size / 2
        is_sorted_anew = is_large and np.count_nonzero(evidence[own]) > SORTED_ANEW * size
        # An export that reaches back to one part has the later ones too, however small.
        is_within = has_begun and own.sum() > size / 2
        if is_whole or is_most or is_sorted_anew or is_within:
            is_repeated |= own
        has_begun |= bool(is_repeated[own].sum() >= SEVERAL_ROWS)
    return is_repeated


def _known_by_content(
    reading: InputData, new: Digests, is_free: Mask, matches: Matches, sizes: list[int]
) -> Mask:
    equal = matches.only(among(matches.digests.rows, new.rows[is_free]))
    stored = equal.digests.rows.tolist()
    if not stored:
        return np.zeros(len(is_free), bool)
    times_stored = Counter(stored)
    characters = dict(zip(new.rows.tolist(), _characters(reading).tolist(), strict=True))
    evidence = np.array([characters[digest] * (times_stored[digest] == 1) for digest in stored])
    is_repeated = _repeated(equal, sizes, new.rows[is_free], evidence)
    return first_with(compress(stored, is_repeated), new.rows, is_free)


def _share_of_document(reading: InputData, is_marked: Mask) -> Floats:
    """Return the share of the passages of each row's document that are marked."""
    if not _has_passages(reading):
        return is_marked.astype(float)
    _, document = np.unique(hashes(map(document_of, reading.rows["id"])), return_inverse=True)
    return np.asarray((np.bincount(document, is_marked) / np.bincount(document))[document])


def _known_by_id(
    reading: InputData, name: str, new: Digests, stored: Digests, is_free: Mask, notes: list[str]
) -> Mask:
    """Mark the rows whose ids are stored. Refuse an input that uses those ids for other rows."""
    words_of = dict(zip(stored.ids.tolist(), stored.words.tolist(), strict=True))
    stored_words = np.array([words_of.get(id, 0) for id in new.ids.tolist()], np.uint64)
    is_known = (_share_of_document(reading, among(new.ids, stored.ids)) > 0) & is_free
    changed = np.flatnonzero(is_known & (stored_words != new.words))
    if len(changed) == 0:
        return is_known
    example = reading.rows["id"][int(changed[0])]
    if 2 * len(changed) >= is_known.sum():
        raise InputError(
            f"{name} has other rows under {counted(len(changed), 'id')} that the store already "
            f"has, such as {example!r}. Nothing was changed. Give the rows ids of their own, or "
            "number them with `id_column='none'`."
        )
    notes.append(
        f"Warning: {counted(len(changed), 'row')} of {name}, such as {example!r}, changed since "
        "the store took them. They stay as they were. A fit with `refit=True` takes them as they "
        "are now."
    )
    return is_known


def _forgotten_among(reading: InputData, new: Digests, tombstones: Tombstones) -> Mask:
    if not _has_ids(reading):
        rows = *tombstones.numbered_rows, *tombstones.rows_with_ids
        return first_with(rows, new.rows, np.ones(len(new.rows), bool))
    ids = np.array(tombstones.ids, np.uint64)
    by_id = among(new.ids, ids)
    if _has_passages(reading):
        by_id |= among(hashes(map(document_of, reading.rows["id"])), ids)
    return by_id | first_with(tombstones.numbered_rows, new.rows, ~by_id)


def _left_out(is_left_out: Mask, why: str) -> list[str]:
    return (
        [f"Left out {counted(is_left_out.sum(), 'row')} that {why}."] if is_left_out.any() else []
    )


def without_forgotten(
    reading: InputData, tombstones: Tombstones, fitted: StoredDataset | None
) -> InputData:
    """Return an input for a fit. If its rows have no ids, the others keep their numbers."""
    if reading.kind in SQUARE:
        return reading
    if fitted and fitted.has_passages != _has_passages(reading):
        form = "as passages" if fitted.has_passages else "as whole texts"
        raise InputError(
            f"The store has forgotten some rows, and can keep those out only {form}. Give "
            f"`passages={fitted.has_passages}`, or take them out of the input and use a new store."
        )
    is_forgotten = _forgotten_among(reading, digests_of_input(reading, fitted), tombstones)
    reading.notes += _left_out(is_forgotten, "the store has forgotten")
    if is_forgotten.any() and "id" not in reading.rows:
        numbers = StringColumn(map(str, range(len(is_forgotten))))
        reading = replace(reading, rows={"id": numbers, **reading.rows}, is_numbered=True)
    return only_rows(reading, ~is_forgotten)


def new_rows(
    taxonomy: Taxonomy, reading: InputData, name: str, tombstones: Tombstones, tasks: Tasks
) -> NewRows:
    """Return the rows of an input that a taxonomy neither has nor has forgotten."""
    new = digests_of_input(reading, taxonomy.fitted)
    swapped = new.words ^ day_hashes(reading.rows.get(FIELDS), swapped=True)
    matches, highest = _matches(taxonomy, new._replace(rows=np.append(new.rows, swapped)), tasks)
    # A spreadsheet may have written the dates again, with the day first.
    is_respelt = among(swapped, matches.digests.rows) & ~among(new.rows, matches.digests.rows)
    if is_respelt.sum() >= SEVERAL_ROWS:
        new = new._replace(rows=np.where(is_respelt, swapped, new.rows))
    has_ids = _has_ids(reading)
    notes: list[str] = []
    is_forgotten = _forgotten_among(reading, new, tombstones)
    is_known = np.zeros(len(new.rows), bool)
    if has_ids:
        is_known = _known_by_id(reading, name, new, matches.digests, ~is_forgotten, notes)
        # Rows that came without ids may come again with them.
        is_numbered = np.array([dataset.is_numbered for dataset in taxonomy.datasets])
        matches = matches.only(is_numbered[matches.parts] & ~among(matches.digests.ids, new.ids))
    is_free = ~is_known & ~is_forgotten
    is_equal = _known_by_content(reading, new, is_free, matches, _part_sizes(taxonomy))
    # A new document may quote an old one.
    is_known |= is_free & (_share_of_document(reading, is_equal | is_forgotten) > 0.5)
    if not (has_ids or is_known.any()):
        is_forgotten &= _characters(reading) >= COMMON_CHARACTERS
    notes += _left_out(is_forgotten, "the store has forgotten")
    is_new = ~is_known & ~is_forgotten
    if not is_new.any():
        return NewRows(None, 0, notes)
    notes += _left_out(is_known, "the themes already have")
    fresh = only_rows(reading, is_new)
    is_set_aside = fresh.fingerprints and not fresh.fingerprints.keys.any()
    is_emptied = fresh is not reading and not any(len(b.rows) for b in fresh.values.batches())
    if is_set_aside or is_emptied:
        notes += _left_out(is_new, "had no word to count, until a later export has more")
        return NewRows(None, 0, notes)
    if has_ids:
        return NewRows(fresh, 0, notes)
    if _has_passages(reading):  # Their ids count the input's documents, of which some are known.
        return NewRows(fresh, highest + 1 - int(document_of(fresh.rows["id"][0])), notes)
    return NewRows(fresh, max(taxonomy.starts[-1], highest + 1), notes)


def _only_vectors(parts: Iterable[Float32Array], is_kept: Mask) -> Iterator[Float32Array]:
    done = 0
    for part in parts:
        if (kept := part[is_kept[done : done + len(part)]]).size:
            yield kept
        done += len(part)


def only_rows(reading: InputData, is_kept: Mask) -> InputData:
    """Return some rows of an input. Of its words, only those that these rows have remain."""
    if is_kept.all():
        return reading
    changes: dict[str, Any] = {}
    values = reading.values.with_rows(number_those(is_kept), int(is_kept.sum()))
    if reading.tokeniser and reading.columns and not reading.landmarks:
        is_used = np.zeros(values.shape[1], bool)
        for batch in values.batches():
            is_used[batch.columns] = True
        values = values.with_columns(number_those(is_used), int(is_used.sum()))
        changes["columns"] = list(compress(reading.columns, is_used))
    if vectors := reading.vectors:
        texts = None if vectors.texts is None else compress(vectors.texts, is_kept)
        changes["vectors"] = vectors._replace(
            parts=_only_vectors(vectors.parts, is_kept), texts=texts
        )
    if reading.fingerprints:
        changes["fingerprints"] = only_fingerprints(reading.fingerprints, is_kept)
        changes["repeats"] = None
    if reading.second:
        changes["second"] = only_rows(reading.second, is_kept)
    if reading.links is not None:
        changes["links"] = reading.links[is_kept][:, is_kept]
    rows = {name: StringColumn(compress(column, is_kept)) for name, column in reading.rows.items()}
    return replace(reading, values=values, rows=dict(rows), **changes)
