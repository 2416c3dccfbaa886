"""The held-out score, which cross-validates how well clusters predict rows that the fit never saw.

The method is refitted without one fold of the rows. The columns of each held-out row are split into
two random halves. One half gives a posterior over the clusters, which then predicts the other half.
No cell helps to predict itself, so independent columns gain nothing, however bursty their counts.
Splitting each count between two copies of its cell would mistake that burstiness for structure.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import hstack

from narrows.errors import InputError
from narrows.kernels.arrays import Floats, Labels, Mask
from narrows.kernels.draws import permutation
from narrows.kernels.elementary import exps, logs
from narrows.matrix.blocked import Matrix, as_csr, in_memory, per_matrix
from narrows.matrix.kinds import DIRECTED, GRAPH, MAIN, REDUCED
from narrows.matrix.statistics import has_distribution_rows
from narrows.matrix.subset import head
from narrows.methods.shared.pools import SAMPLE_ROWS
from narrows.metrics.prediction import predictor
from narrows.model.graph import GraphSpec
from narrows.model.keys import derive_seed
from narrows.model.latent import latent_rank
from narrows.model.method import Method
from narrows.model.problem import Problem
from narrows.model.result import Result
from narrows.preprocess.reduction import reduced
from narrows.selection.folds import folds, held_out, without_fold
from narrows.selection.recombination import Step, take_step

HALVINGS = 8  # the number of random splits of the columns, which the rows use in turn
MAX_SCORED_ROWS = 20_000  # per fold
BATCHES = 100  # the number of batch means from which a standard error is estimated
AT_ONCE = 2**12  # the number of posterior probabilities that are computed together
# Features are not independent, so the likelihood is overconfident. These powers of it are tried.
BETAS = 2.0 ** np.arange(-7, 9)


def unit(method: Method[Any], matrices: Mapping[str, Matrix]) -> str:
    """Return the unit of a method's held-out score, in words."""
    if method.outputs.held_out:
        return "bits per row"
    scored = matrices.get(DIRECTED, matrices[MAIN])
    return "bits per count" if has_distribution_rows(scored) else "share of variance"


@per_matrix
def column_halvings(matrix: Matrix) -> list[Mask]:
    """Return `HALVINGS` masks, each of which selects a random half of the columns."""
    return [permutation(matrix.shape[1], s) % 2 == 0 for s in range(HALVINGS)]


def _both_directions(graph: Matrix) -> tuple[Matrix, list[Mask]]:
    """Return each row's outgoing edges beside its incoming ones, and halvings of those columns.

    The two edges of a pair fall in the same half, or reciprocity alone would pass for structure.
    """
    outgoing = graph.whole()
    both = in_memory(hstack([outgoing, outgoing.T], format="csr").sorted_indices(), graph.kind)
    return both, [np.tile(half, 2) for half in column_halvings(graph)]


