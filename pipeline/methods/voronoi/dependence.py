"""Fitting Voronoi cells to depend as much as possible on a label or on a second view's cells.

Row i has membership u_iv in cell v, and h_iw in class or second cell w. The score is the log Bayes
factor of the soft contingency table n_vw = sum_i u_iv h_iw, up to a constant:

    F = sum_vw lg(n_vw + a) - lambda sum_v lg(n_v + b) - lambda sum_w lg(n_w + b)

Here lg is the log-gamma function, a is `prior`, b is `margin_prior` and lambda is `balance`.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from pydantic import Field
from scipy.special import digamma, gammaln

from narrows.errors import InputError
from narrows.kernels.arrays import Floats, Labels, Mask
from narrows.kernels.elementary import LN2
from narrows.matrix.blocked import Matrix
from narrows.matrix.classes import contingency
from narrows.matrix.joint import information
from narrows.matrix.statistics import column_scaling
from narrows.methods.shared.bayes_factor import PriorParams, log_bayes_factor
from narrows.methods.voronoi.cells import View, spacing
from narrows.model.method import Metric
from narrows.model.result import Partition

WIDTHS = (0.25, 0.5, 1.0)  # the sigmas to try, as multiples of the starting centres' spacing
VALIDATION = 4  # One row in this many is held out to choose sigma.
MAX_COLUMNS = 5_000
METRICS = {
    "bits": Metric("bits", 3),
    "validation_bits": Metric("validation bits", 3, role="validation score"),
    "sigma": Metric("sigma", 2),
}


class CellParams(PriorParams):
    """The parameters that discriminative and associative clustering share."""

    sigma: float | None = Field(
        None,
        ge=1e-3,
        le=1e3,
        description="how soft the cells are while they are fitted, in distances between "
        "neighbouring centres; by default the best of 0.25, 0.5 and 1 on held-out rows",
    )
    balance: float = Field(
        1.2,
        ge=0,
        le=100,
        description="the weight lambda of the cells' totals; 1 gives the Bayes factor, and a "
        "higher value makes the cells more equal in size",
    )
    standardise: bool = Field(
        True, description="whether each column is divided by its standard deviation"
    )
    max_iter: int = Field(100, ge=1, description="the maximum number of conjugate gradient steps")


def view_of(matrix: Matrix, params: CellParams) -> View:
    """Return a view that centres the columns, and standardises them if the parameters say so."""
    return View(matrix, column_scaling(matrix, params.standardise))


def check_view(matrix: Matrix, name: str) -> None:
    """Raise InputError if the matrix has too many columns, or none that varies."""
    if matrix.shape[1] > MAX_COLUMNS:
        raise InputError(
            f"{name} has {matrix.shape[1]:,} columns; Voronoi cells take at most {MAX_COLUMNS:,}. "
            "Keep fewer columns, or reduce the dimension first."
        )
    if not column_scaling(matrix)[1].any():
        raise InputError(
            f"Every column of {name} is constant (n_samples={matrix.shape[0]}), so its rows cannot "
            "be told apart. Give at least one column that varies."
        )


def score(
    views: Sequence[View],
    centres: Sequence[Floats],
    sigmas: Sequence[float],
    target: Any,
    params: CellParams,
) -> tuple[float, list[Floats]]:
    """Return F and its gradient with respect to each view's centres.

    With one view, `target` is the sparse matrix h, of shape (rows, classes). With two views, it is
    each row's weight.
    """
    memberships = [*map(View.soft, views, centres, sigmas)]
    u = memberships[0]
    h = target if len(views) == 1 else memberships[1] * target[:, None]
    table, a, b = (h.T @ u).T, params.prior, params.margin_prior
    totals = table.sum(axis=1), table.sum(axis=0)
    value = gammaln(table + a).sum() - params.balance * sum(gammaln(t + b).sum() for t in totals)
    # Each row's memberships add up to 1, so the other side's totals shift all its dF/du equally.
    margin_slope = digamma(totals[0] + b)[:, None] + digamma(totals[1] + b)
    slope = digamma(table + a) - params.balance * margin_slope
    slopes = [h @ slope.T]
    if len(views) == 2:
        slopes.append((u @ slope) * target[:, None])
    return float(value), [*map(View.gradient, views, centres, sigmas, memberships, slopes)]


def ascend(
    views: Sequence[View],
    start: Sequence[Floats],
    sigmas: Sequence[float],
    target: Any,
    params: CellParams,
) -> tuple[list[Floats], int]:
    """Maximise `score` by conjugate gradients. Return the centres and the number of steps."""
    from scipy.optimize import minimize  # slow to import

    ends = np.cumsum([centres.size for centres in start])
    rows = views[0].matrix.shape[0]

    def unpacked(point: Floats) -> list[Floats]:
        parts = np.split(point, ends[:-1])
        return [part.reshape(centres.shape) for part, centres in zip(parts, start, strict=True)]

    def loss(point: Floats) -> tuple[float, Floats]:
        value, gradients = score(views, unpacked(point), sigmas, target, params)
        return -value / rows, -np.concatenate(gradients, axis=None) / rows

    packed = np.concatenate(start, axis=None)
    found = minimize(loss, packed, jac=True, method="CG", options={"maxiter": params.max_iter})
    return unpacked(found.x), max(1, int(found.nit))


def dense_contingency(first: Labels, second: Labels, among: Mask | bool = True) -> Floats:
    """Return the dense contingency table of two labellings, over the rows in `among`."""
    return np.asarray(contingency(first, second, among).toarray(), float)


def held_out_bits(first: Labels, second: Labels, fitted: Mask) -> Floats:
    """Return log2 p(w|v) / p(w) for each held-out row with first label v and second label w.

    The probabilities come from the smoothed table of the `fitted` rows. Rows with no w are skipped.
    Unlike the mutual information of a held-out table, the mean of these values does not grow with k
    on noise.
    """
    table, scored = dense_contingency(first, second, fitted), ~fitted & (second >= 0)
    overall = (table.sum(axis=0) + 1) / (table.sum() + table.shape[1])
    within = (table + overall) / (table.sum(axis=1, keepdims=True) + 1)
    return np.asarray(np.log2(within / overall)[first[scored], second[scored]])


def choose_width(
    initialise: Callable[[Mask], list[Floats]],
    improve: Callable[[list[Floats], list[float], Mask], tuple[list[Floats], int]],
    margins: Callable[[list[Floats]], tuple[Labels, Labels]],
    rows: int,
    params: CellParams,
) -> tuple[list[Floats], dict[str, Any]]:
    """Choose sigma on held-out rows, and continue the best fit with all the rows.

    Return each view's centres, and the metrics of the fit.

    `initialise(fitted)` returns each view's starting centres, from the rows in the mask `fitted`.
    `improve(centres, sigmas, fitted)` returns better centres and the number of steps taken.
    `margins(centres)` returns the two labellings whose dependence is measured.
    """
    fitted = np.arange(rows) % VALIDATION != VALIDATION - 1
    start, trials = initialise(fitted), []
    for width in [params.sigma] if params.sigma else WIDTHS:
        sigmas = [width * spacing(centres) for centres in start]
        centres = improve(start, sigmas, fitted)[0]
        gains = held_out_bits(*margins(centres), fitted)
        trials.append((float(gains.mean()) if len(gains) else 0.0, width, sigmas, centres))
    gain, width, sigmas, centres = max(trials, key=lambda trial: trial[0])
    centres, steps = improve(centres, sigmas, np.ones(rows, bool))
    return centres, {"sigma": width, "validation_bits": gain, "steps": steps}


def canonical_cells(view: View, centres: Floats) -> tuple[Partition, Floats]:
    """Return the partition and the centres of the non-empty cells, from the largest down."""
    labels = view.hard(centres)
    order = Partition(labels).canonical_order(len(centres))[: len(np.unique(labels))]
    return Partition(view.hard(centres[order])), centres[order]


def table_scores(first: Labels, second: Labels, params: CellParams) -> tuple[float, float]:
    """Return the log Bayes factor per row and the mutual information, both in bits."""
    table = dense_contingency(first, second)
    factor = log_bayes_factor(table, params.prior, params.margin_prior, params.margin_prior)
    return factor / (LN2 * float(table.sum())), information(table)
