"""Finding the themes in a batch of new rows that the old themes do not cover.

The new rows and a sample of the old ones are clustered together, blind to which is which. A cluster
is a candidate if it has several times its share of the new rows, by more than chance. The
candidates then compete with the old themes for the new rows, each of which is held out of the
candidate that scores it. Those that keep enough rows are the new themes, once any that held-out
rows cannot tell apart are merged.
"""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack
from scipy.special import bdtrc

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.kernels.criterion import INFORMATION
from narrows.matrix.alignment import number_those, relabelled
from narrows.matrix.blocked import Matrix, in_memory, stored_order
from narrows.matrix.classes import contingency
from narrows.matrix.joint import joint_of
from narrows.matrix.kinds import MAIN
from narrows.methods.sequential.tree.growth import supported_leaves
from narrows.methods.sequential.tree.method import METHOD
from narrows.methods.sequential.tree.objective import Params
from narrows.methods.sequential.tree.pruning import corpus_of, pruned
from narrows.model.checkpoint import NO_CHECKPOINT
from narrows.model.dataset import arrange
from narrows.model.dendrogram import Dendrogram
from narrows.model.problem import Problem
from narrows.model.result import Partition, to_input_order
from narrows.model.taxonomy import FEWEST_ROWS, Sums
from narrows.selection.consensus import consensus
from narrows.taxonomy.mixture import Mixture, background_of, distributions, summed
from narrows.taxonomy.sweep.tree_nodes import best_matches
from narrows.taxonomy.tasks import Tasks

RESTARTS, WITNESSES = 5, 3
FALSE_ALARMS = 0.01  # the chance that a batch like the old rows has any candidate
TIMES_ITS_SHARE = 4.0
SURPLUS, SURPLUS_CHANCE = 2.0, 0.05  # the lower bars of a cluster that merely has a surplus
MOST_OF_A_THEME = 0.5  # If such clusters hold more of an old theme's rows, that theme is growing.
TURNS = 4  # of the competition
FINE = 1.3  # The rows are cut into this many clusters, times the square root of their number.
JUDGES = 3  # Every so many rows are held out, to judge whether two new themes differ.


def _shuffled(rows: csr_array) -> tuple[Matrix, Ints]:
    return arrange(rows.sorted_indices(), "counts")


def supported_k(rows: csr_array) -> int:
    """Return the number of clusters that held-out rows support."""
    matrix = _shuffled(rows)[0]
    return supported_leaves(matrix, Params.parse({}), NO_CHECKPOINT)


def _tree(rows: csr_array, k: int, seed: int, params: Mapping[str, Any]) -> Dendrogram:
    matrix = _shuffled(rows)[0]
    leaves = min(k, len(matrix.filled_rows()))
    result = METHOD.fit(Problem({MAIN: matrix}, Params.parse(params), leaves, seed))
    return Dendrogram.among(result.arrays)


def clustered(rows: csr_array, k: int, tasks: Tasks, **params: Any) -> Labels:
    """Return the consensus of a few trees of k leaves, numbered from the largest down."""
    fits = [partial(_tree, rows, k, seed, params) for seed in range(RESTARTS)]
    restarts = [tree.leaf for tree in tasks("Fitting trees", fits)]
    [labels] = tasks("Taking their consensus", [partial(consensus, restarts, 0, attempts=2)])
    canonical = Partition(labels).canonical().labels
    return np.asarray(to_input_order(canonical, stored_order(len(labels))))


def witnesses(rows: csr_array, k: int, tasks: Tasks, **params: Any) -> list[Dendrogram]:
    """Return trees like those of `clustered`, but with other seeds and in the order of the rows."""
    seeds = range(RESTARTS, RESTARTS + WITNESSES)
    trees = tasks("Measuring support", [partial(_tree, rows, k, seed, params) for seed in seeds])
    order = stored_order(rows.shape[0])
    return [tree._replace(leaf=to_input_order(tree.leaf, order)) for tree in trees]


def support_in_batch(new: csr_array, founded: Labels, tasks: Tasks) -> list[float]:
    """Return each new theme's mean best Jaccard index with any node of fresh trees of its batch."""
    if founded.max(initial=-1) < 0:
        return []
    trees = witnesses(new, round(FINE * math.sqrt(new.shape[0])), tasks, linkage="cosine")
    count = int(founded.max()) + 1
    # The batch's other rows form one more cluster, so that they count against a match.
    labels = np.where((founded < 0) & (trees[0].leaf >= 0), count, founded)
    themes = eye_array(count, labels.max() + 1, format="csr")
    # A theme may be the whole batch, which is the root of a tree and not among its nodes.
    with_root = np.bincount(founded[founded >= 0]) / np.count_nonzero(labels >= 0)
    best = [np.maximum(best_matches(labels, themes, tree), with_root) for tree in trees]
    return list(np.mean(best, axis=0).tolist())


