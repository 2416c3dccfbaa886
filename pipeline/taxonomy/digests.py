"""Digests by which a row is known again in a later input: of its id, its words and its date.

The words are the row's text if the store keeps texts, and otherwise its counts in the columns that
were fitted.
"""

import hashlib
import json
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from narrows.kernels.arrays import Hashes, Mask
from narrows.matrix.coo import CooBatch
from narrows.matrix.kinds import FIELDS, FULL_TEXT, document_of
from narrows.model.dataset import InputData
from narrows.model.keys import content_key
from narrows.model.taxonomy import Part
from narrows.store.datasets import StoredDataset
from narrows.store.taxonomy import layers
from narrows.taxonomy.dates import date_column, day_key
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.taxonomy.vocabulary import column_keys

REMEMBERED = 2**14  # A row's other columns are parsed again only after so many others.
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


class Digests(NamedTuple):
    ids: Hashes
    words: Hashes
    rows: Hashes  # of the words and the date together

    def only(self, chosen: Any) -> "Digests":
        return Digests._make(values[chosen] for values in self)


def among(digests: Hashes, others: Hashes) -> Mask:
    """Mark the digests that are among the others. The lookup table of NumPy 2.0 would overflow."""
    return np.isin(digests, others, kind="sort")


def hashes(strings: Iterable[str]) -> Hashes:
    encoded = (string.encode(errors="backslashreplace") for string in strings)
    joined = b"".join(hashlib.blake2b(one, digest_size=8).digest() for one in encoded)
    return np.frombuffer(joined, "<u8").copy()


def count_hashes(cells: Iterable[CooBatch], rows: int, column_hashes: Hashes) -> Hashes:
    """Hash each row of a matrix, whatever the order of its cells. A column of hash 0 is ignored."""
    totals = np.zeros(rows, np.uint64)
    for batch in cells:
        steps = np.rint(batch.values * 2.0**16).astype(np.int64).view(np.uint64)
        np.add.at(totals, batch.rows, (steps >> 16 | steps << 48) * column_hashes[batch.columns])
    return totals


def first_with(wanted: Iterable[int], digests: Hashes, is_free: Mask) -> Mask:
    """Mark one free row for each time that its digest is wanted, as far as there are any."""
    remaining = Counter(wanted)
    is_taken = np.zeros(len(digests), bool)
    for row in np.flatnonzero(is_free & among(digests, np.array([*remaining], np.uint64))):
        is_taken[row] = remaining[int(digests[row])] > 0
        remaining[int(digests[row])] -= 1
    return is_taken


def day_hashes(fields: Iterable[str] | None, swapped: bool = False) -> Hashes:
    """Hash each row's date, given its other columns. Without any, there is one hash for all."""
    column_among = cache(date_column)
    place_of: dict[str, int] = {}  # of each day's key

    def place(packed: str) -> int:
        row = json.loads(packed or "{}")
        day = day_key(row.get(column_among(tuple(row)), ""), swapped)
        return place_of.setdefault(day, len(place_of))

    places = np.fromiter(map(lru_cache(REMEMBERED)(place), fields or [""]), np.int64)
    return hashes(place_of)[places]


def _digests(ids: Iterable[str], words: Hashes, fields: Iterable[str] | None) -> Digests:
    return Digests(hashes(ids), words, words ^ day_hashes(fields))


def text_hashes(texts: Iterable[str]) -> Hashes:
    """Hash texts, whatever their spacing and the shape of their quotes and dashes."""
    plain = (
        t if t.isascii() else unicodedata.normalize("NFKC", t).translate(_STRAIGHT) for t in texts
    )
    return hashes(" ".join(text.split()) for text in plain)


def _column_hashes(
    fitted: StoredDataset | None, names: Sequence[str], without: Collection[str] = ()
) -> Hashes:
    if fitted is None:
        return hashes(names)
    known = set(column_keys(fitted, fitted.columns[: fitted.own_columns])).difference(without)
    keys = column_keys(fitted, names)
    return hashes(keys) * np.array([key in known for key in keys], np.uint64)


def digests_of_input(reading: InputData, fitted: StoredDataset | None) -> Digests:
    rows, width = reading.values.shape
    if FULL_TEXT in reading.rows:
        words = text_hashes(reading.rows[FULL_TEXT])
    else:
        columns = _column_hashes(fitted, reading.columns or [*map(str, range(width))])
        words = count_hashes(reading.values.batches(), rows, columns)
    return _digests(reading.rows.get("id", [""] * rows), words, reading.rows.get(FIELDS))


def block_ids(dataset: StoredDataset, block: int, part: Part | None = None) -> list[str]:
    ids = dataset.annotation_in("id", dataset.spans[block]) or []
    return part.ids(ids) if part else ids


def rows_named(
    dataset: StoredDataset, block: int, part: Part | None, wanted: Collection[str]
) -> dict[int, str]:
    """Return the stored rows of a block that some ids name, each with that id.

    The id of a document names all its passages.
    """
    ids = list(enumerate(block_ids(dataset, block, part), dataset.spans[block].start))
    if dataset.has_passages:
        ids += [(row, document_of(id)) for row, id in ids]
    return {row: id for row, id in ids if id and id in wanted}


def digests_of_block(
    dataset: StoredDataset,
    block: int,
    fitted: StoredDataset,
    part: Part | None = None,
    without: Collection[str] = (),
) -> Digests:
    """`without` are the keys of words that do not count, although they were fitted."""
    span = dataset.spans[block]
    texts = dataset.annotation_in(FULL_TEXT, span)
    if texts is None:
        cells = dataset.block(block).tocoo()
        columns = _column_hashes(fitted, dataset.columns.tolist(), without)
        words = count_hashes([CooBatch(cells.row, cells.col, cells.data)], cells.shape[0], columns)
    else:
        words = text_hashes(texts)
    return _digests(block_ids(dataset, block, part), words, dataset.annotation_in(FIELDS, span))


def stored_digests(taxonomy: Taxonomy, part: int, block: int) -> tuple[Digests, int]:
    """Return a block's digests, which are stored on first use, and its highest number as an id."""
    dataset, described = taxonomy.datasets[part], taxonomy.state.parts[part]
    key = content_key(dataset.key, block, described.first_id, taxonomy.fitted.key)
    artifact = taxonomy.store.collection(layers.DIGESTS).find(key)
    if artifact is None:
        draft = taxonomy.store.draft(layers.DIGESTS, key)
        digests = digests_of_block(dataset, block, taxonomy.fitted, described)
        for name, values in digests._asdict().items():
            draft.array(name, values, ["row"])
        ids = block_ids(dataset, block, described)
        if dataset.has_passages:
            ids = [*map(document_of, ids)]
        highest = max((int(id) for id in ids if id.isdecimal() and len(id) < 99), default=-1)
        artifact = draft.commit({"dataset": dataset.key, "highest": highest})
    return Digests._make(map(artifact.read, Digests._fields)), artifact.record["highest"]


def _store_block(taxonomy: Taxonomy, part: int, block: int) -> None:
    stored_digests(taxonomy, part, block)


def store_digests(taxonomy: Taxonomy, tasks: Tasks) -> None:
    """Store the last part's digests, so that the time of the next update does not grow with it."""
    part = len(taxonomy.datasets) - 1
    blocks = range(len(taxonomy.datasets[part].spans))
    list(tasks("Hashing rows", [partial(_store_block, taxonomy, part, block) for block in blocks]))
