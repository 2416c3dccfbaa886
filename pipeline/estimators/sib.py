"""`narrows.SIB`, the estimator of the sequential information bottleneck."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from narrows.errors import InputError
from narrows.estimators.base import RestartedClusterer
from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.criterion import Criterion
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import bits, joint_of
from narrows.matrix.kinds import MAIN
from narrows.methods.sequential import sib
from narrows.methods.sequential.aib import row_information
from narrows.methods.sequential.tree import method as tree
from narrows.methods.sequential.tree.refinement import ANNEALING
from narrows.methods.shared.hard_clusters import cheapest, merge_costs
from narrows.model.dataset import arrange
from narrows.model.dendrogram import Dendrogram
from narrows.model.method import Method
from narrows.model.result import Partition, to_input_order
from narrows.model.sweep import RECOMBINE


@dataclass(eq=False, repr=False)
class SIB(ClassNamePrefixFeaturesOutMixin, TransformerMixin, RestartedClusterer):  # type: ignore[misc]
    """Sequential information bottleneck clustering of the rows of a count matrix.

    In the formulas, X stands for the rows, Y for the columns and T for the clusters.

    Parameters
    ----------
    n_clusters : int
        The number of clusters.
    random_state : int, RandomState or None
        With an int, the restarts are those of `narrows run --seed` on the same matrix.
    n_jobs : int or None
        The number of threads for the restarts, or -1 for one per CPU. It never changes the result.
    n_init : int
        The number of restarts.
    max_iter : int
        The maximum number of greedy passes over the rows in one restart.
    tol : float
        A restart stops when a pass moves at most this share of the rows.
    verbose : bool
        Whether to print each restart's objective.
    inv_beta : float
        The weight of the clusters' entropy in the objective, I(T;Y) - inv_beta H(T).
    uniform_prior : bool
        Whether every row has the same weight. If false, a row's weight is its total count.
    optimizer_type, fast_log
        These are ignored. They are accepted so that programs written for `sib-clustering` run.
    search : {"anneal", "greedy", "tree"}
        "anneal" fits extra clusters with random moves and then merges them. "greedy" is the
        classical algorithm. "tree" is the method of that name, which is far faster for hundreds of
        clusters and nests them; see `cut`. It keeps the best restart, ignores `max_iter`, `tol`,
        `exact` and `recombine`, and with an `inv_beta` of 0 searches under its own prior on sizes.
    exact : bool
        Whether to score every cluster exactly, rather than only the best few of a fast screen.
    recombine : int or None
        The number of best restarts that are crossed, before the winner is polished until no move
        improves it. None means 8 under "anneal", and under "greedy" keeps the best restart as is.

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
        Each row's cluster, numbered from the largest down. An empty row gets -1.
    cluster_centers_ : array of shape (n_clusters, n_features)
        Each cluster's distribution over the columns, p(y|t).
    score_, inertia_ : float
        The objective of `labels_` in bits, and its negative.
    n_iter_ : int
        The number of passes that led to `labels_`.
    costs_ : array of shape (n_samples, n_clusters)
        The result of `transform` for the fitted rows, computed on first use.
    ixy, hx, hy : float
        The mutual information I(X;Y) and the entropies H(X) and H(Y), in bits.
    """

    _method = sib.METHOD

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
        if is_tree := self.search == "tree":
            own = tree.METHOD.params.parse({}).model_dump(exclude={"uniform_prior"})
            params = self._method_params(**own | {"inv_beta": self.inv_beta or None})
        elif self.search in sib.Params.choices("search"):
            params = self._method_params()
        else:
            raise InputError(f"search = {self.search!r}: it must be 'anneal', 'greedy' or 'tree'.")
        matrix, position = arrange(self._check_matrix(X, reset=True), "counts")
        crossed = self.recombine
        if crossed is None and self.search == "anneal":
            crossed = RECOMBINE
        result = self._search({MAIN: matrix}, params, None if is_tree else crossed)
        self._tree = Dendrogram.among(result.arrays) if is_tree else None
        self._criterion, self._position = Criterion(float(self.inv_beta or 0)), position
        self._joint = joint_of(matrix, params.uniform_prior)
        self._table = self._joint.table(result.labels, int(self.n_clusters))
        self._costs: list[Floats] = []
        self._n_features_out = len(self._table)
        self.labels_: Labels = to_input_order(result.labels, position)
        self.cluster_centers_ = self._table / self._table.sum(axis=1, keepdims=True)
        self.score_ = result.metrics["ity"] - self._criterion.inv_beta * result.metrics["ht"]
        self.inertia_ = -self.score_
        self.n_iter_ = sum(map(len, ANNEALING)) if is_tree else result.metrics["passes"]
        return self

    def _chosen_method(self) -> Method[Any]:
        return tree.METHOD if self.search == "tree" else self._method

    def cut(self, k: int) -> Labels:
        """Return each row's cluster when the fitted tree is cut into k. The cuts at all k nest."""
        check_is_fitted(self)
        if self._tree is None:
            raise InputError("Only a tree can be cut. Fit with search='tree'.")
        if k not in range(1, self._tree.leaves + 1):
            raise InputError(f"k = {k!r}: give a whole number from 1 to {self._tree.leaves}.")
        labels = Partition(self._tree.cut(int(k))).canonical().labels
        return np.asarray(to_input_order(labels, self._position))

    def fit_predict(self, X: Any, y: Any = None, sample_weight: None = None) -> Labels:
        """Fit, and return `labels_`. `y` and `sample_weight` are ignored."""
        return self.fit(X).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: None = None) -> Floats:
        """Fit, and return `costs_`. `y` and `sample_weight` are ignored."""
        return self.fit(X).costs_.copy()

    def transform(self, X: Any) -> Floats:
        """Return the bits of objective lost by merging each row into each cluster.

        The result has shape (n_samples, n_clusters).
        """
        return self._merge_costs(self._new_rows(X))

    def predict(self, X: Any) -> Labels:
        """Return the cluster with the lowest merge cost for each row, or -1 for an empty row."""
        matrix = self._new_rows(X)
        return cheapest(matrix, self._merge_costs(matrix))

    def score(self, X: Any, y: Any = None) -> float:
        """Return minus the sum of each row's lowest merge cost, in bits. Higher is better."""
        return -float(self._merge_costs(self._new_rows(X)).min(axis=1).sum())

    def is_fitted(self) -> bool:
        return hasattr(self, "labels_")

    @property
    def costs_(self) -> Floats:
        """Return the merge costs of the fitted rows, with shape (n_samples, n_clusters).

        They are computed on first use, since they take as long as a restart and n x k memory, and
        most callers never read them.
        """
        check_is_fitted(self)
        if not self._costs:
            costs = self._merge_costs(self._joint.matrix)
            self._costs.append(to_input_order(costs, self._position))
        return self._costs[0]

    @property
    def hx(self) -> float:
        """Return the entropy of the rows, H(X), in bits."""
        check_is_fitted(self)
        return bits(self._joint.mass)

    @property
    def hy(self) -> float:
        """Return the entropy of the columns, H(Y), in bits."""
        check_is_fitted(self)
        return bits(self._table.sum(axis=0))

    @property
    def ixy(self) -> float:
        """Return the mutual information between rows and columns, I(X;Y), in bits."""
        check_is_fitted(self)
        return row_information(self._joint)

    def _merge_costs(self, matrix: Matrix) -> Floats:
        return merge_costs(matrix, self._table, self._joint.prior, self._criterion)
