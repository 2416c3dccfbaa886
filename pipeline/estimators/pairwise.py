"""`narrows.PairwiseClustering`."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from narrows.errors import InputError
from narrows.estimators.base import RestartedClusterer
from narrows.kernels.arrays import Labels
from narrows.matrix.blocked import in_memory, to_input_order
from narrows.matrix.kinds import GRAPH, MAIN, InputKind
from narrows.methods.pairwise import pairwise
from narrows.model.dataset import arrange
from narrows.model.graph import default_weighting
from narrows.model.sweep import RECOMBINE
from narrows.neighbours.in_process import build_graph

GIVEN: dict[str, InputKind] = {
    "precomputed": "similarities",
    "precomputed_distance": "distances",
    "precomputed_confusion": "confusion",
}


@dataclass(eq=False, repr=False)
class PairwiseClustering(RestartedClusterer):
    """Clusters of high similarity within, found by annealing.

    Parameters
    ----------
    n_clusters : int
    random_state : int, RandomState or None
        With an int, the restarts are those of `narrows run -m pairwise --seed` on the same matrix.
    n_jobs : int or None
        Threads for the graph and the restarts; -1 is one per CPU. It never changes the result.
    n_init : int
        Restarts. The best is kept.
    measure : str
        A measure of `narrows.similarity`. With "precomputed", X is a square matrix of
        similarities; "precomputed_distance" and "precomputed_confusion" are the other two kinds.
    weighting, normalise, top, threshold, symmetrise, scale, alpha, smoothing
        How similarities are computed. By default, all cosines of log-tf-idf rows count, and no
        matrix of them is built. For rows that are not counts, give `weighting=None`, which
        takes them as they are. `scale` also applies to precomputed distances.
    cost : {"auto", "sqrt", "normalised", "compact"}
        "auto" is sqrt, or compact if values are negative or missing.
    absent : {"zero", "missing"}
        What a pair with no entry in a precomputed matrix is: not similar, or not measured.
    discount_hubs : bool or None
        Divide a graph's edge by its two rows' degrees. None does so under sqrt.
    search : {"auto", "gibbs", "metropolis", "mean-field", "spectral", "greedy"}
        "auto" is spectral on a graph, and gibbs with none or with negative or missing values.
    cooling : float
        The factor of the temperature from one pass to the next.
    recombine : int
        How many of the best restarts are crossed with each other.
    verbose : bool
        Print each restart's objective.

    Attributes
    ----------
    labels_ : (n_samples,) array
        Clusters are numbered from the largest down. A row that is similar to none gets -1.
    score_ : float
        The clusters' total worth. Higher is better.
    n_iter_ : int
        Passes made on the way to `labels_`.
    """

    _method = pairwise.METHOD

    n_clusters: int = 8
    random_state: Any = None
    n_jobs: int | None = -1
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
            advice = " For values that are no counts, give weighting=None." * (kind == "counts")
            raise InputError(f"{error}{advice}") from None
        matrix, position = arrange(values, kind, scale)
        matrices = {MAIN: matrix}
        if spec := self._method.inputs.graph(params, matrix.kind):
            matrices[GRAPH] = in_memory(build_graph(matrix, spec, self.n_jobs), "similarities")
        result = self._search(matrices, params, self.recombine)
        self.labels_: Labels = to_input_order(result.labels, position)
        self.score_, self.n_iter_ = result.objective, result.metrics["passes"]
        return self
