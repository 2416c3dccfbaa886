"""`narrows.similarity`, which builds a neighbour graph on threads, without a store."""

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
from narrows.neighbours.assembly import assemble, underflow_advice
from narrows.neighbours.search import find_neighbours, parts


def build_graph(matrix: Matrix, spec: GraphSpec, n_jobs: int | None) -> csr_array:
    """Build the neighbour graph of a matrix on `n_jobs` threads, in stored order."""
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
    """Return each row's similarity to its nearest rows, as a sparse (n, n) array with no diagonal.

    Parameters
    ----------
    X : scipy, pydata sparse or dense matrix of shape (n, n_features)
        The rows to compare. X is never changed. It must hold counts, except that unweighted
        cosine, l1 and l2 accept negative values too.
    measure : {"cosine", "l1", "l2", "kl", "js", "js-prior", "skew", "lin", "dmm"}
        The similarity or distance between two rows.
    top : int or None
        The maximum number of neighbours of a row, or None for no limit. Ties go to the first row.
    n_jobs : int or None
        The number of threads, or -1 for one per CPU. It never changes the result.
    weighting : {"counts", "tfidf", "log-tfidf", "ppmi"} or None
        The weighting of the counts. None takes X as it is, except for lin and dmm, which are
        defined on ppmi.
    normalise : bool or None
        Whether l1 and l2 compare rows of length 1. With None, they do so under tf-idf.
    threshold : float or None
        The minimum similarity of a neighbour. `top` applies too.
    symmetrise : {"none", "union", "intersection"}
        "union" keeps a pair if either row lists the other, and "intersection" only if both do.
    scale : float or "auto"
        A distance d becomes exp(-d / scale). "auto" is the mean distance to the 10 nearest rows.
    alpha : float
        The weight in the skew divergence, KL(p || (1 - alpha) q + alpha p).
    smoothing : float
        The pseudocount that kl adds to each count of its second row.
    """
    settings = {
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
    options = GraphOptions.parse(settings)
    kind: Kind = "vectors" if options.takes_vectors else "counts"
    spec = options.graph(kind)
    matrix, position = arrange(check_matrix(X, "X", kind=kind), kind)
    graph = build_graph(matrix, spec, n_jobs)
    if threshold and top and np.diff(graph.indptr).max() >= top:
        message = f"Some rows were cut at top={top}. Give top=None to use the threshold alone."
        warnings.warn(message, stacklevel=2)
    if advice := underflow_advice(graph, spec):
        warnings.warn(advice, stacklevel=2)
    return in_input_order(graph, position)