def _surplus_clusters(clusters: Labels, old_themes: Labels) -> Labels:
    """Return the candidate of each new row, or -1. `clusters` has the old rows and then the new."""
    k = int(clusters.max()) + 1
    of_old, of_new = np.split(clusters, [len(old_themes)])
    old = np.bincount(of_old[of_old >= 0], minlength=k)
    new = np.bincount(of_new[of_new >= 0], minlength=k)
    share = new.sum() / (old.sum() + new.sum())
    chance = bdtrc(new - 1, old + new, share)
    is_candidate = chance < FALSE_ALARMS / k
    is_candidate &= new * old.sum() >= TIMES_ITS_SHARE * old * new.sum()
    table = np.zeros((k, old_themes.max() + 1))
    known = contingency(of_old, old_themes).toarray()
    table[: known.shape[0], : known.shape[1]] = known
    # Of a theme that has grown about enough for a candidate, many clusters fall just short.
    has_surplus = (chance < SURPLUS_CHANCE) & (new * old.sum() >= SURPLUS * old * new.sum())
    is_growing = table[has_surplus].sum(axis=0) > MOST_OF_A_THEME * table.sum(axis=0)
    is_candidate &= table[:, is_growing].sum(axis=1) <= old / 2
    return relabelled(of_new, number_those(is_candidate))


def candidates(old: csr_array, old_themes: Labels, new: csr_array, tasks: Tasks) -> Labels:
    """Return each new row's candidate, or -1. `old` is a sample of old rows, with their themes."""
    if np.count_nonzero(np.diff(new.indptr)) < FEWEST_ROWS or old_themes.max() < 0:
        return np.full(new.shape[0], -1, np.int32)
    pool = vstack([old, new], format="csr")
    k = round(FINE * math.sqrt(pool.shape[0]))
    return _surplus_clusters(clustered(pool, k, tasks), old_themes)


def _renumbered(labels: Labels, fewest: int) -> Labels:
    """Number the clusters that have enough rows from the largest down, and dissolve the others."""
    sizes = np.bincount(labels + 1)[1:]
    rank = np.argsort(np.argsort(-sizes, kind="stable"))
    return relabelled(labels, np.where(sizes >= fewest, rank, -1))


def _compete(
    rows: csr_array, labels: Labels, to_beat: Floats, background: Floats, fewest: int
) -> Labels:
    for _ in range(TURNS):
        labels = _renumbered(labels, fewest)
        if labels.max() < 0:
            break
        sums = summed(distributions(rows), labels, labels.max() + 1)
        choice = Mixture(sums, background).choose(rows, labels)
        labels = np.where(choice.score > to_beat, choice.best, np.int32(-1))
    return _renumbered(labels, fewest)


def _merged(rows: csr_array, labels: Labels) -> Labels:
    """Merge the clusters that held-out rows cannot tell apart, as a tree does with its parts."""
    members = np.flatnonzero(labels >= 0)
    if labels.max() < 1:
        return labels
    matrix = in_memory(rows[members].sorted_indices(), "counts")
    clusters = labels[members]
    is_fitted = np.ones(len(clusters), bool)
    is_fitted[np.argsort(clusters, kind="stable")[1::JUDGES]] = False
    joint = joint_of(matrix, uniform_prior=True)
    groups = pruned(
        joint, clusters, is_fitted, corpus_of(matrix), INFORMATION, seed=0, is_root=False
    )
    group_of = np.zeros(labels.max() + 1, int)
    for number, group in enumerate(groups):
        group_of[list(group)] = number
    return relabelled(labels, group_of)


def new_themes(
    founders: Sums,
    length: float,
    new: csr_array,
    candidate: Labels,
    min_size: int,
    margin: float = 0,
) -> Labels:
    """Return the new theme that each new row founds, or -1. `founders` are of the old themes.

    A row's score in a new theme must be higher than in any old one by `margin`.
    """
    if candidate.max(initial=-1) < 0:
        return candidate
    fewest = max(FEWEST_ROWS, min_size)
    totals = founders.weights.sum(axis=0) + distributions(new).sum(axis=0)
    background = background_of(totals, length, founders.present.sum() + new.nnz)
    to_beat = Mixture(founders.weights, background).choose(new).score + margin
    labels = _compete(new, candidate, to_beat, background, fewest)
    return _compete(new, _merged(new, labels), to_beat, background, fewest)
