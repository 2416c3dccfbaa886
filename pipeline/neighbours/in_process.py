"""`narrows.similarity`: the similarity stage on threads, with no store."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from scipy.sparse import csr_array

from narrows.matrix.blocked import Matrix
from narrows.matrix.kinds import Kind
from narrows.matrix.square import in_input_order
from narrows.matrix.validation import check_matrix
from narrows.model.dataset import arrange
from narrows.model.graph import GraphOptions, GraphSpec, default_weighting
from narrows.neighbours.search import assemble, find_neighbours, parts, underflow_advice


def build_graph(matrix: Matrix, spec: GraphSpec, n_jobs: int | None) -> csr_array:
    with ThreadPoolExecutor(effective_n_jobs(n_jobs)) as pool:
        lists = pool.map(partial(find_neighbours, matrix, spec.neighbours), parts(matrix.shape[0]))
        return assemble(lists, spec)


def similarity(
    X: Any,
    measure: str = "cosine",
    top: int | None = 30,
    n_jobs: int | None = -1,
    *,
    weighting: str | None = None,
    normalise: bool | None = None,
    threshold: float | None = None,
    symmetrise: str = "none",
    scale: float | str = 1.0,
    alpha: float = 0.01,
    smoothing: float = 0.01,
) -> csr_array:
    """Each row's similarity to its closest rows, as a sparse (n, n) array with no diagonal.

    Parameters
    ----------
    X : scipy, pydata sparse or dense matrix
        It is never changed. Unweighted cosine, l1 and l2 take negative values too.
    measure : {"cosine", "l1", "l2", "kl", "js", "js-prior", "skew", "lin", "dmm"}
    top : int or None
        The most neighbours of a row; None is no limit. Ties go to the lowest row.
    n_jobs : int or None
        Threads; -1 is one per CPU. It never changes the result.
    weighting : {"counts", "tfidf", "log-tfidf", "ppmi"} or None
        None takes X as it is, except for lin and dmm, which are defined on ppmi.
    normalise : bool or None
        Whether l1 and l2 compare rows of length 1. None does so under tf-idf.
    threshold : float or None
        The least similarity of a neighbour. `top` applies too.
    symmetrise : {"none", "union", "intersection"}
    scale : float or "auto"
        A distance d becomes exp(-d / scale). "auto" is the mean distance to the 10 nearest.
    alpha : float
        skew is KL(p || (1 - alpha) q + alpha p).
    smoothing : float
        What kl adds to each count of its second row.
    """
    options = GraphOptions.parse(
        {
            "measure": measure,
            "weighting": weighting or default_weighting(measure),
            "normalise": normalise,
            "top": top or 0,
            "threshold": threshold,
            "symmetrise": symmetrise,
            "scale": scale,
            "alpha": alpha,
            "smoothing": smoothing,
        }
    )
    kind: Kind = "vectors" if options.takes_vectors else "counts"
    spec = options.graph(kind)
    matrix, position = arrange(check_matrix(X, "X", kind=kind), kind)
    graph = build_graph(matrix, spec, n_jobs)
    if threshold and top and np.diff(graph.indptr).max() >= top:
        message = (
            f"Some rows were cut at top={top}. Give top=None for all that reach the threshold."
        )
        warnings.warn(message, stacklevel=2)
    if advice := underflow_advice(graph, spec):
        warnings.warn(advice, stacklevel=2)
    return in_input_order(graph, position)
