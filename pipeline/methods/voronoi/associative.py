"""Associative clustering: Voronoi cells in two paired views that depend most on each other."""

from collections.abc import Mapping

import numpy as np

from narrows.kernels.arrays import Floats, Labels, Mask
from narrows.matrix.blocked import Matrix
from narrows.matrix.kinds import MAIN, SECOND
from narrows.methods.voronoi import dependence, starts
from narrows.methods.voronoi.cells import cells_of
from narrows.methods.voronoi.dependence import CellParams
from narrows.model.method import Costs, Inputs, MemoryUse, Method, Objective, Outputs
from narrows.model.problem import KColumnsParams, Problem, check_k
from narrows.model.result import ROWS, Result

OTHER = "second_cluster"  # the name of the partition by the second view


class Params(CellParams, KColumnsParams):
    """The parameters of the cells, with `k_columns` as the second view's number of cells."""


def check(problem: Problem[Params]) -> None:
    """Raise InputError if either view is unusable, or `k_columns` exceeds the number of rows."""
    dependence.check_view(problem.matrix, "the input")
    dependence.check_view(problem.matrices[SECOND], "the second view")
    check_k(problem.params.k_columns or 1, problem.matrix.shape[0])


def fit(problem: Problem[Params]) -> Result:
    """Fit the centres of both views together, to maximise the Bayes factor of their table."""
    params, seed, rows = problem.params, problem.seed, problem.matrix.shape[0]
    views = [dependence.view_of(problem.matrices[name], params) for name in (MAIN, SECOND)]
    counts = problem.k, params.k_columns or problem.k

    def initialise(fitted: Mask) -> list[Floats]:
        sample = starts.sample_size(rows, sum(view.matrix.shape[1] for view in views), max(counts))
        x, y = (view.sample(sample)[fitted[:sample]] for view in views)
        # Both views are clustered in one joint space, so that their starting cells match.
        is_plain = starts.uses_plain_start(seed)
        space = np.hstack([x, y] if is_plain else starts.canonical_variates(x, y))
        return [starts.centres_by(z, space, k, seed) for z, k in zip((x, y), counts, strict=True)]

    def improve(start: list[Floats], sigmas: list[float], fitted: Mask) -> tuple[list[Floats], int]:
        return dependence.ascend(views, start, sigmas, fitted.astype(float), params)

    def margins(centres: list[Floats]) -> tuple[Labels, Labels]:
        return views[0].hard(centres[0]), views[1].hard(centres[1])

    of_views, metrics = dependence.choose_width(initialise, improve, margins, rows, params)
    (first, centres), (second, others) = map(dependence.canonical_cells, views, of_views)
    objective, bits = dependence.table_scores(first.labels, second.labels, params)
    arrays = {
        "centres": centres,
        "frame": views[0].frame,
        "second_centres": others,
        "second_frame": views[1].frame,
    }
    return Result(objective, {ROWS: first, OTHER: second}, metrics | {"bits": bits}, arrays=arrays)


def held_out(result: Result, matrices: Mapping[str, Matrix], fitted: Mask) -> Floats:
    """Return the bits that each held-out row's first cell gives about its second."""
    first, second = (cells_of(result, matrices[view], view) for view in (MAIN, SECOND))
    return dependence.held_out_bits(first, second, fitted)


METHOD = Method(
    name="associative",
    summary="Associative clustering: Voronoi cells in two paired views of vectors that depend on "
    "each other.",
    version=1,
    params=Params,
    objective=Objective("log Bayes factor per row", "bits", maximise=True),
    fit=fit,
    inputs=Inputs(("vectors",), required=(SECOND,), check=check),
    cost=Costs(300, MemoryUse(row=100, row_cluster=56, column_cluster=400)),
    outputs=Outputs(
        if_dominant=("a higher balance", "a larger k"),
        metrics=dependence.METRICS,
        held_out=held_out,
        margin=OTHER,
        several_partitions=True,
    ),
    assign=lambda problem, result, new: cells_of(result, new),
)
