"""What a cluster is about: the features that set it apart, and its most typical rows."""

from collections.abc import Sequence

import numpy as np
from scipy.special import rel_entr

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.blocked import Matrix, each_entry, row_sums
from narrows.matrix.kinds import Kind
from narrows.matrix.statistics import column_scaling, row_totals

TERMS = 10
TYPICAL = 3  # rows
SEPARATOR = ", "


def marker_scores(kind: Kind, own: Floats, around: Floats | None) -> Floats:
    """How much each column sets a mean row apart from the mean of a group that includes it.

    For counts these are the terms of KL(own || around), which favour what is both common inside
    and rare outside. Otherwise it is the excess of the mean. With no group, it is the mean itself.
    """
    if around is None:
        return own
    if kind != "counts":
        return own - around
    return np.asarray(rel_entr(own / own.sum(), around / around.sum()))


def top_terms(scores: Floats, names: Sequence[str], most: int = TERMS) -> str:
    above = np.flatnonzero(scores > 0)
    top = above[np.argsort(-scores[above], kind="stable")[:most]]
    return SEPARATOR.join(names[column] for column in top)


def marker_terms(matrix: Matrix, scores: Floats, names: Sequence[str]) -> str:
    """From the scores of `marker_scores`. A vector's columns go by standard deviations."""
    if matrix.kind != "vectors":
        return top_terms(scores, names)
    departure = np.abs(scores) * column_scaling(matrix)[1]
    top = np.argsort(-departure, kind="stable")[: min(TERMS, np.count_nonzero(departure))]
    return SEPARATOR.join("low " * int(scores[column] < 0) + names[column] for column in top)


def first_terms(terms: str, most: int) -> str:
    return SEPARATOR.join(terms.split(SEPARATOR)[:most]) or "(no terms)"


def typical_rows(matrix: Matrix, labels: Labels, means: Floats, scores: Floats) -> Ints:
    """Each cluster's most typical rows, (k, TYPICAL), filled up with -1.

    Among counts they have the largest sum of sqrt(p(y|x)) times the `scores` of distinction: under
    the root, many telling words beat one. Vectors lie nearest the mean, and similarities follow it
    most closely.
    """
    is_counts = matrix.kind == "counts"
    weights = np.maximum(scores, 0) if is_counts else means
    fit = np.empty(len(labels))
    for rows, block in matrix.blocks():
        own = weights[each_entry(block, labels[rows]), block.indices]
        if matrix.kind == "vectors":
            own = 2 * own - block.data
        fit[rows] = row_sums(block, own * (np.sqrt(block.data) if is_counts else block.data))
    if is_counts:
        fit /= np.sqrt(np.where(labels >= 0, row_totals(matrix), 1))
    order = np.lexsort((-fit, labels))
    ends = np.searchsorted(labels[order], np.arange(len(means) + 1))
    places = ends[:-1, None] + np.arange(TYPICAL)
    return np.where(places < ends[1:, None], order[np.minimum(places, len(order) - 1)], -1)
