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
from numpy.typing import NDArray

from narrows.errors import InputError
from narrows.kernels.arrays import Float32Array, Ints
from narrows.matrix.kinds import FIELDS, FULL_TEXT, SQUARE
from narrows.matrix.scratch.strings import StringColumn
from narrows.model.dataset import InputData
from narrows.store.datasets import StoredDataset
from narrows.taxonomy.dates import date_column
from narrows.taxonomy.digests import Digests, Hashes, digests_of_input, stored_digests
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import counted

Mask = NDArray[np.bool_]

TELLING = 60  # A run is a repeat if its rows that the store has only once have so many characters.
DATE_CHARACTERS, CELL_CHARACTERS = 20, 8  # what a date and a cell of counts are worth
TELLING_ROWS = 20  # So is a whole input of this many rows, in its own order.


class Matches(NamedTuple):
    """The stored rows of one part that have the id or the content of some row of an input."""

    places: Ints  # ascending, among the rows of the part that were not forgotten
    digests: Digests
    rows: int  # of the whole part


class NewRows(NamedTuple):
    reading: InputData | None  # None if there are none
    first_id: int  # the number for the first of them, if they have no ids
    notes: list[str]


def _block_matches(
    taxonomy: Taxonomy, part: int, block: int, new: Digests
) -> tuple[Ints, Digests, int]:
    dataset = taxonomy.datasets[part]
    span = dataset.spans[block]
    digests, highest = stored_digests(taxonomy, part, block)
    is_match = np.isin(digests.ids, new.ids) | np.isin(digests.rows, new.rows)
    is_match &= ~np.isin(np.arange(span.start, span.stop), dataset.forgotten)
    positions = dataset.position[span][is_match]
    gaps = np.searchsorted(np.sort(dataset.position[dataset.forgotten]), positions)
    return positions - gaps, digests.only(is_match), highest


def _matches(taxonomy: Taxonomy, new: Digests, tasks: Tasks) -> tuple[list[Matches], int]:
    """Return the matches in each part, and the highest number that is an id in any."""
    blocks = taxonomy.blocks()
    calls = [partial(_block_matches, taxonomy, *block, new) for block in blocks]
    results = list(tasks("Looking for known rows", calls))
    matches = []
    for number, dataset in enumerate(taxonomy.datasets):
        of_part = compress(results, [part == number for part, _ in blocks])
        places, digests, _ = zip(*of_part, strict=True)
        order = np.argsort(np.concatenate(places))
        joined = Digests._make(map(np.concatenate, zip(*digests, strict=True)))
        rows = dataset.metadata["shape"][0] - len(dataset.forgotten)
        matches.append(Matches(np.concatenate(places)[order], joined.only(order), rows))
    return matches, max(highest for _, _, highest in results)


def _first_with(wanted: Iterable[int], digests: Hashes, is_free: Mask) -> Mask:
    """Mark one free row for each time that its digest is wanted, as far as there are any."""
    remaining = Counter(wanted)
    is_taken = np.zeros(len(digests), bool)
    for row in np.flatnonzero(is_free & np.isin(digests, np.array([*remaining], np.uint64))):
        is_taken[row] = remaining[int(digests[row])] > 0
        remaining[int(digests[row])] -= 1
    return is_taken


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


def _repeated_in(part: Matches, new: Hashes, evidence: dict[int, int]) -> Hashes:
    """Return the digests of a part's rows that an input repeats. `evidence` is by digest."""
    is_equal = np.isin(part.digests.rows, new)
    digests, places = part.digests.rows[is_equal], part.places[is_equal]
    is_whole = len(digests) == part.rows and digests.tobytes() in new.tobytes()
    if is_whole and part.rows >= min(TELLING_ROWS, len(new)):
        return digests
    # Two rows are in one run if they are neighbours in both inputs, in either order.
    follows = (np.diff(places) == 1) & np.isin(digests[1:] ^ digests[:-1], new[1:] ^ new[:-1])
    run = np.cumsum(np.append(True, ~follows))[: len(digests)]
    characters = np.array([evidence.get(digest, 0) for digest in digests.tolist()], int)
    is_repeated = np.bincount(run, characters)[run] >= TELLING
    # If most of the part is there again, so is the rest, even if the export was sorted anew.
    is_most = is_repeated.sum() > part.rows / 2 or np.count_nonzero(characters) > 0.75 * part.rows
    return digests if is_most and part.rows >= TELLING_ROWS else digests[is_repeated]


