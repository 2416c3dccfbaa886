"""Filling named themes with rows, beside the clusters that no name covers.

A name is near few of its theme's rows, so it only starts the theme off:

1. Each row gets an *affinity* with each name: their cosine by words and, with embeddings, by
   landmarks. The landmarks are the means of other rows, which takes out much of a row's noise.
2. A cluster is given up to the names if one of them is at home in it. The others stay.
3. Each name starts with the rows that are surest to be its own. A few steps of hard EM follow, in
   which a row takes the theme that best predicts its words, with its affinity as a prior.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Floats, Labels, Mask
from narrows.store.datasets import StoredDataset
from narrows.taxonomy.mixture import Mixture, background_of, distributions, summed
from narrows.taxonomy.steering.lessons import WEIGHT, unit_rows
from narrows.taxonomy.steering.texts import Counted

WORDS = 0.35  # the weight of the words in an affinity, beside that of the embeddings
NEAREST_ROWS = 5
# A name matches nothing unless its nearest rows have one of these mean cosines with it.
LEAST_BY_WORDS = 0.05
LEAST_BY_MEANING, LEAST_WITH_SHORT_ROWS = 0.18, 0.35  # A name is nearer to a short text.
SHORT = 15  # counts in a row, with those of its landmarks
LEVELLING = 0.5  # So much of a name's peak affinity is taken off, lest a general one take all.
AT_HOME = 0.8  # of a name's best mean affinity with any cluster
# The more clusters no name is at home in, the less complete a codebook is. Between these shares of
# them, the evidence on which a cluster is given up rises from a part of the full bar to all of it.
UNCLAIMED_SHARES, PARTS_OF_THE_BAR = (0.25, 0.45), (0.3, 1.0)
SURELY_AT_HOME = 0.95  # the full bar, likewise
NEAR = 1.3  # times the median of those best affinities. Any name that is so near covers a cluster.
BROAD = 0.25  # of a name's peak. A cluster with a lower mean affinity is about more than the name.
SUREST = 0.35  # the share of a name's rows that it starts with
NEAR_PEAK = 0.9
STEPS = 6
PRIOR = 0.8  # the weight of an affinity, beside a row's score for each of its counts
LOWISH = 0.25  # a quantile
LEAST_OPEN = 0.05  # the share of the rows from which that is taken
OWN_CLUSTER = 0.2  # what a cluster's rows count for it, beside those of others


class Seeds(NamedTuple):
    """The texts that stand for some names."""

    counted: Counted
    names: Labels  # the number of each text's name


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12))


def _by_words(rows: csr_array, seeds: Seeds, is_word: Mask, k: int) -> Floats:
    """Return the cosines of log-tf-idf rows. A name's unknown words count against it."""
    rows_with = np.bincount(rows.indices, minlength=rows.shape[1])
    rarity = np.log((2 + rows.shape[0]) / (1 + rows_with)) * is_word

    def weighted(counts: csr_array) -> csr_array:
        values = np.log1p(counts.data) * rarity[counts.indices]
        return csr_array((values, counts.indices, counts.indptr), counts.shape)

    known = 1 - seeds.counted.unknown / seeds.counted.words.clip(min=1)
    names = unit_rows(summed(unit_rows(weighted(seeds.counted.rows)), seeds.names, k))
    share_known = np.bincount(seeds.names, known, k) / np.bincount(seeds.names, minlength=k)
    return np.asarray((unit_rows(weighted(rows)) @ names.T).toarray() * np.sqrt(share_known))


def _by_meaning(rows: csr_array, seeds: Seeds, fitted: StoredDataset, k: int) -> Floats | None:
    """Return the cosines of the rows' landmarks with the names, if those have vectors."""
    if fitted.landmarks is None:
        return None
    points = _unit(fitted.landmarks.points.astype(np.float32))
    vectors = _unit(seeds.counted.rows[:, fitted.landmark_columns] @ points)
    if (embedded := seeds.counted.vectors) is not None:
        # Taking the centre away would send every unrelated name to the corpus's far side.
        [centre] = _unit(fitted.landmarks.centre[None])
        own = _unit(embedded - np.outer(embedded @ centre, centre))
        vectors = np.where(embedded.any(axis=1, keepdims=True), own, vectors)
    if not vectors.any():
        return None
    names = _unit(summed(csr_array(vectors), seeds.names, k).toarray())
    return np.asarray(_unit(rows[:, fitted.landmark_columns] @ points) @ names.T)


def _nearest_mean(cosines: Floats) -> Floats:
    return np.asarray(np.sort(cosines, axis=0)[-NEAREST_ROWS:].mean(axis=0))


class _Affinities(NamedTuple):
    plain: Floats  # (rows, names). It is 0 for a name that matches nothing.
    levelled: Floats  # the same, as names are compared for a row
    peak: Floats  # (names,): that of the rows which are nearest to each


