"""Pairwise clustering: hard clusters that maximise a score of the similarities within them.

The forms of the score are defined in `narrows.kernels.pair_costs`.
"""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from narrows.errors import InputError
from narrows.kernels.arrays import Labels
from narrows.kernels.pair_costs import COMPACT, NORMALISED, SQRT
from narrows.matrix.blocked import Matrix
from narrows.matrix.kinds import GRAPH, Kind
from narrows.methods.pairwise.annealing import PairClusters, anneal
from narrows.methods.pairwise.pairs import (
    Pairs,
    divided_by_degrees,
    graph_pairs,
    restricted_to,
    shares_a_feature,
    vector_pairs,
)
from narrows.methods.pairwise.placing import by_gain, by_neighbours
from narrows.methods.pairwise.spectral import cluster_coordinates, embed
from narrows.model.graph import DEFAULT_TOP, GraphOptions, GraphSpec
from narrows.model.method import Costs, Inputs, MemoryUse, Method, Objective, Outputs, Refine
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Partition, Result
from narrows.model.settings import Scale
from narrows.neighbours.search import find_neighbours, parts
from narrows.preprocess.weighting import weighted
from narrows.wording import parameter

FORMS = {"compact": COMPACT, "normalised": NORMALISED, "sqrt": SQRT}
# A small clique can take one of the first k eigenvectors, which wastes a whole cluster. When k is
# small, a second spectral start therefore uses 2k eigenvectors, but at most this many.
WIDE_DIMENSIONS = 10


class Params(GraphOptions):
    top: int | None = Field(
        None,
        ge=0,
        description="the most neighbours that a row keeps, or 0 for no limit; by default there is "
        "no limit with a threshold; otherwise cosine uses all pairs and other measures keep 30",
    )
    symmetrise: Literal["union", "intersection"] = Field(
        "union", description=GraphOptions.model_fields["symmetrise"].description
    )
    scale: Scale = Field("auto", description=GraphOptions.model_fields["scale"].description)
    cost: Literal["auto", "sqrt", "normalised", "compact"] = Field(
        "auto",
        description="how a cluster is scored; auto is sqrt, or compact if values are negative or "
        "missing",
    )
    absent: Literal["zero", "missing"] = Field(
        "zero", description="whether a pair with no entry has similarity 0 or was not measured"
    )
    discount_hubs: bool | None = Field(
        None,
        description="whether a graph's edge is divided by its two rows' degrees; "
        "by default it is if cost is sqrt and absent is zero",
    )
    search: Literal["auto", "gibbs", "metropolis", "mean-field", "spectral", "greedy"] = Field(
        "auto",
        description="the search that precedes the final greedy passes; auto is spectral on a "
        "graph, and gibbs if there is no graph or if values are negative or missing",
    )
    cooling: float = Field(
        0.96, gt=0, lt=1, description="the factor by which each pass lowers the temperature"
    )


def graph(params: Params, kind: Kind) -> GraphSpec | None:
    """Return the neighbour graph to build, or None if the input is used without one.

    No graph is needed for an input of similarities, or for the cosine of every pair of rows.
    """
    if kind == "similarities":
        params.refuse_changes("pairwise")
        return None
    if params.absent == "missing":
        raise InputError(
            f"{parameter('pairwise', 'absent', 'missing')} is for a similarity matrix in which "
            f"some pairs were not measured, but the input holds {kind}. A pair that a neighbour "
            "graph drops is known to be far apart. Leave the parameter out."
        )
    spec = params.graph(kind)
    return None if params.measure == "cosine" and not (params.top or params.threshold) else spec


def _discounts_hubs(params: Params, form: int) -> bool:
    by_default = form == SQRT and params.absent == "zero"
    return by_default if params.discount_hubs is None else params.discount_hubs