def _known_by_content(
    reading: InputData, new: Digests, is_free: Mask, parts: list[Matches]
) -> Mask:
    times_stored = Counter(digest for part in parts for digest in part.digests.rows.tolist())
    characters = zip(new.rows.tolist(), _characters(reading).tolist(), strict=True)
    evidence = {digest: count for digest, count in characters if times_stored[digest] == 1}
    repeated = (_repeated_in(part, new.rows[is_free], evidence).tolist() for part in parts)
    return _first_with((digest for some in repeated for digest in some), new.rows, is_free)


def _known_by_id(
    reading: InputData, name: str, new: Digests, parts: list[Matches], notes: list[str]
) -> Mask:
    """Mark the rows whose ids are stored. Refuse an input that uses those ids for other rows."""
    words_of: dict[int, int] = {}
    for part in parts:
        words_of |= zip(part.digests.ids.tolist(), part.digests.words.tolist(), strict=True)
    stored_words = np.array([words_of.get(id, 0) for id in new.ids.tolist()], np.uint64)
    is_known = np.isin(new.ids, np.array([*words_of], np.uint64))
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


def _forgotten_among(
    reading: InputData, new: Digests, forgotten: list[int], notes: list[str]
) -> Mask:
    is_forgotten = np.isin(new.ids, np.array(forgotten, np.uint64)) & ("id" in reading.rows)
    is_forgotten |= _first_with(forgotten, new.rows, ~is_forgotten)
    if is_forgotten.any():
        notes.append(f"Left out {counted(is_forgotten.sum(), 'row')} that the store has forgotten.")
    return is_forgotten


def without_forgotten(
    reading: InputData, forgotten: list[int], fitted: StoredDataset | None
) -> InputData:
    if not forgotten or reading.kind in SQUARE:
        return reading
    new = digests_of_input(reading, fitted)
    return only_rows(reading, ~_forgotten_among(reading, new, forgotten, reading.notes))


def new_rows(
    taxonomy: Taxonomy, reading: InputData, name: str, forgotten: list[int], tasks: Tasks
) -> NewRows:
    """Return the rows of an input that a taxonomy neither has nor has forgotten."""
    new = digests_of_input(reading, taxonomy.fitted)
    parts, highest = _matches(taxonomy, new, tasks)
    notes: list[str] = []
    is_forgotten = _forgotten_among(reading, new, forgotten, notes)
    is_known = np.zeros(len(new.rows), bool)
    if "id" in reading.rows:
        is_known = _known_by_id(reading, name, new, parts, notes)
        # Rows that came without ids may come again with them.
        numbered = compress(parts, [dataset.is_numbered for dataset in taxonomy.datasets])
        parts = [part for part in numbered if not np.isin(part.digests.ids, new.ids).any()]
    is_known |= _known_by_content(reading, new, ~is_known & ~is_forgotten, parts)
    is_new = ~is_known & ~is_forgotten
    if is_known.any() and is_new.any():
        notes.append(f"Left out {counted(is_known.sum(), 'row')} that the themes already have.")
    first_id = 0 if "id" in reading.rows else max(taxonomy.starts[-1], highest + 1)
    return NewRows(only_rows(reading, is_new) if is_new.any() else None, first_id, notes)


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
    values = reading.values.with_rows(
        np.where(is_kept, np.cumsum(is_kept) - 1, -1), int(is_kept.sum())
    )
    if reading.tokeniser and reading.columns and not reading.landmarks:
        is_used = np.zeros(values.shape[1], bool)
        for batch in values.batches():
            is_used[batch.columns] = True
        values = values.with_columns(
            np.where(is_used, np.cumsum(is_used) - 1, -1), int(is_used.sum())
        )
        changes["columns"] = list(compress(reading.columns, is_used))
    if vectors := reading.vectors:
        texts = None if vectors.texts is None else compress(vectors.texts, is_kept)
        changes["vectors"] = vectors._replace(
            parts=_only_vectors(vectors.parts, is_kept), texts=texts
        )
    if reading.second:
        changes["second"] = only_rows(reading.second, is_kept)
    if reading.links is not None:
        changes["links"] = reading.links[is_kept][:, is_kept]
    rows = {name: StringColumn(compress(column, is_kept)) for name, column in reading.rows.items()}
    return replace(reading, values=values, rows=dict(rows), **changes)
