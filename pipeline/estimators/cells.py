"""`narrows.DiscriminativeClustering` and `narrows.AssociativeClustering`."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted, column_or_1d

from narrows.errors import InputError
from narrows.estimators.base import RestartedClusterer
from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.blocked import Matrix, in_memory, to_input_order
from narrows.matrix.classes import class_matrix, coded
from narrows.matrix.joint import information
from narrows.matrix.kinds import LABEL, MAIN, SECOND
from narrows.matrix.validation import as_matrix, check_matrix
from narrows.methods.voronoi import associative, discriminative
from narrows.methods.voronoi.dependence import table_of
from narrows.model.dataset import arrange


class _Cells(RestartedClusterer):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = False
        tags.target_tags.required = True
        return tags

    def _require(self, y: Any) -> None:
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )

    def _fit(self, matrices: dict[str, Matrix], position: Ints, params: Any) -> None:
        self._result = self._search(matrices, params, None)
        metrics = self._result.metrics
        self.labels_: Labels = to_input_order(self._result.labels, position)
        self.cluster_centers_ = self._centres("")
        self.score_, self.information_ = self._result.objective, metrics["bits"]
        self.sigma_, self.validation_information_ = metrics["sigma"], metrics["validation_bits"]
        self.n_iter_ = metrics["steps"]

    def _centres(self, side: str) -> Floats:
        centres, (mean, scale) = (self._result.arrays[side + name] for name in ("centres", "frame"))
        return np.asarray(mean + centres / np.where(scale > 0, scale, np.inf))

    def _cells(self, X: Any) -> Labels:
        check_is_fitted(self)
        new = in_memory(self._check_matrix(X, reset=False, kind="vectors"), "vectors")
        return associative.cells_of(self._result, new)


def _names(y: Any) -> Any:
    """Labels as text, which is empty where one is missing."""
    import pandas as pd

    y = column_or_1d(np.asarray(y, dtype=object), warn=True)
    return np.where(pd.isna(y), "", y.astype(str))


@dataclass(eq=False, repr=False)
class DiscriminativeClustering(_Cells):
    """Voronoi cells of X that are informative about the labels y. Prediction needs X alone.

    Parameters
    ----------
    n_clusters : int
    random_state : int, RandomState or None
        With an int, the restarts are those of `narrows run -m discriminative --seed`.
    n_jobs : int or None
        Threads for the restarts; -1 is one per CPU.
    n_init : int
        Restarts. The best is kept.
    objective : {"bayes", "information"}
        The Bayes factor by conjugate gradients, or mutual information by the on-line rule.
    sigma : float or None
        The cells' softness while fitting, in distances between neighbouring centres. By default
        it is chosen on held-out rows.
    prior, margin_prior, balance, standardise, max_iter, epochs
        As `narrows methods` describes them.
    verbose : bool
        Print each restart's objective.

    Attributes
    ----------
    labels_ : (n_samples,) array
        Cells are numbered from the largest down. One that ends empty is dropped.
    cluster_centers_ : (cells, n_features) array
        They define borders between standardised rows, and may lie far outside the data.
    score_, information_, validation_information_ : float
        The objective, I(cell; label) of the fitted rows, and the gain on held-out ones, in bits.
    sigma_ : float
    """

    _method = discriminative.METHOD

    n_clusters: int = 8
    random_state: Any = None
    n_jobs: int | None = -1
    n_init: int = 10
    _: KW_ONLY
    objective: str = "bayes"
    sigma: float | None = None
    prior: float = 1.0
    margin_prior: float = 1.0
    balance: float = 1.2
    standardise: bool = True
    max_iter: int = 100
    epochs: int = 50
    verbose: bool = False

    def fit(self, X: Any, y: Any) -> Self:
        """A row whose label is None, NaN or empty gets a cell, but has no say in them."""
        self._require(y)
        params = self._method_params()
        matrix, position = arrange(self._check_matrix(X, reset=True, kind="vectors"), "vectors")
        check_consistent_length(position, names := _names(y))
        self._fit({MAIN: matrix, LABEL: class_matrix(coded(names[position])[0])}, position, params)
        return self

    def fit_predict(self, X: Any, y: Any) -> Labels:
        return self.fit(X, y).labels_

    def predict(self, X: Any) -> Labels:
        return self._cells(X)

    def score(self, X: Any, y: Any) -> float:
        """The mutual information in bits between these rows' cells and their labels."""
        check_consistent_length(cells := self._cells(X), names := _names(y))
        return information(table_of(cells, coded(names)[0]))


@dataclass(eq=False, repr=False)
class AssociativeClustering(_Cells):
    """Voronoi cells of two paired views, X and Y, that depend most on each other.

    Parameters
    ----------
    n_clusters, random_state, n_jobs, n_init, sigma, prior, margin_prior, balance, standardise,
    max_iter, verbose
        As for `DiscriminativeClustering`.
    n_clusters_y : int or None
        The cells of Y; by default as many as of X.

    Attributes
    ----------
    labels_, cluster_centers_, score_, information_, validation_information_, sigma_
        As for `DiscriminativeClustering`.
    labels_y_, cluster_centers_y_
        The same for Y.
    """

    _method = associative.METHOD

    n_clusters: int = 8
    random_state: Any = None
    n_jobs: int | None = -1
    n_init: int = 10
    _: KW_ONLY
    n_clusters_y: int | None = None
    sigma: float | None = None
    prior: float = 1.0
    margin_prior: float = 1.0
    balance: float = 1.2
    standardise: bool = True
    max_iter: int = 100
    verbose: bool = False

    def _second(self, Y: Any, rows: int) -> Any:
        self._require(Y)
        values = check_array(
            as_matrix(Y), accept_sparse=True, ensure_2d=False, ensure_all_finite=False
        )
        matrix = check_matrix(values.reshape(values.shape[0], -1), "Y", kind="vectors")
        if matrix.shape[0] != rows:
            raise InputError(
                f"X has {rows:,} rows and Y {matrix.shape[0]:,}. Give both the same rows."
            )
        return matrix

    def fit(self, X: Any, Y: Any) -> Self:
        params = self._method_params(k_columns=self.n_clusters_y)
        matrix, position = arrange(self._check_matrix(X, reset=True, kind="vectors"), "vectors")
        second = arrange(self._second(Y, len(position)), "vectors")[0]
        self._fit({MAIN: matrix, SECOND: second}, position, params)
        self.labels_y_: Labels = to_input_order(
            self._result.partitions[associative.OTHER].labels, position
        )
        self.cluster_centers_y_ = self._centres("second_")
        return self

    def fit_predict(self, X: Any, Y: Any) -> tuple[Labels, Labels]:
        return self.fit(X, Y).labels_, self.labels_y_

    def predict(self, X: Any, Y: Any = None) -> Any:
        """The cells of X and those of Y or, without Y, those of X alone."""
        cells = self._cells(X)
        if Y is None:
            return cells
        second = self._second(Y, len(cells))
        if second.shape[1] != (width := self.cluster_centers_y_.shape[1]):
            raise InputError(
                f"Y has {second.shape[1]:,} columns, but the fitted one had {width:,}."
            )
        return cells, associative.cells_of(self._result, in_memory(second, "vectors"), SECOND)

    def score(self, X: Any, y: Any) -> float:  # scikit-learn passes it by that name.
        """The mutual information in bits between these rows' cells in X and in the view y."""
        self._require(y)
        return information(table_of(*self.predict(X, y)))