def _affinities(rows: csr_array, seeds: Seeds, fitted: StoredDataset, clusters: int) -> _Affinities:
    k = int(seeds.names.max()) + 1
    is_word = np.ones(rows.shape[1], bool)
    is_word[fitted.landmark_columns] = False
    plain = _by_words(rows, seeds, is_word, k)
    is_matched = _nearest_mean(plain) >= LEAST_BY_WORDS
    meaning = _by_meaning(rows, seeds, fitted, k)
    if meaning is not None:
        least = LEAST_WITH_SHORT_ROWS if rows.sum() < SHORT * rows.shape[0] else LEAST_BY_MEANING
        is_matched |= _nearest_mean(meaning) >= least
        plain = WORDS * plain + (1 - WORDS) * meaning
    plain *= is_matched
    peak = np.quantile(plain, 1 - 0.5 / max(k, clusters), axis=0)
    levelled = plain if meaning is None else plain - LEVELLING * peak
    peak = np.where(peak > 0, peak, _nearest_mean(plain))
    return _Affinities(plain, np.where(is_matched, levelled, -np.inf), peak)


def _given_up(affinities: _Affinities, clusters: Labels) -> Mask:
    """Mark the clusters that the names cover."""
    sizes = np.bincount(clusters[clusters >= 0]).clip(min=1)
    means = summed(csr_array(affinities.plain), clusters, len(sizes)).toarray() / sizes[:, None]
    best = means.max(axis=0)
    if not (best > 0).any():
        return np.zeros(len(sizes), bool)
    is_home = (means >= AT_HOME * best) & (means > 0)
    doubt = np.interp(1 - is_home.any(axis=1).mean(), UNCLAIMED_SHARES, PARTS_OF_THE_BAR)
    is_home &= means >= doubt * SURELY_AT_HOME * best
    is_broad = means >= doubt * BROAD * affinities.peak
    is_near = (means > 0) & (means >= doubt * NEAR * np.median(best[best > 0]))
    return np.asarray(((is_home | is_near) & is_broad).any(axis=1))


def _first_rows(affinities: _Affinities, is_open: Mask) -> Labels:
    """Return the name that each row starts with, or -1. `is_open` rows have no cluster any more."""
    best = affinities.levelled.argmax(axis=1)
    own = np.take_along_axis(affinities.plain, best[:, None], axis=1)[:, 0]
    ranked = np.sort(np.pad(affinities.levelled.clip(min=-1), [(0, 0), (1, 0)]), axis=1)
    margins = ranked[:, -1] - ranked[:, -2]
    is_candidate = (own > 0) & (is_open | (own >= NEAR_PEAK * affinities.peak[best]))
    first = np.full(len(best), -1, np.int32)
    for name in np.unique(best[is_candidate]):
        members = np.flatnonzero(is_candidate & (best == name))
        count = max(NEAREST_ROWS, round(SUREST * len(members)))
        first[members[np.argsort(-margins[members], kind="stable")[:count]]] = name
    return first


def _level(affinities: _Affinities, is_open: Mask, first: Labels) -> float:
    """Return a row's affinity with its own cluster: a lowish one of the rows that names have."""
    best = affinities.levelled.max(axis=1)
    if not np.isfinite(best).any():
        return 0
    if is_open.mean() > LEAST_OPEN:
        return float(np.quantile(best[is_open], LOWISH))
    return float(np.median(best[first >= 0]) / 2) if (first >= 0).any() else 0


def filled(
    rows: csr_array,
    clusters: Labels,
    seeds: Seeds,
    fitted: StoredDataset,
    *,
    given: Labels,
    stay: bool | None,
    fewest: int,
) -> Labels:
    """Return each row's name, or its cluster plus the number of names, or -1.

    `given` is the name that a person gave each row, or -1. `stay` says whether all the clusters
    stay or none, and None leaves that to the evidence. One that keeps under `fewest` rows goes.
    """
    count = int(clusters.max()) + 1
    affinities = _affinities(rows, seeds, fitted, count)
    k = affinities.plain.shape[1]
    stays = ~_given_up(affinities, clusters) if stay is None else np.full(count, stay)
    is_open = ~np.append(stays, False)[clusters]
    first = np.where(given >= 0, given, _first_rows(affinities, is_open))
    labels = np.where((first >= 0) | is_open, first, clusters + k).astype(np.int32)
    if labels.max() < 0:
        return labels

    level = _level(affinities, is_open & (clusters >= 0), first)
    of_clusters = np.where(clusters[:, None] == np.arange(count), level, level - OWN_CLUSTER)
    priors = PRIOR * np.hstack([affinities.levelled, np.where(stays, of_clusters, -np.inf)])
    shares = distributions(rows)
    lengths = rows.sum(axis=1)
    background = background_of(shares.sum(axis=0), lengths.mean(), rows.nnz)
    taught = WEIGHT * summed(distributions(seeds.counted.rows), seeds.names, k + count)
    for step in range(STEPS):
        mixture = Mixture(summed(shares, labels, k + count) + taught, background)
        scores = mixture.scores(rows, labels) / lengths.clip(min=1)[:, None]
        if step >= STEPS - 2:
            sizes = np.bincount(labels[labels >= 0], minlength=k + count)
            priors[:, k:][:, sizes[k:] < fewest] = -np.inf
        best = (scores + priors).argmax(axis=1)
        has_evidence = (scores.max(axis=1) > 0) & np.isfinite(priors).any(axis=1)
        labels = np.where(given >= 0, given, np.where(has_evidence, best, -1)).astype(np.int32)
    return labels