def _pairs_and_form(problem: Problem[Params]) -> tuple[Pairs, int]:
    """Return the similarities to cluster and the form of the cost, which is a value of FORMS.

    Raise InputError if the cost does not suit the values, or too few rows are similar to another.
    """
    params, matrix = problem.params, problem.matrices.get(GRAPH, problem.matrix)
    signed, missing = matrix.is_signed, params.absent == "missing"
    default_cost = "compact" if signed or missing else "sqrt"
    cost = default_cost if params.cost == "auto" else params.cost
    if signed and cost != "compact":
        raise InputError(f"The {cost} cost needs values of 0 or more. Use the compact cost.")
    if matrix.kind == "similarities":
        if problem.matrix.kind == "counts":
            # Under a distance, even a row that shares no feature has nearest neighbours.
            matrix = restricted_to(matrix, shares_a_feature(problem.matrix))
        pairs = graph_pairs(matrix, missing, _discounts_hubs(params, FORMS[cost]))
    else:
        pairs = vector_pairs(weighted(matrix, params.proximity(matrix.kind)))
    if pairs.count < max(2, problem.k):
        raise InputError(
            f"Only {pairs.count:,} rows are similar to any other (n_samples={matrix.shape[0]}), "
            f"too few for k = {problem.k}. Lower k or the threshold, or check the input."
        )
    return pairs, FORMS[cost]


def _finish(pairs: Pairs, form: int, k: int, start: Labels, passes: int) -> Result:
    """Improve `start` greedily and return the result. `passes` counts those already made."""
    clusters = PairClusters(pairs, form, k, start)
    converged = clusters.descend()
    metrics = {"passes": passes + clusters.passes, "converged": converged}
    # Recompute the sums, so that the objective depends on the partition alone.
    objective = PairClusters(pairs, form, k, clusters.labels).objective()
    return Result(objective, {ROWS: Partition(clusters.labels)}, metrics)


def fit(problem: Problem[Params]) -> Result:
    """Search by annealing or from a spectral embedding, and finish with greedy passes."""
    params, k, seed = problem.params, problem.k, problem.seed
    pairs, form = _pairs_and_form(problem)
    is_graph = not (pairs.vectors or pairs.missing or pairs.matrix.is_signed)
    default_search = "spectral" if is_graph else "gibbs"
    search = default_search if params.search == "auto" else params.search
    if search != "spectral":
        annealed = anneal(pairs, form, k, search, params.cooling, seed, problem.checkpoint(k))
        return _finish(pairs, form, k, *annealed)
    if not is_graph:
        raise InputError(
            "The spectral search needs a graph, with no negative or missing values. "
            "Set the parameter top to build a graph, or choose another search."
        )
    wider = max(k, min(2 * k, WIDE_DIMENSIONS))
    coordinates = embed(pairs.matrix, k, wider, seed)
    starts = (cluster_coordinates(coordinates[:, :d], pairs, k, seed) for d in sorted({k, wider}))
    return max((_finish(pairs, form, k, start, 0) for start in starts), key=lambda r: r.objective)


def polish(problem: Problem[Params], start: Labels) -> Result:
    """Move rows from the given labels until no single move improves the objective."""
    pairs, form = _pairs_and_form(problem)
    return _finish(pairs, form, problem.k, np.maximum(start, 0), 0)


def merge_to_k(problem: Problem[Params], start: Labels) -> Result:
    """Merge a partition with more than k clusters down to k, and polish it."""
    pairs, form = _pairs_and_form(problem)
    clusters = PairClusters(pairs, form, int(start.max()) + 1, start)
    clusters.descend(max_iter=2)
    return _finish(pairs, form, problem.k, clusters.merged(problem.k), clusters.passes)


def assign(problem: Problem[Params], result: Result, new: Matrix) -> Labels:
    """Label new rows by their neighbours' votes if the fit built a graph, and else by gain."""
    params, matrix, labels = problem.params, problem.matrix, result.labels
    if spec := graph(params, matrix.kind):
        nearest = replace(spec.neighbours, top=spec.neighbours.top or DEFAULT_TOP, bound=None)
        lists = (find_neighbours(matrix, nearest, part, new) for part in parts(new.shape[0]))
        is_distance = nearest.proximity.is_distance
        return np.concatenate([by_neighbours(part, is_distance, labels) for part in lists])
    pairs, form = _pairs_and_form(problem)
    if pairs.vectors:
        new = weighted(matrix, params.proximity(matrix.kind), new)
    elif _discounts_hubs(params, form):
        new = divided_by_degrees(matrix, False, new)
    return by_gain(PairClusters(pairs, form, int(labels.max()) + 1, labels), new)


METHOD = Method(
    name="pairwise",
    summary="Pairwise clustering: hard clusters of high similarity within, found by annealing.",
    version=1,
    params=Params,
    objective=Objective("the clusters' total score", "", maximise=True),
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
