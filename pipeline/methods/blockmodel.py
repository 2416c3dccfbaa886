"""Blockmodelling by structural equivalence: rows are alike if they have the same ties to others.

    d(i,j)^2 = sum over t other than i and j of (R_it - R_jt)^2

Ward's linkage of those distances gives the positions.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pydantic import Field

from narrows.kernels.arrays import Floats
from narrows.model.method import Footprint, Method, Objective, Problem, at_one_k
from narrows.model.result import ROWS, Result
from narrows.model.settings import Settings
from narrows.search.distances import CHUNK, linked


class Params(Settings):
    binary: bool = Field(False, description="whether every tie that is not 0 counts as 1")


def equivalence(ties: Any) -> Iterator[Floats]:
    """Consecutive rows of d, from a sparse symmetric relation with no diagonal."""
    squares = (ties**2).sum(axis=1)
    step = max(1, CHUNK // ties.shape[0])
    for start in range(0, len(squares), step):
        rows = ties[start : start + step]
        shared = (rows @ ties + rows**2).toarray()
        yield np.sqrt(np.maximum(squares[start : start + step, None] + squares - 2 * shared, 0))


def fit_path(problem: Problem[Params], ks: Sequence[int]) -> Iterator[tuple[int, Result]]:
    ties = problem.matrix.whole()
    kept = np.diff(problem.matrix.indptr) > 0
    ties = (ties != 0).astype(float) if problem.params.binary else ties
    tree = linked(equivalence(ties[kept][:, kept]), kept, "ward")
    return ((k, tree.result(k)) for k in ks)


METHOD = Method(
    name="blockmodel",
    summary="Blockmodel: positions in a network, by structural equivalence. It needs an n x n "
    "matrix.",
    version=1,
    params=Params,
    needs=("similarities",),
    objective=Objective("height of the last merge", "", maximise=False),
    portable=False,
    fit=at_one_k(fit_path),
    fit_path=fit_path,
    seeded=False,
    polish=None,
    assign=None,
    margin=ROWS,
    effort=8,
    footprint=Footprint(row=100, row_cluster=0, column_cluster=24, entry=48, pair=8),
    if_swollen="a larger k, unless that cluster is the periphery",
)
