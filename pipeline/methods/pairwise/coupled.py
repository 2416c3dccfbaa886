"""Coupled clustering: each cluster joins rows of two sets, by the similarities between the sets."""

import math
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from narrows.errors import InputError
from narrows.kernels.arrays import Block, Floats, Labels
from narrows.kernels.coupled_pass import MEAN, ROOT, SUM, coupled_pass, fill_objectives
from narrows.kernels.draws import uniforms
from narrows.kernels.simd import padded
from narrows.matrix.blocked import Matrix, each_entry, row_sums
from narrows.matrix.classes import classes_of
from narrows.matrix.kinds import GRAPH, GROUP, Kind, Scale
from narrows.methods.pairwise.pairs import divided_by_degrees, times
from narrows.methods.shared.groups import check_groups
from narrows.methods.shared.starts import random_balanced_labels
from narrows.model.graph import GraphOptions, GraphSpec, Weighting
from narrows.model.keys import derive_seed
from narrows.model.method import Costs, Inputs, MemoryUse, Method, Objective, Outputs
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Partition, Result

FORMS = {"h1": SUM, "h2": MEAN, "h3": ROOT}
FROZEN = 0.01  # the share of rows moved in a pass at which cooling ends
COLDEST = 1e-3  # of the critical temperature
MAX_GREEDY_PASSES = 200
_OF_GRAPHS = GraphOptions.model_fields


class Params(GraphOptions):
    weighting: Literal["auto", Weighting] = Field(
        "auto", description="what the counts become first; auto is ppmi where the measure allows"
    )
    top: int | None = Field(
        30, ge=0, description="the most neighbours of a row in the other set, or 0 for no limit"
    )
    symmetrise: Literal["union", "intersection"] = Field(
        "union", description=_OF_GRAPHS["symmetrise"].description
    )
    scale: Scale = Field("auto", description=_OF_GRAPHS["scale"].description)
    discount_hubs: bool = Field(
        True,
        description="whether a similarity is divided by its two rows' totals, without which a few "
        "rows that are like all the others pair with whole crowds",
    )
    cost: Literal["h1", "h2", "h3"] = Field(
        "h3",
        description="what a cluster with parts of a and b rows and similarity W between them is "
        "worth: W/(a+b-1), (a+b)W/(ab) or W/sqrt(ab)",
    )
    cooling: float = Field(
        0.97, gt=0, lt=1, description="the factor of the temperature from one pass to the next"
    )


def graph(params: Params, kind: Kind) -> GraphSpec | None:
    if kind == "similarities":
        params.refuse_changes("coupled")
        return None
    if params.proximity(kind).weighting == "log-tfidf" and params.weighting == "auto":
        params = params.model_copy(update={"weighting": "ppmi"})  # Long rows are then no hubs.
    spec = params.graph(kind)
    return replace(spec, neighbours=replace(spec.neighbours, between=True))


def check(problem: Problem[Params]) -> None:
    check_groups(problem, most=2)
    if problem.matrix.kind == "similarities" and problem.matrix.is_signed:
        raise InputError("coupled needs similarities of 0 or more. Shift or clip them.")
    _check_sizes(problem, classes_of(problem.matrices[GROUP]), "rows")


def _check_sizes(problem: Problem[Params], sets: Labels, what: str) -> None:
    for name, size in zip(
        problem.matrices[GROUP].column_names, np.bincount(sets + 1, minlength=3)[1:], strict=True
    ):
        if size < problem.k:
            raise InputError(
                f"Each cluster has rows of both groups, but {name!r} has {size:,} {what}, fewer "
                f"than k = {problem.k}. Lower k."
            )


