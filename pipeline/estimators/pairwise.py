"""`narrows.PairwiseClustering`, the estimator that clusters by pairwise similarities."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from narrows.errors import InputError
from narrows.estimators.base import RestartedClusterer
from narrows.kernels.arrays import Labels
from narrows.matrix.blocked import in_memory
from narrows.matrix.kinds import GRAPH, MAIN, InputKind
from narrows.methods.pairwise import pairwise
from narrows.model.dataset import arrange
from narrows.model.graph import default_weighting
from narrows.model.result import to_input_order
from narrows.model.sweep import RECOMBINE
from narrows.neighbours.in_process import build_graph

GIVEN: dict[str, InputKind] = {
    "precomputed": "similarities",
    "precomputed_distance": "distances",
    "precomputed_confusion": "confusion",
}


@dataclass(eq=False, repr=False)
class PairwiseClustering(RestartedClusterer):
    """Clustering that maximises the similarity within clusters, by annealing.

    Parameters
    ----------
    n_clusters : int
        The number of clusters.
    random_state : int, RandomState or None
        With an int, the restarts are those of `narrows run -m pairwise --seed` on the same matrix.
    n_jobs : int or None
        The number of threads for the graph and the restarts, or -1 for one per CPU. It never
        changes the result.
    n_init : int
        The number of restarts.
    measure : str
        A measure of `narrows.similarity`. With "precomputed", "precomputed_distance" or
        "precomputed_confusion", X is a square matrix of similarities, distances or confusions.
    weighting, normalise, top, threshold, symmetrise, scale, alpha, smoothing
        These say how similarities are computed, as in `narrows.similarity`. By default, the cosines
        of all pairs of log-tf-idf rows are used, without building a matrix of them. For rows that
        are not counts, give `weighting=None`, which takes them as they are. `scale` also applies
        to precomputed distances.
    cost : {"auto", "sqrt", "normalised", "compact"}
        The objective of one cluster. "auto" is sqrt, or compact if values are negative or missing.
    absent : {"zero", "missing"}
        Whether a pair that a precomputed matrix does not store is dissimilar or unmeasured.
    discount_hubs : bool or None
        Whether each edge of a graph is divided by its two rows' degrees. With None, that is done
        under the sqrt cost if `absent` is "zero".
    search : {"auto", "gibbs", "metropolis", "mean-field", "spectral", "greedy"}
        The search that precedes the final greedy passes. "auto" is spectral on a graph, and gibbs
        without a graph or with negative or missing values.
    cooling : float
        The factor by which the temperature is multiplied after each pass.
    recombine : int
        The number of best restarts that are crossed with each other.
    verbose : bool
        Whether to print each restart's objective.

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
        Each row's cluster, numbered from the largest down. A row that is similar to none gets -1.
    score_ : float
        The objective, summed over the clusters. Higher is better.
    n_iter_ : int
        The number of passes that led to `labels_`.
    """

    _method = pairwise.METHOD

    n_init: int = 4
    _: KW_ONLY
    measure: str = "cosine"
    weighting: str | None = "auto"
    normalise: bool | None = None
    top: int | None = None
    threshold: float | None = None
    symmetrise: str = "union"
    scale: float | str = "auto"
    alpha: float = 0.01
    smoothing: float = 0.01
    cost: str = "auto"
    absent: str = "zero"
    discount_hubs: bool | None = None
    search: str = "auto"
    cooling: float = 0.96
    recombine: int = RECOMBINE
    verbose: bool = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.measure in GIVEN
        is_unweighted = self.weighting in (None, "counts")
        tags.input_tags.positive_only = self.measure != "precomputed" and not is_unweighted
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of X, which is never changed. `y` is ignored."""
        kind = GIVEN.get(self.measure)
        replaced = {"measure": "cosine"} if kind else {}
        if self.weighting is None:
            replaced["weighting"] = "auto" if kind else default_weighting(self.measure)
        params = self._method_params(**replaced)
        scale = params.scale
        if kind == "distances":
            params = params.model_copy(update={"scale": "auto"})
        kind = kind or ("vectors" if params.takes_vectors else "counts")
        try:
            values = self._check_matrix(X, reset=True, kind=kind)
        except InputError as error:
            advice = " For values that are not counts, give weighting=None."
            raise InputError(f"{error}{advice if kind == 'counts' else ''}") from None
        matrix, position = arrange(values, kind, scale)
        matrices = {MAIN: matrix}
        if spec := self._method.inputs.graph(params, matrix.kind):
            matrices[GRAPH] = in_memory(build_graph(matrix, spec, self.n_jobs), "similarities")
        result = self._search(matrices, params, self.recombine)
        self.labels_: Labels = to_input_order(result.labels, position)
        self.score_, self.n_iter_ = result.objective, result.metrics["passes"]
        return self
