"""Coupled clustering: every cluster holds rows of two sets, which are the input's two groups.

Only the similarities between the sets are used. They are the edges of a graph of neighbours, unless
the rows are very short. The neighbours of such a row are its near copies, so the graph falls into
tiny cliques, a few of which would become the clusters. Short rows are instead reduced to latent
dimensions, in which every pair of them counts.
"""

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
from narrows.matrix.blocked import Matrix, repeat_per_nonzero, row_sums
from narrows.matrix.classes import classes_of
from narrows.matrix.joint import plain_sums
from narrows.matrix.kinds import GRAPH, GROUP, Kind
from narrows.methods.pairwise.pairs import divided_by_degrees, times
from narrows.methods.shared.edges import refuse_negatives
from narrows.methods.shared.groups import check_groups
from narrows.methods.shared.starts import random_balanced_labels
from narrows.model.graph import GraphOptions, GraphSpec, Weighting
from narrows.model.keys import derive_seed
from narrows.model.latent import DIMENSIONS, LATENT_METRICS, LatentParams, latent_rank
from narrows.model.method import Costs, Inputs, MemoryUse, Method, Objective, Outputs
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Partition, Result
from narrows.model.settings import Scale
from narrows.preprocess.latent import latent_points

FORMS = {"h1": SUM, "h2": MEAN, "h3": ROOT}
FROZEN = 0.01  # Cooling ends once a pass moves at most this share of the rows,
COLDEST = 1e-3  # or at this share of the critical temperature.
MAX_GREEDY_PASSES = 200
SHORT = 10  # the most entries of a very short row
_GRAPH_FIELDS = GraphOptions.model_fields


class Params(LatentParams, GraphOptions):
    about_columns = (*_GRAPH_FIELDS, "discount_hubs")

    dimensions: int | None = Field(
        None,
        ge=0,
        le=1000,
        description="the most latent dimensions in which all pairs are compared, or 0 for a graph; "
        f"by default 100 if half of the rows have at most {SHORT} entries, and otherwise 0",
    )
    weighting: Literal["auto", Weighting] = Field(
        "auto", description="how counts are weighted; auto is ppmi where the measure allows it"
    )
    top: int | None = Field(
        30, ge=0, description="the most neighbours that a row keeps in the other group; 0 keeps all"
    )
    symmetrise: Literal["union", "intersection"] = Field(
        "union", description=_GRAPH_FIELDS["symmetrise"].description
    )
    scale: Scale = Field("auto", description=_GRAPH_FIELDS["scale"].description)
    discount_hubs: bool = Field(
        True,
        description="whether a similarity is divided by its two rows' degrees; without that, a few "
        "rows that resemble all the others are each coupled with very many rows",
    )
    cost: Literal["h1", "h2", "h3"] = Field(
        "h3",
        description="the score of a cluster with a and b rows from the two groups and similarity W "
        "between them: h1 is W/(a+b-1), h2 is (a+b)W/(ab) and h3 is W/sqrt(ab)",
    )
    cooling: float = Field(
        0.97, gt=0, lt=1, description="the factor by which each pass lowers the temperature"
    )

    def rank_of_any_rows(self, matrix: Matrix) -> int:
        """Return the number of latent dimensions, however long the rows and few the columns."""
        return latent_rank(matrix, min(self.most_dimensions, matrix.shape[1] - 1))

    def rank(self, matrix: Matrix) -> int:
        super().rank(matrix)  # This refuses `dimensions` for anything but counts.
        are_short = np.median(np.diff(matrix.indptr)[matrix.filled_rows()]) <= SHORT
        return self.rank_of_any_rows(matrix) if self.dimensions or are_short else 0


def graph(params: Params, kind: Kind) -> GraphSpec | None:
    """Return the graph of neighbours in the other set, or None for an input of similarities."""
    if kind == "similarities":
        params.refuse_changes("coupled")
        return None
    if params.proximity(kind).weighting == "log-tfidf" and params.weighting == "auto":
        params = params.model_copy(update={"weighting": "ppmi"})  # It stops long rows being hubs.
    spec = params.graph(kind)
    return replace(spec, neighbours=replace(spec.neighbours, between=True))


