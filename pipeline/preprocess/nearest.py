"""The search for each row's nearest points, among directions that are rounded to whole numbers.

Every dot product is a whole number, and is computed exactly. So the result depends neither on the
CPU nor on the other rows of a batch. Many points are divided into cells, as in an inverted file
index, and a row is then compared only with the points of its nearest cells.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from narrows.kernels.arrays import Floats, Ints, aligned_zeros
from narrows.kernels.nearest_points import (
    PANEL,
    PLACES,
    TILE,
    Pairs,
    offer_points,
    round_directions,
)

Directions = NDArray[np.int16]  # (rows, width), each of about the length `LENGTH`, or zero

LENGTH = 2048
CELL = 96  # the mean number of points in a cell
PROBED_CELLS = 32  # that are searched for a row. There are more of them than a row has ranks.
CELL_STEPS = 4  # of k-means, by which the cells are found
AT_ONCE = 4096  # the rows that are held together as floats


class Nearest(NamedTuple):
    """Each row's nearest points, from the nearest on. Both arrays are (rows, ranks)."""

    points: Ints
    products: Floats


def directions(vectors: NDArray[Any], centre: Floats | None = None) -> Directions:
    """Return the directions of some vectors from a centre, which by default is the origin."""
    if centre is None:
        centre = np.zeros(vectors.shape[1])
    rounded = np.empty(vectors.shape, np.int16)
    for start in range(0, len(vectors), AT_ONCE):
        batch = np.array(vectors[start : start + AT_ONCE], np.float32, order="C")
        round_directions(batch, np.array(centre), LENGTH, batch)
        rounded[start : start + AT_ONCE] = batch
    return rounded


def mean_directions(rows: Directions, labels: Ints) -> Directions:
    """Return the direction of the sum of the rows with each label that occurs, in their order."""
    _, groups = np.unique(labels, return_inverse=True)
    sums = np.zeros((groups.max() + 1, rows.shape[1]), np.int32)
    for start in range(0, len(rows), AT_ONCE):
        present, members = np.unique(groups[start : start + AT_ONCE], return_inverse=True)
        ones = np.ones(len(members), np.int32)
        membership = csr_array((ones, (members, np.arange(len(members)))))
        sums[present] += membership @ rows[start : start + AT_ONCE]
    return directions(sums)


def _pairs(rows: Directions) -> Pairs:
    if rows.shape[1] % 2:
        rows = np.pad(rows, [(0, 0), (0, 1)])
    return np.require(rows, np.int16, ["C", "W"]).view(np.int32)


def _search(
    rows: Directions, points: Directions, ranks: int, bounds: Ints, visitors: Sequence[Ints]
) -> Nearest:
    """Compare the points of each cell, which lie between two bounds, with the rows that visit."""
    row_pairs = _pairs(rows)
    point_pairs = _pairs(points)
    best = np.full((len(rows), ranks), -np.inf)
    panel = aligned_zeros(row_pairs.shape[1], PANEL, np.int32)
    scratch = panel, aligned_zeros(TILE, PANEL), aligned_zeros(ranks, PANEL)
    for (start, stop), chosen in zip(pairwise(bounds.tolist()), visitors, strict=True):
        offer_points(row_pairs, chosen, point_pairs[start:stop], start, best, *scratch)
    products = np.ceil(best / PLACES)
    return Nearest((products * PLACES - best).astype(np.int64), products)


def nearest(rows: Directions, points: Directions, ranks: int, cells: Sequence[int] = ()) -> Nearest:
    """Find the `ranks` points with the largest dot products. The earlier one wins a tie.

    `cells` are the sizes of the cells into which consecutive points are divided, if they are.
    """
    if len(cells) <= PROBED_CELLS:
        return _search(rows, points, ranks, np.array([0, len(points)]), [np.arange(len(rows))])
    bounds = np.cumsum([0, *cells])
    sums = [points[start:stop].sum(axis=0, dtype=np.int32) for start, stop in pairwise(bounds)]
    probed = nearest(rows, directions(np.array(sums)), PROBED_CELLS).points
    is_visitor = np.zeros((len(cells), len(rows)), bool)
    is_visitor[probed, np.arange(len(rows))[:, None]] = True
    return _search(rows, points, ranks, bounds, [*map(np.flatnonzero, is_visitor)])


def find_cells(points: Directions) -> Ints:
    """Return a cell for each of some shuffled points, by spherical k-means."""
    _, distinct = np.unique(points, axis=0, return_index=True)
    centres = points[np.sort(distinct)[: max(1, len(points) // CELL)]]
    for _ in range(CELL_STEPS):
        centres = mean_directions(points, nearest(points, centres, ranks=1).points[:, 0])
    return nearest(points, centres, ranks=1).points[:, 0]
