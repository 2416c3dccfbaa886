"""Discriminative clustering: Voronoi cells of vectors that say most about the rows' labels."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from pydantic import Field

from narrows.errors import InputError
from narrows.kernels.arrays import Floats, Labels, Mask
from narrows.kernels.cells import online_pass
from narrows.kernels.simd import padded
from narrows.matrix.blocked import Matrix
from narrows.matrix.classes import classes_of, one_hot
from narrows.matrix.kinds import LABEL, MAIN
from narrows.methods.shared.bayes_factor import name_if_bayes
from narrows.methods.voronoi import dependence, starts
from narrows.methods.voronoi.cells import View, cells_of
from narrows.methods.voronoi.dependence import CellParams
from narrows.model.keys import derive_seed
from narrows.model.method import Costs, Inputs, MemoryUse, Method, Objective, Outputs
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Result
from narrows.wording import counted

FIRST_RATE = 0.05  # the first learning rate of the on-line rule, which falls linearly to 0
MANY_CLASSES = 30  # More classes than this are refused if they average under two rows each.


class Params(CellParams):
    objective: Literal["bayes", "information"] = Field(
        "bayes",
        description="what is maximised: the Bayes factor by conjugate gradients, or mutual "
        "information by the on-line rule",
    )
    epochs: int = Field(50, ge=1, description="the number of passes of the on-line rule")


def check(problem: Problem[Params]) -> None:
    """Raise InputError if the vectors are unusable, or there are too few or too many classes."""
    dependence.check_view(problem.matrix, "the input")
    classes = classes_of(problem.matrices[LABEL])
    count, labelled = len(np.unique(classes[classes >= 0])), np.count_nonzero(classes >= 0)
    if count < 2:
        raise InputError(
            f"The labels have {counted(count, 'class', 'classes')}, so no cell can say anything "
            "about them. Give labels with at least two classes, or use another method."
        )
    if count > max(MANY_CLASSES, labelled / 2):
        raise InputError(
            f"The labels have {count:,} classes for {labelled:,} rows, so most classes are one "
            "row. If they are measurements, put them in bins, or give them to associative as a "
            "second view."
        )


def _online(
    view: View, centres: Floats, sigma: float, classes: Labels, epochs: int, seed: int
) -> Floats:
    """Return the centres after stochastic gradient ascent on I(cell;label)."""
    centres, class_probs = centres.copy(), np.ones((len(centres), classes.max() + 1))
    counts = dependence.dense_contingency(view.hard(centres), classes)
    class_probs[: len(counts)] += counts
    class_probs /= class_probs.sum(axis=1, keepdims=True)
    scratch = np.zeros(centres.shape[1]), np.zeros(padded(len(centres)))
    for epoch in range(epochs):
        for rows, block in view.matrix.blocks():
            step = sigma, FIRST_RATE * (1 - epoch / epochs), derive_seed(seed, epoch, rows.start)
            online_pass(block, view.frame, classes[rows], centres, class_probs, *step, *scratch)
    return centres


def fit(problem: Problem[Params]) -> Result:
    """Fit centres whose cells maximise the Bayes factor or the information about the labels."""
    params, k, seed = problem.params, problem.k, problem.seed
    view = dependence.view_of(problem.matrix, params)
    classes = classes_of(problem.matrices[LABEL])
    rows, class_count = len(classes), problem.matrices[LABEL].shape[1]

    def fitted_classes(fitted: Mask) -> Labels:
        return np.where(fitted, classes, -1).astype(np.int32)

    def initialise(fitted: Mask) -> list[Floats]:
        z = view.sample(starts.sample_size(rows, view.matrix.shape[1] + class_count, k))
        known = fitted_classes(fitted)[: len(z)]
        if starts.uses_plain_start(seed) or np.count_nonzero(known >= 0) < 2 * k:
            return [starts.centres_by(z, z, k, seed)]
        z, target = z[known >= 0], one_hot(known[known >= 0], class_count).toarray()
        return [starts.centres_by(z, starts.canonical_variates(z, target)[0], k, seed)]

    def improve(start: list[Floats], sigmas: list[float], fitted: Mask) -> tuple[list[Floats], int]:
        known = fitted_classes(fitted)
        if params.objective == "bayes":
            return dependence.ascend([view], start, sigmas, one_hot(known, class_count), params)
        if known.max() < 0:
            return start, 0
        return [_online(view, start[0], sigmas[0], known, params.epochs, seed)], params.epochs

    def margins(centres: list[Floats]) -> tuple[Labels, Labels]:
        return view.hard(centres[0]), classes

    [centres], metrics = dependence.choose_width(initialise, improve, margins, rows, params)
    partition, centres = dependence.canonical_cells(view, centres)
    factor, bits = dependence.table_scores(partition.labels, classes, params)
    objective = factor if params.objective == "bayes" else bits
    arrays = {"centres": centres, "frame": view.frame}
    return Result(objective, {ROWS: partition}, metrics | {"bits": bits}, arrays=arrays)


def held_out(result: Result, matrices: Mapping[str, Matrix], fitted: Mask) -> Floats:
    """Return the bits that each held-out row's cell gives about its label."""
    cells = cells_of(result, matrices[MAIN])
    return dependence.held_out_bits(cells, classes_of(matrices[LABEL]), fitted)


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
        metrics=dependence.METRICS,
        held_out=held_out,
        margin=LABEL,
    ),
    assign=lambda problem, result, new: cells_of(result, new),
)
