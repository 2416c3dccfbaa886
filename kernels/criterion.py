"""What a hard partition is worth: its information, or its Bayes factor.

Both are sum_cy F(t_cy) - (1 - 1/beta) sum_c F(t_c) and a constant, over a table of weights. For
information F(t) = t ln t. For the Bayes factor it is unit ln Gamma(t / unit + prior), which tends
to the same as the counts t / unit grow.
"""

from typing import Any, NamedTuple

from narrows.kernels.arrays import Floats
from narrows.kernels.elementary import log_gamma, xlogx
from narrows.kernels.jit import inline, kernel


class Criterion(NamedTuple):
    inv_beta: float = 0.0
    unit: float = 0.0  # the weight of one count, for the Bayes factor; 0 for information
    cell: float = 0.0  # the Dirichlet prior of a cell
    margin: float = 0.0  # and of a cluster's total


INFORMATION = Criterion()


@inline
def _term(t: Any, unit: float, prior: float) -> Any:
    if unit:
        return log_gamma(t * (1 / unit) + prior) * unit
    return xlogx(t)


@inline
def cell_term(t: Any, criterion: Criterion) -> Any:
    return _term(t, criterion.unit, criterion.cell)


@inline
def margin_term(t: Any, criterion: Criterion) -> Any:
    return _term(t, criterion.unit, criterion.margin)


@kernel
def fill_margin_terms(mass: Floats, criterion: Criterion, out: Floats) -> None:
    for c in range(len(mass)):
        out[c] = margin_term(mass[c], criterion)
