"""Discriminative clustering: Voronoi cells of vectors that say most about the rows' labels."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from pydantic import Field

from narrows.errors import InputError
from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.cells import online_pass
from narrows.kernels.simd import padded
from narrows.matrix.blocked import Matrix
from narrows.matrix.classes import classes_of, one_hot
from narrows.matrix.kinds import LABEL, MAIN
from narrows.methods.shared.bayes_factor import name_if_bayes
from narrows.methods.voronoi.cells import View
from narrows.methods.voronoi.dependence import (
    METRICS,
    CellParams,
    Mask,
    ascend,
    canonical_cells,
    check_view,
    choose_width,
    held_out_bits,
    table_of,
    table_scores,
    view_of,
)
from narrows.methods.voronoi.starts import (
    canonical_variates,
    centres_by,
    sample_rows,
    starts_plainly,
)
from narrows.model.keys import derive_seed
from narrows.model.method import Costs, Inputs, MemoryUse, Method, Objective, Outputs
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Result

FIRST_RATE = 0.05  # of the on-line rule, which falls to 0
MANY = 30  # classes


class Params(CellParams):
    objective: Literal["bayes", "information"] = Field(
        "bayes",
        description="what is maximised: the Bayes factor by conjugate gradients, or mutual "
        "information by the on-line rule",
    )
    epochs: int = Field(50, ge=1, description="the passes of the on-line rule")


def check(problem: Problem[Params]) -> None:
    check_view(problem.matrix, "the input")
    classes = classes_of(problem.matrices[LABEL])
    if (count := len(np.unique(classes[classes >= 0]))) < 2:
        raise InputError(
            f"The labels have {count} class{'es' * (not count)}, so no cell can say anything about "
            "them. Give labels with at least two, or another method."
        )
    if count > max(MANY, (labelled := np.count_nonzero(classes >= 0)) / 2):
        raise InputError(
            f"The labels have {count:,} classes for {labelled:,} rows, so most classes are one "
            "row. If they are measurements, put them in bins, or give them to associative as a "
            "second view."
        )


def _online(
    view: View, centres: Floats, sigma: float, classes: Labels, epochs: int, seed: int
) -> Floats:
    centres, odds = centres.copy(), np.ones((len(centres), classes.max() + 1))
    seen = table_of(view.hard(centres), classes)
    odds[: len(seen)] += seen
    odds /= odds.sum(axis=1, keepdims=True)
    scratch = np.zeros(centres.shape[1]), np.zeros(padded(len(centres)))
    for epoch in range(epochs):
        for rows, block in view.matrix.blocks():
            pace = sigma, FIRST_RATE * (1 - epoch / epochs), derive_seed(seed, epoch, rows.start)
            online_pass(block, view.frame, classes[rows], centres, odds, *pace, *scratch)
    return centres


def fit(problem: Problem[Params]) -> Result:
    params, k, seed = problem.params, problem.k, problem.seed
    view = view_of(problem.matrix, params)
    classes = classes_of(problem.matrices[LABEL])
    rows, kinds = len(classes), problem.matrices[LABEL].shape[1]

    def among(fitted: Mask) -> Labels:
        return np.where(fitted, classes, -1).astype(np.int32)

    def begin(fitted: Mask) -> list[Floats]:
        z = view.sample(sample_rows(rows, view.matrix.shape[1] + kinds, k))
        known = among(fitted)[: len(z)]
        if starts_plainly(seed) or np.count_nonzero(known >= 0) < 2 * k:
            return [centres_by(z, z, k, seed)]
        z, target = z[known >= 0], one_hot(known[known >= 0], kinds).toarray()
        return [centres_by(z, canonical_variates(z, target)[0], k, seed)]

    def improve(start: list[Floats], sigmas: list[float], fitted: Mask) -> tuple[list[Floats], int]:
        if params.objective == "bayes":
            return ascend([view], start, sigmas, one_hot(among(fitted), kinds), params)
        if (known := among(fitted)).max() < 0:
            return start, 0
        return [_online(view, start[0], sigmas[0], known, params.epochs, seed)], params.epochs

    found = choose_width(begin, improve, lambda cells: (view.hard(cells[0]), classes), rows, params)
    partition, centres = canonical_cells(view, found.centres[0])
    factor, bits = table_scores(partition.labels, classes, params)
    objective = factor if params.objective == "bayes" else bits
    kept = {"centres": centres, "frame": view.frame}
    return Result(objective, {ROWS: partition}, found.metrics | {"bits": bits}, arrays=kept)


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    return View(new, result.arrays["frame"]).hard(result.arrays["centres"])


def held_out(result: Result, matrices: Mapping[str, Matrix], fitted: Mask) -> Floats:
    cells = View(matrices[MAIN], result.arrays["frame"]).hard(result.arrays["centres"])
    return held_out_bits(cells, classes_of(matrices[LABEL]), fitted)


METHOD = Method(
    name="discriminative",
    summary="Discriminative clustering: Voronoi cells of vectors that tell most about a label.",
    version=1,
    params=Params,
    objective=Objective("I(cell;label)", "bits", maximise=True, special_name=name_if_bayes),
    fit=fit,
    inputs=Inputs(("vectors",), required=(LABEL,), check=check),
    cost=Costs(150, MemoryUse(row=100, row_cluster=24, column_cluster=200)),
    outputs=Outputs(
        if_dominant=("a higher balance", "a larger k"),
        metrics=METRICS,
        held_out=held_out,
        margin=LABEL,
    ),
    assign=assign,
)
