"""Superparamagnetic clustering (Blatt, Wiseman and Domany): a Potts magnet on the neighbour graph.

As it warms, dense regions stay aligned after the whole has broken up. The clusters are those that
last over the widest range of temperatures, counting the rows that they hold.
"""

from typing import Any, Literal

import numpy as np
from pydantic import Field
from scipy.sparse import coo_array, csr_array, triu
from scipy.sparse.csgraph import connected_components, dijkstra, minimum_spanning_tree

from narrows.errors import InputError
from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.kernels.classical import swendsen_wang
from narrows.kernels.elementary import exps, logs
from narrows.matrix.kinds import GRAPH, Kind, Scale
from narrows.matrix.square import keep_entries, refilled
from narrows.model.graph import GraphOptions, GraphSpec, MeasureName
from narrows.model.keys import derive_seed
from narrows.model.method import Costs, Inputs, MemoryUse, Method, Metric, Objective, Outputs
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Partition, Result

SPINS, BURN_IN = 20, 20
COLDEST, HOTTEST = 0.001, 0.3
_OF_GRAPHS = GraphOptions.model_fields


class Params(GraphOptions):
    measure: MeasureName = Field("l2", description=_OF_GRAPHS["measure"].description)
    top: int | None = Field(
        10, ge=1, description="the neighbours of a row, of which the mutual ones are linked"
    )
    symmetrise: Literal["none"] = Field(
        "none", description="none, since the method joins the lists itself"
    )
    scale: Scale = Field("auto", description=_OF_GRAPHS["scale"].description)
    temperature: float | None = Field(
        None, gt=0, description="the one to use; by default a sweep chooses"
    )
    temperatures: int = Field(
        30, ge=2, le=1000, description="how many the sweep has, from 0.001 to 0.3"
    )
    steps: int = Field(150, ge=1, description="the Swendsen-Wang steps measured at each")
    least_share: float = Field(
        0.01,
        gt=0,
        le=1,
        description="the share of rows that makes a cluster; smaller pieces join the nearest",
    )


def graph(params: Params, kind: Kind) -> GraphSpec | None:
    if kind == "similarities":
        params.refuse_changes("superparamagnetic")
        return None
    return params.graph(kind)


def _network(problem: Problem[Params]) -> csr_array:
    """The lengths of the edges between mutual neighbours, and of a spanning forest."""
    lists = problem.matrices.get(GRAPH, problem.matrix).whole()
    lists = keep_entries(lists, lists.data > 0)
    if not lists.nnz:
        raise InputError("No row is similar to any other. Check the input, or the threshold.")
    lengths = refilled(lists, np.maximum(-logs(lists.data / max(1.0, lists.data.max())), 1e-9))
    forest = csr_array(minimum_spanning_tree(lengths))
    order = np.lexsort((lengths.data, rows := lengths.tocoo().row))
    near = keep_entries(lengths, np.argsort(order) - lengths.indptr[rows] < problem.params.top)
    return csr_array(triu(near.minimum(near.T).maximum(forest.maximum(forest.T))))


def correlations(
    ends: Ints, coupling: Floats, spins: Ints, temperature: float, steps: int, seed: int
) -> tuple[Floats, float]:
    """The chance that each edge's spins are equal, and the susceptibility. `spins` move on."""
    rows = len(spins)
    freezing = 1 - exps(-coupling / temperature)
    for phase, count in enumerate((BURN_IN, steps)):
        together, largest = np.zeros(len(ends)), np.zeros(count)
        scratch = np.zeros(rows, np.int64), np.zeros(SPINS, np.int64)
        swendsen_wang(ends, freezing, spins, derive_seed(seed, phase), *scratch, together, largest)
    magnetisation = (SPINS * largest / rows - 1) / (SPINS - 1)
    return ((SPINS - 1) * together / steps + 1) / SPINS, float(
        rows * magnetisation.var() / temperature
    )


def _grains(ends: Ints, equal: Floats, rows: int, least: float) -> Labels:
    """The components of the mostly aligned edges, and of each row's best. Small ones are -1."""
    best = np.zeros(rows)
    np.maximum.at(best, ends, equal[:, None])
    kept = ends[(equal > 0.5) | ((equal > 2 / SPINS) & (equal[:, None] == best[ends]).any(axis=1))]
    component = connected_components(
        coo_array((np.ones(len(kept)), tuple(kept.T)), (rows, rows)), False
    )[1]
    is_large = np.bincount(component) >= least
    return np.asarray(np.where(is_large, np.cumsum(is_large) - 1, -1)[component], np.int32)


def fit(problem: Problem[Params]) -> Result:
    params = problem.params
    network = _network(problem)
    rows = problem.matrix.shape[0]
    ends = np.column_stack(network.tocoo().coords).astype(np.int64)
    lengths = network.data
    coupling = exps(-((lengths / lengths.mean()) ** 2) / 2) * rows / (2 * len(ends))
    heats = (
        COLDEST * exps(np.linspace(0, 1, params.temperatures) * logs(HOTTEST / COLDEST))
    ).tolist()
    spins, sweep = np.zeros(rows, np.int64), []
    plateaus: list[list[Any]] = []  # each one's first clusters, its temperature and its worth
    for number, temperature in enumerate([params.temperature] if params.temperature else heats):
        equal, susceptibility = correlations(
            ends, coupling, spins, temperature, params.steps, derive_seed(problem.seed, number)
        )
        grains = _grains(ends, equal, rows, max(3, params.least_share * rows))
        count = int(grains.max()) + 1
        held = float((grains >= 0).mean())
        sweep.append(
            {
                "temperature": temperature,
                "susceptibility": susceptibility,
                "clusters": count,
                "held": held,
            }
        )
        if not plateaus or count != plateaus[-1][0].max() + 1:
            plateaus.append([grains, temperature, 0.0])
        plateaus[-1][2] += held * (count > 1)
    grains, temperature, worth = max(plateaus, key=lambda plateau: plateau[2])
    if not (cores := np.flatnonzero(grains >= 0)).size:
        grains, cores = np.zeros(rows, np.int32), np.unique(ends)
    source = dijkstra(network, False, cores, return_predecessors=True, min_only=True)[2]
    labels = np.where(source >= 0, grains[source.clip(min=0)], -1).astype(np.int32)
    return Result(
        worth, {ROWS: Partition(labels)}, {"temperature": temperature}, {"temperatures": sweep}
    )


METHOD = Method(
    name="superparamagnetic",
    summary="Superparamagnetic clustering: dense regions of any shape. It finds k itself.",
    version=1,
    params=Params,
    objective=Objective("temperatures that the clusters last", "", maximise=True),
    fit=fit,
    inputs=Inputs(("counts", "vectors", "similarities"), graph=graph),
    cost=Costs(40, MemoryUse(row=1500, row_cluster=0, column_cluster=0)),
    outputs=Outputs(
        if_dominant=("a temperature from its table of temperatures", "a lower least_share"),
        metrics={"temperature": Metric("temperature", 4)},
        tables=("temperatures",),
        finds_k=lambda params: True,
    ),
    portable=True,
)
