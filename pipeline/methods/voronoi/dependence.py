"""Cells whose table against a label, or against the cells of a second view, is most dependent.

The score is the log Bayes factor of the softened table n_vw = sum_i u_iv h_iw, less a constant:

    F = sum_vw lg(n_vw + a) - lambda sum_v lg(n_v + b) - lambda sum_w lg(n_w + b)
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.special import digamma, gammaln

from narrows.errors import InputError
from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.elementary import LN2
from narrows.matrix.blocked import Matrix
from narrows.matrix.classes import contingency
from narrows.matrix.joint import information
from narrows.matrix.statistics import column_scaling
from narrows.methods.shared.bayes_factor import PriorParams, log_bayes_factor
from narrows.methods.voronoi.cells import View, spacing
from narrows.model.method import Metric
from narrows.model.result import Partition

Mask = NDArray[np.bool_]

WIDTHS = (0.25, 0.5, 1.0)  # sigmas, in spacings of the starting centres
VALIDATION = 4  # Every 4th row helps to choose sigma.
MOST_COLUMNS = 5_000
METRICS = {
    "bits": Metric("bits", 3),
    "validation_bits": Metric("validation bits", 3, role="validation score"),
    "sigma": Metric("sigma", 2),
}


class CellParams(PriorParams):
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
        description="lambda, the weight of the cells' totals: 1 is the Bayes factor, and more "
        "evens them out",
    )
    standardise: bool = Field(
        True, description="whether each column is divided by its standard deviation"
    )
    max_iter: int = Field(100, ge=1, description="the most steps of conjugate gradients")


def view_of(matrix: Matrix, params: CellParams) -> View:
    return View(matrix, column_scaling(matrix, params.standardise))


def check_view(matrix: Matrix, name: str) -> None:
    if matrix.shape[1] > MOST_COLUMNS:
        raise InputError(
            f"{name} has {matrix.shape[1]:,} columns; Voronoi cells take at most {MOST_COLUMNS:,}. "
            "Keep fewer, or reduce them first."
        )
    if not column_scaling(matrix)[1].any():
        raise InputError(
            f"Every column of {name} is constant (n_samples={matrix.shape[0]}), so its rows cannot "
            "be told apart."
        )


def score(
    views: Sequence[View],
    centres: Sequence[Floats],
    sigmas: Sequence[float],
    target: Any,
    params: CellParams,
) -> tuple[float, list[Floats]]:
    """F, and its gradient in each view's centres.

    With one view, `target` is h: sparse, (rows, classes). With two, it is each row's weight.
    """
    softs = [*map(View.soft, views, centres, sigmas)]
    u, h = (softs[0], target) if len(views) == 1 else (softs[0], softs[1] * target[:, None])
    table, a, b = (h.T @ u).T, params.prior, params.margin_prior
    totals = table.sum(axis=1), table.sum(axis=0)
    value = gammaln(table + a).sum() - params.balance * sum(gammaln(t + b).sum() for t in totals)
    # Each row's memberships add up to 1, so the other side's totals shift all its L alike.
    slope = digamma(table + a) - params.balance * (
        digamma(totals[0] + b)[:, None] + digamma(totals[1] + b)
    )
    slopes = [h @ slope.T] + ([(u @ slope) * target[:, None]] if len(views) == 2 else [])
    return float(value), [*map(View.gradient, views, centres, sigmas, softs, slopes)]


def ascend(
    views: Sequence[View],
    start: Sequence[Floats],
    sigmas: Sequence[float],
    target: Any,
    params: CellParams,
) -> tuple[list[Floats], int]:
    """The centres, and the steps taken."""
    from scipy.optimize import minimize  # slow to import

    ends = np.cumsum([centres.size for centres in start])
    rows = views[0].matrix.shape[0]

    def unpacked(point: Floats) -> list[Floats]:
        return [
            part.reshape(c.shape) for part, c in zip(np.split(point, ends[:-1]), start, strict=True)
        ]

    def loss(point: Floats) -> tuple[float, Floats]:
        value, gradients = score(views, unpacked(point), sigmas, target, params)
        return -value / rows, -np.concatenate(gradients, axis=None) / rows

    found = minimize(
        loss,
        np.concatenate(start, axis=None),
        jac=True,
        method="CG",
        options={"maxiter": params.max_iter},
    )
    return unpacked(found.x), max(1, int(found.nit))


def table_of(first: Labels, second: Labels, among: Mask | bool = True) -> Floats:
    return np.asarray(contingency(first, second, among).toarray(), float)


def held_out_bits(first: Labels, second: Labels, fitted: Mask) -> Floats:
    """log2 p(w|v) / p(w) of each other row that has a w, by the table of the fitted rows.

    Unlike the mutual information of a held-out table, its mean does not grow with k on noise.
    """
    table, scored = table_of(first, second, fitted), ~fitted & (second >= 0)
    overall = (table.sum(axis=0) + 1) / (table.sum() + table.shape[1])
    within = (table + overall) / (table.sum(axis=1, keepdims=True) + 1)
    return np.asarray(np.log2(within / overall)[first[scored], second[scored]])


class Cells(NamedTuple):
    centres: list[Floats]  # of each view
    metrics: dict[str, Any]


def choose_width(
    begin: Callable[[Mask], list[Floats]],
    improve: Callable[[list[Floats], list[float], Mask], tuple[list[Floats], int]],
    margins: Callable[[list[Floats]], tuple[Labels, Labels]],
    rows: int,
    params: CellParams,
) -> Cells:
    """Fit without some rows at each width, and go on from the best with all the rows."""
    fitted = np.arange(rows) % VALIDATION != VALIDATION - 1
    start, trials = begin(fitted), []
    for width in [params.sigma] if params.sigma else WIDTHS:
        sigmas = [width * spacing(centres) for centres in start]
        centres = improve(start, sigmas, fitted)[0]
        gains = held_out_bits(*margins(centres), fitted)
        trials.append((float(gains.mean()) if len(gains) else 0.0, width, sigmas, centres))
    gain, width, sigmas, centres = max(trials, key=lambda trial: trial[0])
    centres, steps = improve(centres, sigmas, np.ones(rows, bool))
    return Cells(centres, {"sigma": width, "validation_bits": gain, "steps": steps})


def canonical_cells(view: View, centres: Floats) -> tuple[Partition, Floats]:
    """The cells that hold a row, from the largest down."""
    labels = view.hard(centres)
    order = Partition(labels).canonical_order(len(centres))[: len(np.unique(labels))]
    return Partition(view.hard(centres[order])), centres[order]


def table_scores(first: Labels, second: Labels, params: CellParams) -> tuple[float, float]:
    """The log Bayes factor per row and the mutual information, in bits."""
    table = table_of(first, second)
    factor = log_bayes_factor(table, params.prior, params.margin_prior, params.margin_prior)
    return factor / (LN2 * float(table.sum())), information(table)
