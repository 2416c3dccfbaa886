"""The objective of a hard partition, which is its mutual information or its Bayes factor.

Over a table of weights t_cy with cluster totals t_c, both are, up to a constant,

    sum_cy F(t_cy) - (1 - 1/beta) sum_c F(t_c)

For information, F(t) = t ln t. For the Bayes factor, F(t) = unit ln Gamma(t / unit + prior), which
gives the same objective in the limit of large counts t / unit.
"""

from typing import Any, NamedTuple

from narrows.kernels.arrays import Floats
from narrows.kernels.elementary import log_gamma, xlogx
from narrows.kernels.jit import inline, kernel


class Criterion(NamedTuple):
    """The parameters that choose F and beta. The defaults give I(T;Y)."""

    inv_beta: float = 0.0
    unit: float = 0.0  # the weight of one count, for the Bayes factor; 0 for information
    cell: float = 0.0  # the Dirichlet prior of a cell
    margin: float = 0.0  # the Dirichlet prior of a cluster's total


INFORMATION = Criterion()


@inline
def _term(t: Any, unit: float, prior: float) -> Any:
    if unit:
        return log_gamma(t * (1 / unit) + prior) * unit
    return xlogx(t)


@inline
def cell_term(t: Any, criterion: Criterion) -> Any:
    """Return F(t) for one cell of the table."""
    return _term(t, criterion.unit, criterion.cell)


@inline
def margin_term(t: Any, criterion: Criterion) -> Any:
    """Return F(t) for a cluster's total."""
    return _term(t, criterion.unit, criterion.margin)


@kernel
def fill_margin_terms(mass: Floats, criterion: Criterion, out: Floats) -> None:
    for c in range(len(mass)):
        out[c] = margin_term(mass[c], criterion)
