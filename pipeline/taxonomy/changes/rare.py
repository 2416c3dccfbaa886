"""Finding the themes that a sample has too few rows of, among the rows that fit its themes worst.

Those *misfits* are clustered finely, and the clusters compete with the sample's themes for them, as
the candidates of an update do. But misfits were chosen for their low scores, which any cluster of
them beats by a little. So a cluster must win a row by a margin, and one that chance has made loses
its rows turn by turn. Rows that share one rare word and nothing else are no theme either.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.sparse.csgraph import connected_components

from narrows.kernels.arrays import Ints, Labels
from narrows.matrix.alignment import number_those, relabelled
from narrows.model.taxonomy import TOP, Sums, Theme
from narrows.taxonomy.changes.discovery import FINE, clustered, new_themes, support_in_batch
from narrows.taxonomy.layering import examples_among
from narrows.taxonomy.mixture import Choice, Mixture, background_of, distributions, summed
from narrows.taxonomy.placing import Rows
from narrows.taxonomy.tasks import in_this_thread
from narrows.taxonomy.taxonomy import Taxonomy

MOST_ROWS, MOST_NONZEROS = 20_000, 2**20  # of the misfits
MOST_SHARE = 0.02  # of the distinct rows
FEWEST_COLUMNS = 2  # of a misfit
FEWEST_MISFITS = 15  # in a rare theme
LEAST_SUPPORT = 0.25  # A cluster that fresh fits hardly find is some corner of a larger theme.
MARGIN = 6.0  # in nats of a row's score
MARGIN_WITHOUT_BEST = 2.0  # the same for half of a theme's rows, each without its best word


class Misfits(NamedTuple):
    counts: csr_array
    numbers: Ints  # their indices in the input
    best: Labels  # among the sample's themes
    holders: Labels  # the same for those that have founded it, and otherwise -1

    @classmethod
    def joined(cls, by_block: Sequence["Misfits"]) -> "Misfits":
        counts, *others = zip(*by_block, strict=True)
        return cls(vstack(counts, format="csr"), *map(np.concatenate, others))


class RareThemes(NamedTuple):
    themes: list[Theme]
    hosts: tuple[int, ...]  # the sample's theme that is the best for most rows of each
    founded: Labels  # the rare theme of each misfit, or -1


def misfits_in(sampled: Taxonomy, block: int, rows: Rows, choice: Choice) -> Ints:
    """Return the rows of a block whose score for each count is furthest below their theme's mean.

    The blocks are alike, so each gives the same share of its rows.
    """
    dataset = sampled.fitted
    is_distinct = dataset.distinct_in(block)
    nonzeros = dataset.metadata["nonzeros"] * dataset.distinct / dataset.rows
    share = min(MOST_SHARE, MOST_ROWS / dataset.distinct, MOST_NONZEROS / nonzeros)
    eligible = np.flatnonzero(is_distinct & (np.diff(rows.counts.indptr) >= FEWEST_COLUMNS))
    lengths = rows.counts.sum(axis=1)[eligible]
    scores = choice.score[eligible] / lengths
    themes = choice.best[eligible] + 1
    means = np.bincount(themes, scores) / np.bincount(themes).clip(min=1)
    # A row that shares no word with any theme is the worst of all.
    order = np.argsort(np.where(themes == 0, -np.inf, scores - means[themes]), kind="stable")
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


def _with_halves_joined(
    founders: Sums, length: float, rows: csr_array, labels: Labels, fewest: int
) -> Labels:
    """Join a cluster that is too small to another, if that would win most of its rows too."""
    k = int(labels.max()) + 1
    members = rows[labels >= 0]
    clusters = labels[labels >= 0]
    background = background_of(founders.weights.sum(axis=0), length, founders.present.sum())
    scores = Mixture(summed(distributions(members), clusters, k), background).scores(members)
    scores[np.arange(len(clusters)), clusters] = -np.inf
    to_beat = Mixture(founders.weights, background).choose(members).score
    is_won = scores.max(axis=1) > to_beat + MARGIN
    wins = np.zeros((k, k))
    np.add.at(wins, (clusters[is_won], scores[is_won].argmax(axis=1)), 1)
    sizes = np.bincount(clusters)[:, None]
    _, joined = connected_components((2 * wins > sizes) & (sizes < fewest), directed=False)
    return relabelled(labels, joined)


def _founded(founders: Sums, length: float, rows: csr_array, min_size: int) -> Labels:
    """Return the rare theme that each misfit founds, or -1."""
    candidate = clustered(rows, round(FINE * math.sqrt(rows.shape[0])), in_this_thread)
    # A theme may be in several small candidates, so its size is judged once those are merged.
    founded = new_themes(founders, length, rows, candidate, min_size=1, margin=MARGIN)
    if founded.max() < 0:
        return founded
    fewest = max(FEWEST_MISFITS, min_size)
    founded = _with_halves_joined(founders, length, rows, founded, fewest)
    sizes = np.bincount(founded[founded >= 0])
    founded = relabelled(founded, number_those(sizes >= fewest))
    return _beyond_one_word(founders, length, rows, founded) if founded.max() >= 0 else founded


def rare_themes(
    sampled: Taxonomy, founders: Sums, misfits: Misfits, min_size: int
) -> RareThemes | None:
    """Return the themes among the misfits, if any. `founders` are of the sample's themes."""
    rows = misfits.counts
    founded = _founded(founders, sampled.length, rows, min_size)
    supports = np.array(support_in_batch(rows, founded, in_this_thread))
    is_supported = supports >= LEAST_SUPPORT
    if not is_supported.any():
        return None
    founded = relabelled(founded, number_those(is_supported))
    examples = examples_among(sampled, rows, founded, misfits.numbers)
    themes = []
    hosts = []
    for theme, support in enumerate(supports[is_supported].tolist()):
        themes.append(Theme(TOP, support=support, examples=examples[theme]))
        best = misfits.best[(founded == theme) & (misfits.best >= 0)]
        hosts.append(int(np.bincount(best, minlength=1).argmax()))
    return RareThemes(themes, tuple(hosts), founded)