class Couples:
    """A partition of both sets, and its sums. `sets` is -1 for a row with no edge to the other."""

    def __init__(self, edges: Matrix, sets: Labels, labels: Labels, k: int, form: int) -> None:
        self._edges, self._sets, self.labels, self._form = edges, sets, labels, form
        self.sizes = np.array(
            [np.bincount(labels[sets == side], minlength=k) for side in (0, 1)], float
        )
        self.between = np.zeros(k)
        self._scratch = np.zeros((2, padded(k)))
        for rows, block in edges.blocks():
            inside = row_sums(
                block, block.data * (labels[block.indices] == each_entry(block, labels[rows]))
            )
            self.between += np.bincount(labels[rows] + 1, inside, k + 1)[1:] / 2

    def objective(self) -> float:
        fill_objectives(self._form, self.sizes, self.between, each := np.empty(len(self.between)))
        return math.fsum(each)

    def offer_moves(self, temperature: float, seed: int = 0) -> int:
        state = self._sets, self.labels, self.sizes, self.between, self._form
        move_rule = temperature, 1e-12 * self.objective(), seed, self._scratch
        return sum(
            coupled_pass(block, rows.start, *state, *move_rule)
            for rows, block in self._edges.blocks()
        )


def between_sets(problem: Problem[Params]) -> tuple[Matrix, Labels]:
    matrix = problem.matrices.get(GRAPH, problem.matrix)
    sets = classes_of(problem.matrices[GROUP])

    def across(rows: slice, block: Block) -> Floats:
        return np.asarray(
            block.data
            * (each_entry(block, 1 - sets[rows]) == sets[block.indices])
            * (sets[block.indices] >= 0)
        )

    edges = matrix.with_values(f"between {hash(sets.tobytes())}", across)
    edges = divided_by_degrees(edges, root=False) if problem.params.discount_hubs else edges
    linked = np.concatenate([row_sums(block) for _, block in edges.blocks()]) > 0
    return edges, np.where(linked, sets, -1).astype(np.int32)


def critical_temperature(edges: Matrix, sets: Labels, form: int) -> float:
    """From the top singular value of the similarities, once centred within each set."""
    vector, top = uniforms(len(sets), 0), 0.0
    a, b = np.bincount(sets + 1, minlength=3)[1:].tolist()
    for _ in range(20):
        means = np.bincount(sets + 1, vector)[sets + 1] / np.where(sets, b, a)
        vector = (vector - means) * (sets >= 0)
        top = math.sqrt((vector * vector).sum())
        vector = times(edges, vector) / (top or 1)
    return float(
        top * {SUM: 1 / (a + b), MEAN: (a + b) / (a * b), ROOT: 1 / math.sqrt(a * b)}[form]
    )


def fit(problem: Problem[Params]) -> Result:
    params, k, seed, form = problem.params, problem.k, problem.seed, FORMS[problem.params.cost]
    edges, sets = between_sets(problem)
    checkpoint = problem.checkpoint(k)
    _check_sizes(problem, sets, "rows that are similar to one of the other group")
    start = np.maximum(
        *(random_balanced_labels(sets == side, k, derive_seed(seed, side)) for side in (0, 1))
    )
    state = checkpoint.load()
    couples = Couples(edges, sets, state["labels"] if state else start, k, form)
    critical = critical_temperature(edges, sets, form)
    temperature, passes, moved = 1.2 * critical, 0, np.inf
    if state:
        couples.between = state["between"]
        temperature, passes = state["place"]
    while temperature > COLDEST * critical and moved > FROZEN * couples.sizes.sum():
        checkpoint.save_if_due(
            partial(
                dict, labels=couples.labels, between=couples.between, place=(temperature, passes)
            )
        )
        moved = couples.offer_moves(temperature, derive_seed(seed, "pass", passes))
        temperature, passes = temperature * params.cooling, passes + 1
    converged = any(not couples.offer_moves(0.0) for _ in range(MAX_GREEDY_PASSES))
    # Summed afresh, so that the objective depends on the partition alone.
    objective = Couples(edges, sets, couples.labels, k, form).objective()
    return Result(
        objective, {ROWS: Partition(couples.labels)}, {"passes": passes, "converged": converged}
    )


METHOD = Method(
    name="coupled",
    summary="Coupled clustering: matching clusters in two groups, from the similarities between "
    "them.",
    version=1,
    params=Params,
    objective=Objective("the clusters' total worth", "", maximise=True),
    fit=fit,
    inputs=Inputs(
        ("counts", "vectors", "similarities"), required=(GROUP,), graph=graph, check=check
    ),
    cost=Costs(20, MemoryUse(row=100, row_cluster=0, column_cluster=60)),
    outputs=Outputs(if_dominant=("cost=h3", "a larger k", "a lower top")),
    portable=True,
)
