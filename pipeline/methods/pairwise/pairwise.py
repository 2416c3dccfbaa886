"""Pairwise clustering: annealing a cost that is made of the similarities within clusters."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from narrows.errors import InputError
from narrows.kernels.arrays import Labels
from narrows.kernels.pair_costs import COMPACT, NORMALISED, SQRT
from narrows.matrix.blocked import Matrix
from narrows.matrix.kinds import GRAPH, Kind, Scale
from narrows.methods.pairwise.annealing import PairClusters, anneal
from narrows.methods.pairwise.pairs import (
    Pairs,
    among,
    divided_by_degrees,
    graph_pairs,
    shares_a_feature,
    vector_pairs,
)
from narrows.methods.pairwise.placing import by_gain, by_neighbours
from narrows.methods.pairwise.spectral import cluster_coordinates, embed
from narrows.model.graph import DEFAULT_TOP, GraphOptions, GraphSpec
from narrows.model.method import Costs, Inputs, MemoryUse, Method, Objective, Outputs, Refine
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Partition, Result
from narrows.neighbours.search import find_neighbours, parts
from narrows.preprocess.weighting import weighted

FORMS = {"compact": COMPACT, "normalised": NORMALISED, "sqrt": SQRT}
# A small clique can take one of the first k eigenvectors. With few clusters that costs a whole
# cluster, so a second start is made from more of them.
FEW = 10


class Params(GraphOptions):
    top: int | None = Field(
        None,
        ge=0,
        description="the most neighbours of a row, or 0 for no limit; by default cosine uses every "
        "pair with no graph, and other measures 30, or no limit if there is a threshold",
    )
    symmetrise: Literal["union", "intersection"] = Field(
        "union", description=GraphOptions.model_fields["symmetrise"].description
    )
    scale: Scale = Field("auto", description=GraphOptions.model_fields["scale"].description)
    cost: Literal["auto", "sqrt", "normalised", "compact"] = Field(
        "auto",
        description="what a cluster is worth; auto is sqrt, or compact if values are negative or "
        "missing",
    )
    absent: Literal["zero", "missing"] = Field(
        "zero", description="what a pair with no entry is: not similar, or not measured"
    )
    discount_hubs: bool | None = Field(
        None,
        description="whether a graph's edge is divided by its two rows' degrees; "
        "by default, under the sqrt cost if absent is zero",
    )
    search: Literal["auto", "gibbs", "metropolis", "mean-field", "spectral", "greedy"] = Field(
        "auto",
        description="what comes before the greedy finish; auto is spectral on a graph, and gibbs "
        "if there is none or if values are negative or missing",
    )
    cooling: float = Field(
        0.96, gt=0, lt=1, description="the factor of the temperature from one pass to the next"
    )


def graph(params: Params, kind: Kind) -> GraphSpec | None:
    if kind == "similarities":
        params.refuse_changes("pairwise")
        return None
    if params.absent == "missing":
        raise InputError(
            "pairwise.absent=missing is for a matrix of your own in which pairs were not measured. "
            "A pair that a neighbour graph drops is known to be far apart. Leave it out."
        )
    spec = params.graph(kind)
    return None if params.measure == "cosine" and not (params.top or params.threshold) else spec


def _discounts(params: Params, form: int) -> bool:
    by_default = form == SQRT and params.absent == "zero"
    return by_default if params.discount_hubs is None else params.discount_hubs


def _build_objective(problem: Problem[Params]) -> tuple[Pairs, int]:
    params, matrix = problem.params, problem.matrices.get(GRAPH, problem.matrix)
    signed, missing = matrix.is_signed, params.absent == "missing"
    cost = params.cost if params.cost != "auto" else "compact" if signed or missing else "sqrt"
    if signed and cost != "compact":
        raise InputError(f"The {cost} cost needs values of 0 or more. Use the compact cost.")
    if matrix.kind == "similarities":
        if problem.matrix.kind == "counts":
            # A distance gives some nearest rows even to one with nothing in common with any.
            matrix = among(matrix, shares_a_feature(problem.matrix))
        pairs = graph_pairs(matrix, missing, _discounts(params, FORMS[cost]))
    else:
        pairs = vector_pairs(weighted(matrix, params.proximity(matrix.kind)))
    if pairs.count < max(2, problem.k):
        raise InputError(
            f"Only {pairs.count:,} rows are similar to any other (n_samples={matrix.shape[0]}), "
            f"too few for k = {problem.k}. Lower k or the threshold, or check the input."
        )
    return pairs, FORMS[cost]


def _finish(pairs: Pairs, form: int, k: int, start: Labels, passes: int) -> Result:
    clusters = PairClusters(pairs, form, k, start)
    converged = clusters.descend()
    metrics = {"passes": passes + clusters.passes, "converged": converged}
    # Summed afresh, so that the objective depends on the partition alone.
    objective = PairClusters(pairs, form, k, clusters.labels).objective()
    return Result(objective, {ROWS: Partition(clusters.labels)}, metrics)


def fit(problem: Problem[Params]) -> Result:
    params, k, seed = problem.params, problem.k, problem.seed
    pairs, form = _build_objective(problem)
    is_graph = not (pairs.vectors or pairs.missing or pairs.matrix.is_signed)
    search = params.search if params.search != "auto" else "spectral" if is_graph else "gibbs"
    if search != "spectral":
        cooled = anneal(pairs, form, k, search, params.cooling, seed, problem.checkpoint(k))
        return _finish(pairs, form, k, *cooled)
    if not is_graph:
        raise InputError(
            "The spectral search needs a graph, with no negative or missing values. "
            "Set top, or choose another search."
        )
    wider = max(k, min(2 * k, FEW))
    coordinates = embed(pairs.matrix, k, wider, seed)
    starts = (cluster_coordinates(coordinates[:, :d], pairs, k, seed) for d in sorted({k, wider}))
    return max((_finish(pairs, form, k, start, 0) for start in starts), key=lambda r: r.objective)


def polish(problem: Problem[Params], start: Labels) -> Result:
    pairs, form = _build_objective(problem)
    return _finish(pairs, form, problem.k, np.maximum(start, 0), 0)


def merge_to_k(problem: Problem[Params], start: Labels) -> Result:
    pairs, form = _build_objective(problem)
    clusters = PairClusters(pairs, form, int(start.max()) + 1, start)
    clusters.descend(max_iter=2)
    return _finish(pairs, form, problem.k, clusters.merged(problem.k), clusters.passes)


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    params, matrix, labels = problem.params, problem.matrix, result.labels
    if spec := graph(params, matrix.kind):
        nearest = replace(spec.neighbours, top=spec.neighbours.top or DEFAULT_TOP, bound=None)
        lists = (find_neighbours(matrix, nearest, part, new) for part in parts(new.shape[0]))
        is_distance = nearest.proximity.is_distance
        return np.concatenate([by_neighbours(part, is_distance, labels) for part in lists])
    pairs, form = _build_objective(problem)
    if pairs.vectors:
        new = weighted(matrix, params.proximity(matrix.kind), new)
    elif _discounts(params, form):
        new = divided_by_degrees(matrix, False, new)
    return by_gain(PairClusters(pairs, form, int(labels.max()) + 1, labels), new)


METHOD = Method(
    name="pairwise",
    summary="Pairwise clustering: hard clusters of high similarity within, found by annealing.",
    version=1,
    params=Params,
    objective=Objective("the clusters' total worth", "", maximise=True),
    fit=fit,
    inputs=Inputs(("counts", "vectors", "similarities"), graph=graph),
    cost=Costs(8, MemoryUse(row=100, row_cluster=4, column_cluster=60)),
    outputs=Outputs(
        if_dominant=("cost=sqrt if another is set", "a larger k", "more neighbours for each row")
    ),
    portable=True,
    refine=Refine(polish, merge_to_k),
    assign=assign,
)
