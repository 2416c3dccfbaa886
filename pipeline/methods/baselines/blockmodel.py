"""Blockmodelling by structural equivalence: rows are alike if they have the same ties to others.

    d(i,j)^2 = (R_ij - R_ji)^2 + sum_t [(R_it - R_jt)^2 + (R_ti - R_tj)^2],  t other than i and j

R_ij is the tie from i to j. Ward's linkage of these distances gives the clusters, which network
analysis calls positions.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pydantic import Field
from scipy.sparse import hstack

from narrows.errors import InputError
from narrows.kernels.arrays import Floats
from narrows.matrix.kinds import DIRECTED
from narrows.methods.baselines.distances import CHUNK, linkage_tree
from narrows.model.method import Costs, Inputs, MemoryUse, Method, Objective, Outputs, PathFit
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Result
from narrows.model.settings import Settings
from narrows.wording import parameter


class Params(Settings):
    binary: bool = Field(False, description="whether every tie that is not 0 counts as 1")
    directed: bool | None = Field(
        None,
        description="whether a tie from i to j differs from one from j to i; by default it does if "
        "the input gives ties in both directions and they differ",
    )


def equivalence(ties: Any) -> Iterator[Floats]:
    """Yield the distance matrix d in chunks of rows, from a sparse relation with no diagonal."""
    sent_and_received, mutual = hstack([ties, ties.T], format="csr"), ties + ties.T
    squares, others = (sent_and_received**2).sum(axis=1), sent_and_received.T.tocsr()
    step = max(1, CHUNK // ties.shape[0])
    for start in range(0, len(squares), step):
        rows = slice(start, start + step)
        shared = (2 * sent_and_received[rows] @ others + mutual[rows] ** 2).toarray()
        yield np.sqrt(np.maximum(squares[rows, None] + squares - shared, 0))


def check(problem: Problem[Params]) -> None:
    """Raise InputError if no tie is given in both directions and `directed` is not set."""
    if problem.params.directed is None and DIRECTED in problem.matrices:
        ties = problem.matrices[DIRECTED].whole()
        if not (ties * ties.T).count_nonzero():
            raise InputError(
                "Every tie is given one way only, as in a triangle or a list of edges. Give "
                f"{parameter('blockmodel', 'directed', True)} if the ties have a direction, or "
                f"{parameter('blockmodel', 'directed', False)} if they do not."
            )


def fit_path(problem: Problem[Params], ks: Sequence[int]) -> Iterator[tuple[int, Result]]:
    """Build one dendrogram, and return an iterator of each k with the cut at that k."""
    ties = problem.matrices.get(DIRECTED, problem.matrix).whole()
    kept = np.diff(problem.matrix.indptr) > 0
    ties = (ties != 0).astype(float) if problem.params.binary else ties
    tree = linkage_tree(equivalence(ties[kept][:, kept]), kept, "ward")
    return ((k, tree.result(k)) for k in ks)


METHOD = Method(
    name="blockmodel",
    summary="Blockmodel: positions in a network, by structural equivalence. It needs an n x n "
    "matrix.",
    version=1,
    params=Params,
    objective=Objective("height of the last merge", "", maximise=False),
    fit=PathFit(fit_path),
    inputs=Inputs(
        ("similarities",),
        optional=(DIRECTED,),
        unused=lambda params: (DIRECTED,) if params.directed is False else (),
        check=check,
    ),
    cost=Costs(
        1,
        MemoryUse(row=100, row_cluster=0, column_cluster=24, nonzero=120, pair=8),
        pair_effort=lambda params, rows: rows,
    ),
    outputs=Outputs(if_dominant=("a larger k, unless that cluster is the periphery",), margin=ROWS),
    seeded=False,
)
