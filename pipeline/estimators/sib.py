"""`narrows.SIB`."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from scipy.special import entr
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from narrows.estimators.base import RestartedClusterer
from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.criterion import Criterion
from narrows.matrix.blocked import Matrix, to_input_order
from narrows.matrix.joint import bits, joint_of
from narrows.matrix.kinds import MAIN
from narrows.methods.sequential import sib
from narrows.methods.shared.hard_clusters import cheapest, merge_costs
from narrows.model.dataset import arrange
from narrows.model.sweep import RECOMBINE


@dataclass(eq=False, repr=False)
class SIB(ClassNamePrefixFeaturesOutMixin, TransformerMixin, RestartedClusterer):  # type: ignore[misc]
    """Sequential information bottleneck clustering of the rows of a count matrix.

    Parameters
    ----------
    n_clusters : int
    random_state : int, RandomState or None
        With an int, the restarts are those of `narrows run --seed` on the same matrix.
    n_jobs : int or None
        Threads for the restarts; -1 is one per CPU. It never changes the result.
    n_init : int
        Restarts.
    max_iter : int
        The most greedy passes of a restart over the rows.
    tol : float
        Stop when a pass moves at most this share of the rows.
    verbose : bool
        Print each restart's objective.
    inv_beta : float
        The objective is I(T;Y) - inv_beta H(T).
    uniform_prior : bool
        Every row weighs the same. If false, a row weighs its total count.
    optimizer_type, fast_log
        Accepted for programs written for `sib-clustering`, and ignored.
    search : {"anneal", "greedy"}
        "anneal" fits extra clusters with random moves and merges them. "greedy" is the classical
        algorithm.
    exact : bool
        Score every cluster exactly, not only the best few of a fast screen.
    recombine : int or None
        How many of the best restarts are crossed, before the winner is polished until no move
        gains. None is 8 under "anneal", and under "greedy" keeps the best restart as it is.

    Attributes
    ----------
    labels_ : (n_samples,) array
        Clusters are numbered from the largest down. An empty row gets -1.
    cluster_centers_ : (n_clusters, n_features) array
        p(y|t).
    score_, inertia_ : float
        The objective of `labels_` in bits, and its negative.
    n_iter_ : int
        Passes made on the way to `labels_`.
    costs_ : (n_samples, n_clusters) array
        `transform` of the fitted rows, computed when asked for.
    ixy, hx, hy : float
        I(X;Y), H(X) and H(Y) in bits.
    """

    _method = sib.METHOD

    n_clusters: int = 8
    random_state: Any = None
    n_jobs: int | None = -1
    n_init: int = 10
    max_iter: int = 15
    tol: float = 0.02
    verbose: bool = False
    inv_beta: float = 0
    uniform_prior: bool = True
    optimizer_type: str = "C"
    fast_log: bool = False
    _: KW_ONLY
    search: str = "anneal"
    exact: bool = False
    recombine: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of X, which is never changed. `y` is ignored."""
        params = self._method_params()
        matrix, position = arrange(self._check_matrix(X, reset=True), "counts")
        crossed = self.recombine
        if crossed is None and params.search != "greedy":
            crossed = RECOMBINE
        result = self._search({MAIN: matrix}, params, crossed)
        self._params, self._position = params, position
        self._joint = joint_of(matrix, params.uniform_prior)
        self._table = self._joint.table(result.labels, int(self.n_clusters))
        self._costs: list[Floats] = []
        self._n_features_out = len(self._table)
        self.labels_: Labels = to_input_order(result.labels, position)
        self.cluster_centers_ = self._table / self._table.sum(axis=1, keepdims=True)
        self.score_ = result.objective
        self.inertia_ = -result.objective
        self.n_iter_ = result.metrics["passes"]
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: None = None) -> Labels:
        """Fit, and return `labels_`. `y` and `sample_weight` are ignored."""
        return self.fit(X).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: None = None) -> Floats:
        """Fit, and return `costs_`. `y` and `sample_weight` are ignored."""
        return self.fit(X).costs_.copy()

    def transform(self, X: Any) -> Floats:
        """The bits of objective lost by merging each row into each cluster."""
        return self._merge_costs(self._new_rows(X))

    def predict(self, X: Any) -> Labels:
        """The cheapest cluster for each row, or -1 for an empty row."""
        matrix = self._new_rows(X)
        return cheapest(matrix, self._merge_costs(matrix))

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the total cost of the rows in their cheapest clusters: higher is better."""
        return -float(self._merge_costs(self._new_rows(X)).min(axis=1).sum())

    def is_fitted(self) -> bool:
        return hasattr(self, "labels_")

    @property
    def costs_(self) -> Floats:
        # It takes as long as a restart and n x k memory, and most callers never read it.
        check_is_fitted(self)
        if not self._costs:
            costs = self._merge_costs(self._joint.matrix)
            self._costs.append(to_input_order(costs, self._position))
        return self._costs[0]

    @property
    def hx(self) -> float:
        check_is_fitted(self)
        return bits(self._joint.mass)

    @property
    def hy(self) -> float:
        check_is_fitted(self)
        return bits(self._table.sum(axis=0))

    @property
    def ixy(self) -> float:
        check_is_fitted(self)
        joint = self._joint
        scale = joint.scale / joint.mass.sum()
        nats = sum(
            entr(block.data * np.repeat(scale[rows], np.diff(block.indptr))).sum()
            for rows, block in joint.matrix.blocks()
        )
        return self.hx + self.hy - float(nats / np.log(2))

    def _merge_costs(self, matrix: Matrix) -> Floats:
        return merge_costs(matrix, self._table, self._joint.prior, Criterion(self._params.inv_beta))
