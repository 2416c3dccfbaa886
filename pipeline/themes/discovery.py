"""Finding the themes in a batch of new rows that the old themes do not cover.

The new rows and a sample of the old ones are clustered together, blind to which is which. A cluster
is a candidate if it has several times its share of the new rows, by more than chance. The
candidates then compete with the old themes for the new rows, each of which is held out of the
candidate that scores it. Those that keep enough rows are the new themes, once any that held-out
rows cannot tell apart are merged.
"""

import math

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.special import bdtrc

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.kernels.criterion import INFORMATION
from narrows.matrix.blocked import Matrix, in_memory
from narrows.matrix.classes import contingency
from narrows.matrix.joint import joint_of
from narrows.matrix.kinds import MAIN
from narrows.methods.sequential.tree.growth import runner, supported_leaves
from narrows.methods.sequential.tree.method import METHOD
from narrows.methods.sequential.tree.objective import Params
from narrows.methods.sequential.tree.pruning import corpus_of, pruned
from narrows.model.checkpoint import NO_CHECKPOINT
from narrows.model.dataset import arrange
from narrows.model.problem import Problem
from narrows.model.result import Partition, to_input_order
from narrows.selection.consensus import consensus
from narrows.themes.mixture import Mixture, distributions, summed

RESTARTS = 5
FALSE_ALARMS = 0.01  # the chance that a batch like the old rows has any candidate
TIMES_ITS_SHARE = 4.0
MOST_OF_A_THEME = 0.5  # Candidates that hold more of an old theme's rows are that theme, growing.
FEWEST_ROWS = 5
TURNS = 4  # of the competition
FINE = 1.3  # The rows are cut into this many clusters, times the square root of their number.
JUDGES = 3  # Every so many rows are held out, to judge whether two new themes differ.


def _shuffled(rows: csr_array) -> tuple[Matrix, Ints]:
    return arrange(rows.sorted_indices(), "counts")


def supported_k(rows: csr_array) -> int:
    """Return the number of clusters that held-out rows support."""
    matrix = _shuffled(rows)[0]
    return supported_leaves(matrix, Params.parse({}), runner(matrix, None), NO_CHECKPOINT)


def clustered(rows: csr_array, k: int, **params: float) -> Labels:
    """Return the consensus of a few trees of k leaves, numbered from the largest down."""
    (matrix, position), settings = _shuffled(rows), Params.parse(params)
    problems = (
        Problem({MAIN: matrix}, settings, min(k, len(matrix.filled_rows())), s)
        for s in range(RESTARTS)
    )
    labels = consensus([METHOD.fit(problem).labels for problem in problems], 0, attempts=2)
    return np.asarray(to_input_order(Partition(labels).canonical().labels, position))


def _candidates(clusters: Labels, old_themes: Labels) -> Labels:
    """Return the candidate of each new row, or -1. `clusters` has the old rows and then the new."""
    k, of_old, of_new = int(clusters.max()) + 1, *np.split(clusters, [len(old_themes)])
    old, new = (np.bincount(own + 1, minlength=k + 1)[1:] for own in (of_old, of_new))
    share = new.sum() / (old.sum() + new.sum())
    is_candidate = bdtrc(new - 1, old + new, share) < FALSE_ALARMS / k
    is_candidate &= new * old.sum() >= TIMES_ITS_SHARE * old * new.sum()
    table = np.zeros((k, old_themes.max() + 1))
    known = contingency(of_old, old_themes).toarray()
    table[: known.shape[0], : known.shape[1]] = known
    is_growing = table[is_candidate].sum(axis=0) > MOST_OF_A_THEME * table.sum(axis=0)
    is_candidate &= table[:, is_growing].sum(axis=1) <= old / 2
    return np.append(np.where(is_candidate, np.cumsum(is_candidate) - 1, -1), -1).astype(np.int32)[
        of_new
    ]


def _renumbered(labels: Labels, fewest: int) -> Labels:
    """Number the clusters that have enough rows from the largest down, and dissolve the others."""
    sizes = np.bincount(labels + 1)[1:]
    number = np.where(sizes >= fewest, np.argsort(np.argsort(-sizes, kind="stable")), -1)
    return np.append(number, -1).astype(np.int32)[labels]


def _compete(
    rows: csr_array, labels: Labels, to_beat: Floats, overall: Floats, fewest: int
) -> Labels:
    for _ in range(TURNS):
        if (labels := _renumbered(labels, fewest)).max() < 0:
            break
        choice = Mixture(summed(distributions(rows), labels, labels.max() + 1), overall).choose(
            rows, labels
        )
        labels = np.where(choice.score > to_beat, choice.best, np.int32(-1))
    return _renumbered(labels, fewest)


def _merged(rows: csr_array, labels: Labels) -> Labels:
    """Merge the clusters that held-out rows cannot tell apart, as a tree does with its parts."""
    members = np.flatnonzero(labels >= 0)
    if labels.max() < 1:
        return labels
    matrix, own = in_memory(rows[members].sorted_indices(), "counts"), labels[members]
    is_fitted = np.ones(len(own), bool)
    is_fitted[np.argsort(own, kind="stable")[1::JUDGES]] = False
    groups = pruned(
        joint_of(matrix, True), own, is_fitted, corpus_of(matrix), INFORMATION, 0, False
    )
    group_of = {cluster: number for number, group in enumerate(groups) for cluster in group}
    return np.array([*map(group_of.get, range(labels.max() + 1)), -1], np.int32)[labels]


def new_themes(
    sums: csr_array, old: csr_array, old_themes: Labels, new: csr_array, min_size: int
) -> Labels:
    """Return each new row's new theme, or -1 if it belongs to an old one.

    `sums` are those of the old themes' mixture. `old` is a sample of their rows, with `old_themes`.
    """
    fewest, pool = max(FEWEST_ROWS, min_size), vstack([old, new], format="csr")
    if np.count_nonzero(np.diff(new.indptr)) < fewest or old_themes.max() < 0:
        return np.full(new.shape[0], -1, np.int32)
    overall = sums.sum(axis=0) + distributions(new).sum(axis=0)
    overall /= overall.sum()
    to_beat = Mixture(sums, overall).choose(new).score
    k = round(FINE * math.sqrt(pool.shape[0]))
    labels = _compete(new, _candidates(clustered(pool, k), old_themes), to_beat, overall, fewest)
    return _compete(new, _merged(new, labels), to_beat, overall, fewest)
