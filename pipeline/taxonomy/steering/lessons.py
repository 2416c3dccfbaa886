"""Rows whose theme a person has given: those that were moved, and a codebook's texts.

Such a row counts several times among its theme's founders. It also draws the rows that are most
like it, since a few rows hardly change a theme of hundreds: a row's score in the theme of its
nearest lesson rises by its best score times the cube of their cosine. So a copy always follows.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array

from narrows.kernels.arrays import Floats
from narrows.store.taxonomy.layers import Lessons
from narrows.taxonomy.mixture import CELLS, Favour

WEIGHT = 4.0  # of a lesson among the founders
POWER = 3  # of the cosine
MOST_COMPARED = 5000  # Only so many of the latest lessons draw rows.


def unit_rows(rows: csr_array) -> csr_array:
    lengths = np.sqrt(rows.power(2).sum(axis=1))
    return csr_array(diags_array(1 / lengths.clip(min=1e-12)) @ rows)


def directions_of(rows: csr_array, background: Floats) -> csr_array:
    """Return some rows at length 1, with the square root of each count times its rarity."""
    rarity = -np.log(background.clip(max=0.5))
    values = np.sqrt(rows.data) * rarity[rows.indices]
    return unit_rows(csr_array((values, rows.indices, rows.indptr), rows.shape))


def favour_of(lessons: Lessons, rows: csr_array, background: Floats) -> Favour:
    """Return the theme of each row's nearest lesson, and how strongly that draws it."""
    latest = lessons.only(slice(None, -MOST_COMPARED - 1, -1))  # The latest wins a tie.
    taught = directions_of(latest.rows, background).T.tocsr()
    directions = directions_of(rows, background)
    nearest = np.zeros(rows.shape[0], np.int64)
    cosine = np.zeros(rows.shape[0])
    step = max(1, CELLS // len(latest.themes))
    for start in range(0, rows.shape[0], step):
        cosines = (directions[start : start + step] @ taught).toarray()
        nearest[start : start + step] = cosines.argmax(axis=1)
        cosine[start : start + step] = cosines.max(axis=1)
    return Favour(latest.themes[nearest], cosine**POWER)