def _posteriors(evidence: Floats, log_shares: Floats) -> Iterator[Floats]:
    """Yield p(cluster | row) at each beta, in stacks (betas, rows, k) that fit the CPU's cache."""
    step = max(1, AT_ONCE // evidence.size)
    for first in range(0, len(BETAS), step):
        scores = BETAS[first : first + step, None, None] * evidence + log_shares
        weights = exps(scores - scores.max(axis=2, keepdims=True))
        yield weights / weights.sum(axis=2, keepdims=True)


def row_gains(matrix: Matrix, labels: Labels, scored: Mask, halvings: list[Mask]) -> Floats:
    """Return the gain of each scored row at each beta, with shape (len(BETAS), scored rows)."""
    clusters = predictor(matrix, labels)
    log_shares = logs(np.bincount(labels[labels >= 0]) * 1.0)
    place = np.cumsum(scored) - 1
    gains = np.zeros((len(BETAS), place[-1] + 1))
    for span, block in matrix.blocks():
        for turn, half in enumerate(halvings):
            chosen = scored[span] & (place[span] % HALVINGS == turn)
            if not chosen.any():
                continue
            rows = as_csr(block, matrix.shape[1])[chosen]
            for shown in half, ~half:
                stacks = _posteriors(clusters.evidence(rows, shown), log_shares)
                gains[:, place[span][chosen]] += np.vstack([*clusters.gains(rows, ~shown, stacks)])
        if place[span][-1] == place[-1]:
            break
    return gains


@per_matrix
def _graph_of(matrix: Matrix, spec: GraphSpec) -> Matrix:
    from narrows.neighbours.in_process import build_graph  # slow to import

    return in_memory(build_graph(matrix, spec, 1), "similarities")


def _training_matrices(method: Method[Any], problem: Problem[Any], fold: int) -> dict[str, Matrix]:
    """Return the matrices without a fold's rows.

    A reduction is computed again, since axes fitted to the held-out rows would find structure in
    noise. So is a graph of the neighbours along such axes.
    """
    rest = {name: without_fold(whole, fold) for name, whole in problem.matrices.items()}
    spec = method.inputs.graph(problem.params, problem.matrix.kind)
    if spec and latent_rank(problem.matrix, spec.neighbours.dimensions):
        rest[GRAPH] = _graph_of(rest[MAIN], spec)
    if REDUCED in rest:
        rank = min(rest[REDUCED].shape[1], max(2, rest[MAIN].shape[0] - 1))
        rest[REDUCED] = reduced(rest[MAIN], rank)
    return rest


def _on_sample(problem: Problem[Any]) -> Problem[Any]:
    """Return a problem with only its first rows, unless it has a graph, which that would tear."""
    if any(matrix.kind == "similarities" for matrix in problem.matrices.values()):
        return problem
    sample = {name: head(matrix, SAMPLE_ROWS) for name, matrix in problem.matrices.items()}
    return replace(problem, matrices=sample)


def held_out_scores(
    method: Method[Any], problem: Problem[Any], ks: Sequence[int]
) -> dict[int, list[float]]:
    """Return, for each k, the mean gain in each batch of held-out rows.

    The batches are the same at every k. The list is empty for a k at which the data is too small to
    be fitted or scored without a fold. Counts need two columns in each half, since the distribution
    over a single column is always the same.
    """
    problem = _on_sample(problem)
    matrix, rows = problem.matrix, problem.matrix.shape[0]
    halvings = column_halvings(matrix)
    if DIRECTED in problem.matrices:
        matrix, halvings = _both_directions(problem.matrices[DIRECTED])
    gains: dict[int, list[Floats]] = {k: [] for k in ks}
    has_halves = method.outputs.held_out or matrix.shape[1] >= (
        4 if has_distribution_rows(matrix) else 2
    )
    for fold in folds(rows) if has_halves and rows > 1 else ():
        out = held_out(rows, fold)
        scored = out & ((np.diff(matrix.indptr) > 0) | (matrix.kind == "vectors"))
        scored &= np.cumsum(scored) <= MAX_SCORED_ROWS
        try:
            rest = _training_matrices(method, problem, fold)
        except InputError:  # Too few rows are left to be reduced.
            break
        refit = replace(problem, matrices=rest, seed=derive_seed(problem.seed, fold))
        possible = [k for k in ks if k <= len(refit.matrix.filled_rows())]
        while possible and (saved := refit.checkpoint("gains", possible[0]).load()):
            gains[possible.pop(0)].append(saved["gains"])
        with suppress(InputError):  # For example, too few training rows may have a neighbour.
            for k, result in _refits(method, refit, possible) if possible else ():
                if method.outputs.held_out:
                    gains[k].append(method.outputs.held_out(result, problem.matrices, ~out)[None])
                else:
                    labels = np.full(rows, -1, np.int32)
                    labels[~out] = result.canonical().labels
                    gains[k].append(row_gains(matrix, labels, scored, halvings))
                checkpoint = refit.checkpoint("gains", k)
                checkpoint.save_if_due(partial(dict, gains=gains[k][-1]), is_end=True)
    return {
        k: _batch_means(np.hstack(parts)) if len(parts) == len(folds(rows)) else []
        for k, parts in gains.items()
    }


def _refits(
    method: Method[Any], problem: Problem[Any], ks: Sequence[int]
) -> Iterator[tuple[int, Result]]:
    """Yield, at each k, the best of two restarts and their crossover.

    One restart is not enough, since a poor local optimum at the true k would favour the next k.
    """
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
    """Return the mean gain in each batch of rows, at the beta with the highest total gain."""
    best = gains[gains.sum(axis=1).argmax()]
    return [float(batch.mean()) for batch in np.array_split(best, BATCHES) if len(batch)]