def check(problem: Problem[Params]) -> None:
    """Raise InputError unless there are two groups of k rows or more and no negative similarity."""
    check_groups(problem, most=2)
    refuse_negatives(problem, "coupled")
    _check_sizes(problem, classes_of(problem.matrices[GROUP]), "rows")


def _check_sizes(problem: Problem[Params], sets: Labels, what: str) -> None:
    """Raise InputError if a set has fewer than k rows. `what` names the rows in the message."""
    sizes = np.bincount(sets + 1, minlength=3)[1:]
    for name, size in zip(problem.matrices[GROUP].column_names, sizes, strict=True):
        if size < problem.k:
            raise InputError(
                f"Each cluster has rows of both groups, but {name!r} has {size:,} {what}, fewer "
                f"than k = {problem.k}. Lower k."
            )


def _sums_of_edges(edges: Matrix, labels: Labels, k: int) -> Floats:
    """Return the total of the edges inside each cluster."""
    totals = np.zeros(k)
    for rows, block in edges.blocks():
        same_cluster = labels[block.indices] == repeat_per_nonzero(block, labels[rows])
        inside = row_sums(block, block.data * same_cluster)
        totals += np.bincount(labels[rows] + 1, inside, k + 1)[1:] / 2
    return totals


class CoupledClusters:
    """A partition of both sets, with the per-cluster sums that the cost needs.

    `sets` holds 0 or 1 for each row, or -1 for a row with no edge to the other set. `sizes`, of
    shape (2, k), counts each cluster's rows in each set. `between`, of shape (k,), is the total
    similarity between each cluster's two parts. If `edges` holds vectors, the similarities are
    their products, and `sums` holds their sum in each set and cluster: (2, features, width).
    """

    def __init__(self, edges: Matrix, sets: Labels, labels: Labels, k: int, form: int) -> None:
        self._edges, self._sets, self.labels, self._form = edges, sets, labels, form
        sizes = [np.bincount(labels[sets == side], minlength=k) for side in (0, 1)]
        self.sizes = np.array(sizes, float)
        self._scratch = np.zeros((2, padded(k)))
        if edges.kind == "vectors":
            in_each_set = (np.where(sets == side, labels, np.int32(-1)) for side in (0, 1))
            tables = [plain_sums(edges, members, padded(k)).T for members in in_each_set]
            self.sums = np.array(tables, order="C")
            self.between = self.sums.prod(axis=0).sum(axis=0)[:k]
        else:
            self.sums, self.between = np.zeros((2, 0, padded(k))), _sums_of_edges(edges, labels, k)

    def objective(self) -> float:
        objectives = np.empty(len(self.between))
        fill_objectives(self._form, self.sizes, self.between, objectives)
        return math.fsum(objectives)

    def move_rows(self, temperature: float, seed: int = 0) -> int:
        """Make one Gibbs sweep, or a greedy one at temperature 0. Return how many rows moved."""
        state = self.sums, self._sets, self.labels, self.sizes, self.between, self._form
        move_rule = temperature, 1e-12 * abs(self.objective()), seed, self._scratch
        return sum(
            coupled_pass(block, rows.start, *state, *move_rule)
            for rows, block in self._edges.blocks()
        )


def between_sets(problem: Problem[Params]) -> tuple[Matrix, Labels]:
    """Return the edges that join the two sets, and each row's set, or -1 if it has no edge.

    Counts that have no graph give their latent vectors in place of edges.
    """
    matrix = problem.matrices.get(GRAPH, problem.matrix)
    sets = classes_of(problem.matrices[GROUP])
    if matrix.kind == "counts":
        points = latent_points(matrix, problem.params.rank_of_any_rows(matrix))
        return points, np.where(np.diff(matrix.indptr) > 0, sets, -1).astype(np.int32)

    def across(rows: slice, block: Block) -> Floats:
        other_end = sets[block.indices]
        crosses = (repeat_per_nonzero(block, 1 - sets[rows]) == other_end) & (other_end >= 0)
        return np.asarray(block.data * crosses)

    edges = matrix.with_values(f"between {hash(sets.tobytes())}", across)
    edges = divided_by_degrees(edges, root=False) if problem.params.discount_hubs else edges
    linked = np.concatenate([row_sums(block) for _, block in edges.blocks()]) > 0
    return edges, np.where(linked, sets, -1).astype(np.int32)


