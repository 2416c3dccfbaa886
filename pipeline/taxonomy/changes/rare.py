"""Finding the themes that a sample has too few rows of, among the rows that fit its themes worst.

Those *misfits* are clustered finely, and the clusters compete with the sample's themes for them, as
the candidates of an update do. But misfits were chosen for their low scores, which any cluster of
them beats by a little. So a cluster must win a row by a margin, and one that chance has made loses
its rows turn by turn. Rows that share one rare word and nothing else are no theme either.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from narrows.kernels.arrays import Ints, Labels
from narrows.matrix.alignment import number_those, relabelled
from narrows.model.taxonomy import TOP, Sums, Theme
from narrows.taxonomy.changes.discovery import FINE, clustered, new_themes, support_in_batch
from narrows.taxonomy.layering import examples_among
from narrows.taxonomy.mixture import Choice, Mixture, background_of, distributions, summed
from narrows.taxonomy.placing import Rows
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy

MOST_ROWS, MOST_NONZEROS = 20_000, 2**20  # of the misfits
MOST_SHARE = 0.02  # of the distinct rows
FEWEST_COLUMNS = 2  # of a misfit
FEWEST_MISFITS = 15  # in a rare theme
MARGIN = 6.0  # in nats of a row's score
MARGIN_WITHOUT_BEST = 2.0  # the same for half of a theme's rows, each without its best word


class Misfits(NamedTuple):
    counts: csr_array
    numbers: Ints  # their indices in the input
    holders: Labels  # among the sample's themes

    @classmethod
    def joined(cls, by_block: Sequence["Misfits"]) -> "Misfits":
        counts, numbers, holders = zip(*by_block, strict=True)
        return cls(vstack(counts, format="csr"), np.concatenate(numbers), np.concatenate(holders))


class RareThemes(NamedTuple):
    themes: list[Theme]
    hosts: tuple[int, ...]  # the sample's theme that held most rows of each
    founded: Labels  # the rare theme of each misfit, or -1


def misfits_in(sampled: Taxonomy, block: int, rows: Rows, choice: Choice) -> Ints:
    """Return a block's rows with the lowest scores for each count. All blocks give one share."""
    dataset = sampled.fitted
    is_distinct = dataset.distinct_in(block)
    nonzeros = dataset.metadata["nonzeros"] * dataset.distinct / dataset.rows
    share = min(MOST_SHARE, MOST_ROWS / dataset.distinct, MOST_NONZEROS / nonzeros)
    eligible = np.flatnonzero(is_distinct & (np.diff(rows.counts.indptr) >= FEWEST_COLUMNS))
    lengths = rows.counts.sum(axis=1)[eligible]
    order = np.argsort(choice.score[eligible] / lengths, kind="stable")
    return np.sort(eligible[order[: math.ceil(share * is_distinct.sum())]])


def _without_best_words(rows: csr_array, labels: Labels, themes: Mixture) -> csr_array:
    """Take out of each row the word that adds most to its score in its theme."""
    cells = rows.tocoo()
    gains = cells.data * themes.lifts(labels[cells.row], cells.col)
    best = np.lexsort((-gains, cells.row))[rows.indptr[:-1]]
    others = rows.copy()
    others.data[best] = 0
    others.eliminate_zeros()
    return others


def _beyond_one_word(founders: Sums, length: float, rows: csr_array, labels: Labels) -> Labels:
    """Dissolve the clusters that most of their rows choose for the sake of a single word."""
    k = int(labels.max()) + 1
    members = rows[labels >= 0]
    clusters = labels[labels >= 0]
    background = background_of(founders.weights.sum(axis=0), length, founders.present.sum())
    themes = Mixture(summed(distributions(members), clusters, k), background)
    others = _without_best_words(members, clusters, themes)
    scores = themes.scores(others, clusters)[np.arange(len(clusters)), clusters]
    to_beat = Mixture(founders.weights, background).choose(others).score
    wins = np.bincount(clusters, scores > to_beat + MARGIN_WITHOUT_BEST)
    return relabelled(labels, number_those(2 * wins > np.bincount(clusters)))


def _chosen(
    sampled: Taxonomy, founders: Sums, misfits: Misfits, candidate: Labels, min_size: int
) -> tuple[Labels, list[tuple[int, ...]]]:
    """Decide which candidates are themes. Return each misfit's, and their typical rows."""
    rows = misfits.counts
    # A theme may be in several small candidates, so its size is judged once those are merged.
    founded = new_themes(founders, sampled.length, rows, candidate, min_size=1, margin=MARGIN)
    sizes = np.bincount(founded[founded >= 0])
    founded = relabelled(founded, number_those(sizes >= max(FEWEST_MISFITS, min_size)))
    if founded.max() >= 0:
        founded = _beyond_one_word(founders, sampled.length, rows, founded)
    if founded.max() < 0:
        return founded, []
    return founded, examples_among(sampled, rows, founded, misfits.numbers)


def rare_themes(
    sampled: Taxonomy, founders: Sums, misfits: Misfits, min_size: int, tasks: Tasks
) -> RareThemes | None:
    """Return the themes among the misfits, if any. `founders` are the sums of all the rows."""
    rows = misfits.counts
    if rows.shape[0] < FEWEST_MISFITS:
        return None
    candidate = clustered(rows, round(FINE * math.sqrt(rows.shape[0])), tasks)
    choosing = partial(_chosen, sampled, founders, misfits, candidate, min_size)
    [(founded, examples)] = tasks("Choosing rare themes", [choosing])
    if not examples:
        return None
    supports = support_in_batch(rows, founded, tasks)
    themes = []
    hosts = []
    for theme, support in enumerate(supports):
        themes.append(Theme(TOP, support=support, examples=examples[theme]))
        holders = misfits.holders[(founded == theme) & (misfits.holders >= 0)]
        hosts.append(int(np.bincount(holders, minlength=1).argmax()))
    return RareThemes(themes, tuple(hosts), founded)
