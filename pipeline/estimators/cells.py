"""The Voronoi estimators, `DiscriminativeClustering` and `AssociativeClustering`."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.validation import column_or_1d

from narrows.errors import InputError
from narrows.estimators.base import RestartedClusterer
from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.blocked import Matrix, in_memory
from narrows.matrix.classes import class_matrix, encode_classes
from narrows.matrix.joint import information
from narrows.matrix.kinds import LABEL, MAIN, SECOND
from narrows.matrix.validation import as_matrix, check_matrix
from narrows.methods.voronoi import associative, discriminative
from narrows.methods.voronoi.cells import cells_of
from narrows.methods.voronoi.dependence import dense_contingency
from narrows.model.dataset import arrange
from narrows.model.result import to_input_order


@dataclass(eq=False, repr=False)
class _Cells(RestartedClusterer):
    """The base of the estimators that fit Voronoi cells to vectors, guided by a second input."""

    _: KW_ONLY
    sigma: float | None = None
    prior: float = 1.0
    margin_prior: float = 1.0
    balance: float = 1.2
    standardise: bool = True
    max_iter: int = 100
    verbose: bool = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = False
        tags.target_tags.required = True
        return tags

    def _require(self, y: Any) -> None:
        if y is None:
            name = type(self).__name__
            raise InputError(f"{name} requires y to be passed, but the target y is None.")

    def _fit(self, matrices: dict[str, Matrix], position: Ints, params: Any) -> None:
        self._result = self._search(matrices, params, None)
        metrics = self._result.metrics
        self.labels_: Labels = to_input_order(self._result.labels, position)
        self.cluster_centers_ = self._centres("")
        self.score_, self.information_ = self._result.objective, metrics["bits"]
        self.sigma_, self.validation_information_ = metrics["sigma"], metrics["validation_bits"]
        self.n_iter_ = metrics["steps"]

    def _centres(self, side: str) -> Floats:
        """Return the centres in the input's units. `side` is the prefix of a view's arrays."""
        centres, (mean, scale) = (self._result.arrays[side + name] for name in ("centres", "frame"))
        return np.asarray(mean + centres / np.where(scale > 0, scale, np.inf))

    def _cells(self, X: Any) -> Labels:
        new = self._new_rows(X, "vectors")
        return cells_of(self._result, new)


def _label_names(y: Any) -> Any:
    """Return the labels as strings, with an empty string for each missing label."""
    import pandas as pd

    y = column_or_1d(np.asarray(y, dtype=object), warn=True)
    return np.where(pd.isna(y), "", y.astype(str))


@dataclass(eq=False, repr=False)
class DiscriminativeClustering(_Cells):
    """Voronoi cells of X that are informative about the labels y. Prediction needs X alone.

    Parameters
    ----------
    n_clusters : int
        The number of cells.
    random_state : int, RandomState or None
        With an int, the restarts are those of `narrows run -m discriminative --seed`.
    n_jobs : int or None
        The number of threads for the restarts, or -1 for one per CPU.
    n_init : int
        The number of restarts, of which the best is kept.
    objective : {"bayes", "information"}
        "bayes" maximises the Bayes factor by conjugate gradients. "information" maximises the
        mutual information by an on-line rule.
    sigma : float or None
        The softness of the cells during the fit, in units of the distance between neighbouring
        centres. With None, it is chosen on held-out rows.
    prior, margin_prior : float
        The Bayes factor's prior counts in each element and each margin of the contingency table.
    balance : float
        The weight of the cells' totals. 1 gives the Bayes factor, and more evens out their sizes.
    standardise : bool
        Whether each column is divided by its standard deviation.
    max_iter : int
        The maximum number of conjugate gradient steps.
    epochs : int
        The number of passes of the on-line rule.
    verbose : bool
        Whether to print each restart's objective.

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
        Each row's cell, numbered from the largest down. A cell that ends up empty is dropped.
    cluster_centers_ : array of shape (cells, n_features)
        The centres. They define the borders between standardised rows, and may lie far outside
        the data.
    score_, information_, validation_information_ : float
        The objective, I(cell; label) of the fitted rows, and the gain on held-out rows, in bits.
    sigma_ : float
        The softness that was used.
    n_iter_ : int
        The number of steps that the best restart made.
    """

    _method = discriminative.METHOD

    _: KW_ONLY
    objective: str = "bayes"
    epochs: int = 50

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the cells to X and its labels y.

        A row whose label is None, NaN or empty is assigned to a cell, but does not shape the cells.
        """
        self._require(y)
        params = self._method_params()
        matrix, position = arrange(self._check_matrix(X, reset=True, kind="vectors"), "vectors")
        names = _label_names(y)
        check_consistent_length(position, names)
        classes = encode_classes(names[position])[0]
        self._fit({MAIN: matrix, LABEL: class_matrix(classes)}, position, params)
        return self

    def fit_predict(self, X: Any, y: Any) -> Labels:
        """Fit, and return `labels_`."""
        return self.fit(X, y).labels_

    def predict(self, X: Any) -> Labels:
        """Return the cell of each row."""
        return self._cells(X)

    def score(self, X: Any, y: Any) -> float:
        """Return the mutual information in bits between these rows' cells and their labels."""
        cells, names = self._cells(X), _label_names(y)
        check_consistent_length(cells, names)
        return information(dense_contingency(cells, encode_classes(names)[0]))


