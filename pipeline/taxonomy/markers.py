"""How far a mean row departs from a wider group's, and the rows that are most typical of it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import rel_entr

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.blocked import Matrix, repeat_per_nonzero, row_sums
from narrows.matrix.kinds import Kind
from narrows.matrix.statistics import column_scaling, row_totals
from narrows.wording import LISTED_TERMS, SEPARATOR

TYPICAL = 3  # the number of typical rows of a cluster
DENSE_CELLS = 2**22  # the most cells in a dense table of clusters by columns


def marker_scores(kind: Kind, own: Floats, around: Floats | None) -> Floats:
    """Score how much each column distinguishes a cluster's mean row from that of a wider group.

    For counts, the scores are the terms of KL(own || around), which favour columns that are both
    common inside and rare outside. Otherwise they are own - around. Without a group, they are the
    mean row itself.
    """
    if around is None:
        return own
    if kind != "counts":
        return own - around
    return np.asarray(rel_entr(own / own.sum(), around / around.sum()))


def top_terms(scores: Floats, names: Sequence[str] | NDArray[Any], most: int = LISTED_TERMS) -> str:
    """Join the names that have the `most` highest positive scores, the highest first.

    In an array of names, None marks a column that is never shown.
    """
    above = np.flatnonzero(scores > 0)
    if isinstance(names, np.ndarray):
        above = above[np.not_equal(names[above], np.array(None))]
    if len(above) > most:
        above = above[scores[above] >= np.partition(scores[above], -most)[-most]]
    top = above[np.argsort(-scores[above], kind="stable")[:most]]
    return SEPARATOR.join(names[column] for column in top)


def marker_terms(matrix: Matrix, scores: Floats, names: Sequence[str] | NDArray[Any]) -> str:
    """Join the names of the top columns, given the result of `marker_scores`.

    Columns of vectors are ranked by their distance from the mean in standard deviations, and those
    below the mean are prefixed with "low".
    """
    if matrix.kind != "vectors":
        return top_terms(scores, names)
    departure = np.abs(scores) * column_scaling(matrix)[1]
    top = np.argsort(-departure, kind="stable")[: min(LISTED_TERMS, np.count_nonzero(departure))]
    return SEPARATOR.join(f"low {names[j]}" if scores[j] < 0 else names[j] for j in top)


def typical_weights(kind: Kind, means: Floats, scores: Floats) -> Floats:
    """Return the weights for `typical_rows`, given the clusters' means and marker scores."""
    return np.maximum(scores, 0) if kind == "counts" else means


def typical_rows(matrix: Matrix, labels: Labels, weights: Floats | csr_array) -> Ints:
    """Return each cluster's most typical rows, with shape (k, TYPICAL), padded with -1.

    For counts, `weights` are the positive marker scores, and the rows have the largest sum of those
    times sqrt(p(y|x)). The square root makes many marker terms count for more than one repeated
    term. Otherwise `weights` are the clusters' means. For vectors the rows are nearest to the mean,
    and for similarities they have the largest dot product with it.
    """
    is_counts = matrix.kind == "counts"
    fit = np.empty(len(labels))
    for rows, block in matrix.blocks():
        own = weights[repeat_per_nonzero(block, labels[rows]), block.indices]
        if matrix.kind == "vectors":
            own = 2 * own - block.data
        fit[rows] = row_sums(block, own * (np.sqrt(block.data) if is_counts else block.data))
    if is_counts:
        fit /= np.sqrt(np.where(labels >= 0, row_totals(matrix), 1))
    order = np.lexsort((-fit, labels))
    ends = np.searchsorted(labels[order], np.arange(weights.shape[0] + 1))
    places = ends[:-1, None] + np.arange(TYPICAL)
    return np.where(places < ends[1:, None], order[np.minimum(places, len(order) - 1)], -1)


def typical_of(matrix: Matrix, labels: Labels, sums: csr_array, overall: Floats) -> Ints:
    """Call `typical_rows`, given each cluster's sum of rows and the sum of all the rows."""
    sizes = np.bincount(labels[labels >= 0], minlength=sums.shape[0])
    shares = overall / overall.sum() if matrix.kind == "counts" else None
    values = np.empty(sums.nnz)
    for cluster, size in enumerate(sizes):
        cells = slice(*sums.indptr[cluster : cluster + 2])
        values[cells] = sums.data[cells] / size
        if shares is not None:
            scores = rel_entr(values[cells], shares[sums.indices[cells]]).clip(min=0)
            if scores.max(initial=0) > 1e-12:  # A cluster that is like the whole has no markers.
                values[cells] = scores
    weights = csr_array((values, sums.indices, sums.indptr), sums.shape)
    is_small = sums.shape[0] * sums.shape[1] <= DENSE_CELLS  # A dense one is quicker to look up.
    return typical_rows(matrix, labels, weights.toarray() if is_small else weights)
