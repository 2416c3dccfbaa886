"""The held-out score: do clusters that were fitted without a row help to predict it?

The method is refitted without a fold of the rows. The columns of each held-out row are cut into
two random halves. One half says which cluster the row is in, and the cluster predicts the other.
No cell helps to predict itself, so independent columns gain nothing, however bursty their counts.
Splitting each count between two copies of its cell would take that burstiness for structure.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import hstack

from narrows.errors import InputError
from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.draws import permutation
from narrows.kernels.elementary import exps, logs
from narrows.matrix.blocked import Matrix, as_csr, in_memory, per_matrix
from narrows.matrix.kinds import DIRECTED, MAIN, REDUCED
from narrows.matrix.statistics import is_counted
from narrows.metrics.prediction import Mask, predictor
from narrows.model.keys import derive_seed
from narrows.model.method import Method
from narrows.model.problem import Problem
from narrows.model.result import Result
from narrows.preprocess.reduction import reduced
from narrows.selection.folds import folds, held_out, without_fold
from narrows.selection.recombination import Step, take_step

HALVINGS = 8  # ways to cut the columns, which the rows take in turn
MOST_ROWS = 20_000  # that are scored in a fold
BATCHES = 100
AT_ONCE = 2**12  # beliefs
# Factors of the evidence. Features are not independent, so the likelihood is too sure of itself.
SHARPNESS = 2.0 ** np.arange(-7, 9)


def unit(method: Method[Any], matrices: Mapping[str, Matrix]) -> str:
    if method.outputs.held_out:
        return "bits per row"
    return (
        "bits per count"
        if is_counted(matrices.get(DIRECTED, matrices[MAIN]))
        else "share of variance"
    )


@per_matrix
def column_halvings(matrix: Matrix) -> list[Mask]:
    return [permutation(matrix.shape[1], s) % 2 == 0 for s in range(HALVINGS)]


def _both_ways(ties: Matrix) -> tuple[Matrix, list[Mask]]:
    """Return the ties that each row sends beside those that it receives, and their halvings."""
    sent = ties.whole()
    both = in_memory(hstack([sent, sent.T], format="csr").sorted_indices(), ties.kind)
    # A pair's two ties fall in one half, or reciprocity alone would pass for structure.
    return both, [np.tile(half, 2) for half in column_halvings(ties)]


def _beliefs(evidence: Floats, log_shares: Floats) -> Iterator[Floats]:
    """(sharpnesses, rows, k), with as many sharpnesses at once as stay in the CPU's cache."""
    step = max(1, AT_ONCE // evidence.size)
    for first in range(0, len(SHARPNESS), step):
        scores = SHARPNESS[first : first + step, None, None] * evidence + log_shares
        weights = exps(scores - scores.max(axis=2, keepdims=True))
        yield weights / weights.sum(axis=2, keepdims=True)


def row_gains(matrix: Matrix, labels: Labels, scored: Mask, halvings: list[Mask]) -> Floats:
    """The gain of each scored row at each sharpness: (len(SHARPNESS), scored rows)."""
    clusters = predictor(matrix, labels)
    log_shares = logs(np.bincount(labels[labels >= 0]) * 1.0)
    place = np.cumsum(scored) - 1
    gains = np.zeros((len(SHARPNESS), place[-1] + 1))
    for span, block in matrix.blocks():
        for turn, half in enumerate(halvings):
            chosen = scored[span] & (place[span] % HALVINGS == turn)
            if not chosen.any():
                continue
            rows = as_csr(block, matrix.shape[1])[chosen]
            for shown in half, ~half:
                beliefs = _beliefs(clusters.evidence(rows, shown), log_shares)
                gains[:, place[span][chosen]] += np.vstack([*clusters.gains(rows, ~shown, beliefs)])
        if place[span][-1] == place[-1]:
            break
    return gains


def _without(matrices: Mapping[str, Matrix], fold: int) -> dict[str, Matrix]:
    rest = {name: without_fold(whole, fold) for name, whole in matrices.items()}
    if REDUCED in rest:  # Axes that had seen the held-out rows would find structure in noise.
        rank = min(rest[REDUCED].shape[1], max(2, rest[MAIN].shape[0] - 1))
        rest[REDUCED] = reduced(rest[MAIN], rank)
    return rest


def held_out_scores(
    method: Method[Any], problem: Problem[Any], ks: Sequence[int]
) -> dict[int, list[float]]:
    """For each k, the mean gain of each of some batches of rows, which are the same at every k.

    A k has none if the data is too small to be fitted or scored without a fold.
    """
    matrix, rows = problem.matrix, problem.matrix.shape[0]
    halvings = column_halvings(matrix)
    if DIRECTED in problem.matrices:
        matrix, halvings = _both_ways(problem.matrices[DIRECTED])
    gains: dict[int, list[Floats]] = {k: [] for k in ks}
    # One count alone is all of its half, and so says nothing.
    has_halves = method.outputs.held_out or matrix.shape[1] >= (4 if is_counted(matrix) else 2)
    for fold in folds(rows) if has_halves and rows > 1 else ():
        out = held_out(rows, fold)
        scored = out & ((np.diff(matrix.indptr) > 0) | (matrix.kind == "vectors"))
        scored &= np.cumsum(scored) <= MOST_ROWS
        try:
            rest = _without(problem.matrices, fold)
        except InputError:  # Too few rows are left to be reduced.
            break
        refit = replace(problem, matrices=rest, seed=derive_seed(problem.seed, fold))
        possible = [k for k in ks if k <= len(refit.matrix.filled_rows())]
        while possible and (saved := refit.checkpoint("gains", possible[0]).load()):
            gains[possible.pop(0)].append(saved["gains"])
        with suppress(InputError):  # as when too few of the other rows are similar to any
            for k, result in _refits(method, refit, possible) if possible else ():
                if method.outputs.held_out:
                    gains[k].append(method.outputs.held_out(result, problem.matrices, ~out)[None])
                else:
                    labels = np.full(rows, -1, np.int32)
                    labels[~out] = result.canonical().labels
                    gains[k].append(row_gains(matrix, labels, scored, halvings))
                refit.checkpoint("gains", k).save_if_due(
                    partial(dict, gains=gains[k][-1]), is_end=True
                )
    return {
        k: _batch_means(np.hstack(parts)) if len(parts) == len(folds(rows)) else []
        for k, parts in gains.items()
    }


def _refits(
    method: Method[Any], problem: Problem[Any], ks: Sequence[int]
) -> Iterator[tuple[int, Result]]:
    """The best of two tries and their crossing: a poor optimum at the true k favours the next."""
    if not method.seeded:
        yield from method.fit_each(problem, ks)
        return
    tries = (replace(problem, seed=derive_seed(problem.seed, number)) for number in range(2))
    for (k, first), (_, second) in zip(*(method.fit_each(t, ks) for t in tries), strict=True):
        fits = [first, second]
        if method.recombines(problem.matrices) and first.objective != second.objective:
            parents = [first.canonical().labels, second.labels]
            fits.append(take_step(method, replace(problem, k=k), Step("cross", k, ()), parents))
        yield k, min(fits, key=lambda fit: method.objective.rank(fit.objective))


def _batch_means(gains: Floats) -> list[float]:
    best = gains[gains.sum(axis=1).argmax()]
    return [float(batch.mean()) for batch in np.array_split(best, BATCHES) if len(batch)]