def _times_across(edges: Matrix, sets: Labels, vector: Floats) -> Floats:
    """Multiply the similarities between the two sets by a vector."""
    if edges.kind != "vectors":
        return times(edges, vector)
    points, in_set = edges.whole(), sets[:, None] == np.arange(2)
    products = points @ (points.T @ (in_set * vector[:, None]))
    return np.asarray((products[:, ::-1] * in_set).sum(axis=1))


def critical_temperature(edges: Matrix, sets: Labels, form: int) -> float:
    """Estimate the temperature at which clusters begin to form.

    It is proportional to the top singular value of the similarities, centred within each set, which
    is found by power iteration.
    """
    vector, top = uniforms(len(sets), 0), 0.0
    a, b = np.bincount(sets + 1, minlength=3)[1:].tolist()
    for _ in range(20):
        means = np.bincount(sets + 1, vector)[sets + 1] / np.where(sets, b, a)
        vector = (vector - means) * (sets >= 0)
        top = math.sqrt((vector * vector).sum())
        vector = _times_across(edges, sets, vector) / (top or 1)
    slopes = {SUM: 1 / (a + b), MEAN: (a + b) / (a * b), ROOT: 1 / math.sqrt(a * b)}
    return float(top * slopes[form])


def fit(problem: Problem[Params]) -> Result:
    """Anneal random balanced labels by Gibbs sampling, and finish with greedy passes."""
    params, k, seed, form = problem.params, problem.k, problem.seed, FORMS[problem.params.cost]
    edges, sets = between_sets(problem)
    checkpoint = problem.checkpoint(k)
    _check_sizes(problem, sets, "rows that are similar to one of the other group")
    starts = [random_balanced_labels(sets == side, k, derive_seed(seed, side)) for side in (0, 1)]
    state = checkpoint.load()
    couples = CoupledClusters(
        edges, sets, state["labels"] if state else np.maximum(*starts), k, form
    )
    critical = critical_temperature(edges, sets, form)
    temperature, passes, moved = 1.2 * critical, 0, np.inf
    if state:
        couples.between, couples.sums = state["between"], state["sums"]
        temperature, passes = state["place"]
    while temperature > COLDEST * critical and moved > FROZEN * couples.sizes.sum():
        arrays = {"labels": couples.labels, "between": couples.between, "sums": couples.sums}
        checkpoint.save_if_due(partial(dict, arrays, place=(temperature, passes)))
        moved = couples.move_rows(temperature, derive_seed(seed, "pass", passes))
        temperature, passes = temperature * params.cooling, passes + 1
    converged = any(not couples.move_rows(0.0) for _ in range(MAX_GREEDY_PASSES))
    # Recompute the sums, so that the objective depends on the partition alone.
    objective = CoupledClusters(edges, sets, couples.labels, k, form).objective()
    metrics = {"passes": passes, "converged": converged}
    if edges.kind == "vectors":
        metrics[DIMENSIONS] = edges.shape[1]
    return Result(objective, {ROWS: Partition(couples.labels)}, metrics)


METHOD = Method(
    name="coupled",
    summary="Coupled clustering: matching clusters in two groups, from the similarities between "
    "them.",
    version=2,
    params=Params,
    objective=Objective("the clusters' total score", "", maximise=True),
    fit=fit,
    inputs=Inputs(
        ("counts", "vectors", "similarities"),
        required=(GROUP,),
        graph=graph,
        needs_graph=lambda params, matrix: not params.rank(matrix),
        check=check,
    ),
    cost=Costs(20, MemoryUse(row=100, row_cluster=0, column_cluster=60)),
    outputs=Outputs(if_dominant=("cost=h3", "a larger k", "a higher top"), metrics=LATENT_METRICS),
)
