"""`narrows.InformationBottleneck`, the estimator of the soft information bottleneck."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from narrows.estimators.base import RestartedClusterer
from narrows.kernels.arrays import Float32Array, Labels
from narrows.matrix.kinds import MAIN
from narrows.methods.annealed import ib
from narrows.methods.shared.soft_clusters import Profiles, place
from narrows.model.dataset import arrange
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Partition, to_input_order


@dataclass(eq=False, repr=False)
class InformationBottleneck(RestartedClusterer):
    """Soft information bottleneck clustering of the rows of a count matrix, by annealing.

    In the formulas, X stands for the rows, Y for the columns and T for the clusters.

    Parameters
    ----------
    n_clusters : int
        The maximum number of clusters. At a low fixed `beta` there are fewer.
    random_state : int, RandomState or None
        With an int, the restarts are those of `narrows run -m ib --seed` on the same matrix.
    n_jobs : int or None
        The number of threads for the restarts, or -1 for one per CPU. It never changes the result.
    n_init : int
        The number of restarts, of which the best is kept.
    beta : float or None
        The inverse temperature at which annealing ends. With None, annealing continues until the
        clusters are nearly hard.
    schedule : {"auto", "coarse", "fine"}
        "coarse" makes the most informative split next. "fine" splits each cluster as it becomes
        unstable, which traces the information curve. "auto" is "fine" for a small dense table.
    uniform_prior : bool
        Whether every row has the same weight. If false, a row's weight is its total count.
    max_iter : int
        The maximum number of steps at a fixed beta.
    tol : float
        The steps at a fixed beta stop when one moves no more than this share of the mass.
    verbose : bool
        Whether to print each restart's objective.

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
        Each row's most probable cluster, numbered from the largest down. An empty row gets -1.
    memberships_ : array of shape (n_samples, clusters)
        The probabilities p(t|x) at `beta_`. An empty row gets zeros.
    cluster_centers_ : array of shape (clusters, n_features)
        Each cluster's distribution over the columns, p(y|t).
    score_ : float
        The objective in bits: I(T;Y) - I(T;X)/beta or, without a fixed beta, I(T;Y) of `labels_`.
    beta_, itx_, ity_ : float
        The last beta, and I(T;X) and I(T;Y) of `memberships_` in bits.
    curve_ : DataFrame
        The information curve: `beta`, `clusters`, `itx` and `ity` at each level of the annealing.
    splits_ : DataFrame
        The tree of splits, as `narrows export --what splits` writes it.
    n_iter_ : int
        The number of steps that the best restart made.
    """

    _method = ib.METHOD

    n_init: int = 4
    _: KW_ONLY
    beta: float | None = None
    schedule: str = "auto"
    uniform_prior: bool = True
    max_iter: int = 500
    tol: float = 1e-6
    verbose: bool = False

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of X, which is never changed. `y` is ignored."""
        params = self._method_params()
        matrix, position = arrange(self._check_matrix(X, reset=True), "counts")
        result = self._search({MAIN: matrix}, params, crossed=None)
        problem = Problem({MAIN: matrix}, params, k=0, seed=0)
        fitted = ib.fitted_clusters(problem, result, use_shares=True)
        self._profiles = Profiles.of(fitted)
        self.labels_: Labels = to_input_order(result.labels, position)
        memberships = result.partitions[ROWS].memberships
        self.memberships_: Float32Array = to_input_order(memberships, position)
        table = fitted.table[:, : fitted.k].T
        self.cluster_centers_ = table / np.maximum(table.sum(axis=1, keepdims=True), 1e-300)
        self.score_, self.n_iter_ = result.objective, result.metrics["passes"]
        self.beta_, self.itx_, self.ity_ = (result.metrics[name] for name in ("beta", "itx", "ity"))
        self.curve_ = pd.DataFrame(result.tables["curve"])
        self.splits_ = pd.DataFrame(result.tables["splits"]).convert_dtypes()
        return self

    def predict(self, X: Any) -> Labels:
        """Return the most probable cluster of each row, or -1 for an empty row."""
        return self._place(X).labels

    def predict_proba(self, X: Any) -> Float32Array:
        """Return p(t|x) for each row, with every cluster smoothed by a tenth of an average row."""
        memberships = self._place(X).memberships
        assert memberships is not None
        return memberships

    def _place(self, X: Any) -> Partition:
        new = self._new_rows(X)
        return place(self._profiles, self.beta_, new, use_shares=True)
