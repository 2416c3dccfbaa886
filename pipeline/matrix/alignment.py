"""Lining up the columns of two matrices by name."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Ints
from narrows.matrix.square import keep_entries


def distinct_keys(names: Iterable[str]) -> list[tuple[str, int]]:
    """A name may be repeated, as gene symbols are. Its copies then pair off in order."""
    seen: Counter[str] = Counter()
    keys = []
    for name in names:
        composed = unicodedata.normalize("NFC", name)
        keys.append((composed, seen[composed]))
        seen[composed] += 1
    return keys


def places_among(names: Iterable[str], known: Iterable[str]) -> Ints:
    """Where each name is among the known ones, or -1."""
    place = {key: j for j, key in enumerate(distinct_keys(known))}
    return np.array([place.get(key, -1) for key in distinct_keys(names)], np.int64)


def aligned(rows: csr_array, places: Ints, width: int) -> csr_array:
    """The rows with each column moved to its place. Those with none are dropped."""
    kept = keep_entries(rows, places[rows.indices] >= 0)
    arrays = kept.data, places[kept.indices].astype(np.int32), kept.indptr
    moved = csr_array(arrays, shape=(rows.shape[0], width))
    moved.sum_duplicates()
    return moved