@dataclass(eq=False, repr=False)
class AssociativeClustering(_Cells):
    """Voronoi cells of two paired views, X and Y, that are as dependent on each other as possible.

    Parameters
    ----------
    n_clusters : int
        The number of cells of X.
    n_clusters_y : int or None
        The number of cells of Y. With None, it is `n_clusters`.
    random_state, n_jobs, n_init, verbose
        These control the restarts, as in `DiscriminativeClustering`.
    sigma, prior, margin_prior, balance, standardise, max_iter
        These control the fit, as in `DiscriminativeClustering`.

    Attributes
    ----------
    labels_, labels_y_ : arrays of shape (n_samples,)
        Each row's cell in X and in Y, numbered from the largest down.
    cluster_centers_, cluster_centers_y_ : arrays of shape (cells, n_features)
        The centres of the cells of X and of Y.
    score_, information_, validation_information_ : float
        The objective, the mutual information between the fitted rows' cells in the two views, and
        the gain on held-out rows, in bits.
    sigma_ : float
        The softness that was used.
    n_iter_ : int
        The number of steps that the best restart made.
    """

    _method = associative.METHOD

    _: KW_ONLY
    n_clusters_y: int | None = None

    def _second(self, Y: Any, rows: int) -> Any:
        """Validate the second view, which must have `rows` rows. A 1-D array becomes one column."""
        self._require(Y)
        values = as_matrix(Y)
        values = check_array(values, accept_sparse=True, ensure_2d=False, ensure_all_finite=False)
        matrix = check_matrix(values.reshape(values.shape[0], -1), "Y", kind="vectors")
        if (height := matrix.shape[0]) != rows:
            raise InputError(f"X has {rows:,} rows and Y {height:,}. Give both the same rows.")
        return matrix

    def fit(self, X: Any, Y: Any) -> Self:
        """Fit the cells of both views. Row i of X is paired with row i of Y."""
        params = self._method_params(k_columns=self.n_clusters_y)
        matrix, position = arrange(self._check_matrix(X, reset=True, kind="vectors"), "vectors")
        second = arrange(self._second(Y, len(position)), "vectors")[0]
        self._fit({MAIN: matrix, SECOND: second}, position, params)
        labels_y = self._result.partitions[associative.OTHER].labels
        self.labels_y_: Labels = to_input_order(labels_y, position)
        self.cluster_centers_y_ = self._centres("second_")
        return self

    def fit_predict(self, X: Any, Y: Any) -> tuple[Labels, Labels]:
        """Fit, and return `labels_` and `labels_y_`."""
        return self.fit(X, Y).labels_, self.labels_y_

    def predict(self, X: Any, Y: Any = None) -> Any:
        """Return the cells of X and those of Y or, without Y, those of X alone."""
        cells = self._cells(X)
        if Y is None:
            return cells
        second = self._second(Y, len(cells))
        if second.shape[1] != (width := self.cluster_centers_y_.shape[1]):
            raise InputError(f"Y has {second.shape[1]:,} columns, but the fitted Y had {width:,}.")
        return cells, cells_of(self._result, in_memory(second, "vectors"), SECOND)

    def score(self, X: Any, y: Any) -> float:
        """Return the mutual information in bits between these rows' cells in the two views.

        The second view is called `y` here, because scikit-learn passes it by that name.
        """
        self._require(y)
        return information(dense_contingency(*self.predict(X, y)))
