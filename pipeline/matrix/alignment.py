"""Alignment of the columns of two matrices by name."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from narrows.kernels.arrays import Ints, Labels
from narrows.matrix.square import keep_entries


def distinct_keys(names: Iterable[str]) -> list[tuple[str, int]]:
    """Return a unique key for each name: its NFC form, and how often it has occurred before.

    Names may repeat, as gene symbols do. The repeats in two lists are then matched in order.
    """
    seen: Counter[str] = Counter()
    keys = []
    for name in names:
        composed = unicodedata.normalize("NFC", name)
        keys.append((composed, seen[composed]))
        seen[composed] += 1
    return keys


def places_among(names: Iterable[str], known: Iterable[str]) -> Ints:
    """Return the index of each name among the `known` names, or -1 if it is not there."""
    place = {key: j for j, key in enumerate(distinct_keys(known))}
    return np.array([place.get(key, -1) for key in distinct_keys(names)], np.int64)


def aligned(rows: csr_array, places: Ints, width: int) -> csr_array:
    """Return the rows with column j moved to `places[j]`, or dropped if that is -1."""
    kept = keep_entries(rows, places[rows.indices] >= 0)
    arrays = kept.data, places[kept.indices].astype(np.int32), kept.indptr
    moved = csr_array(arrays, shape=(rows.shape[0], width))
    moved.sum_duplicates()
    return moved


def relabelled(labels: Labels, new_label: Ints) -> Labels:
    """Give each cluster another label. -1 stays -1."""
    return np.append(new_label, -1).astype(np.int32)[labels]


def number_those(is_chosen: NDArray[np.bool_]) -> Ints:
    """Number the chosen items from 0, and give the others -1."""
    return np.where(is_chosen, np.cumsum(is_chosen) - 1, -1)
