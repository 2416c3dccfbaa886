"""Superparamagnetic clustering (Blatt, Wiseman and Domany): a Potts model on the neighbour graph.

As the temperature rises, the spins of each dense region stay aligned after the whole has broken up.
The clusters returned are those that last over the widest range of temperatures, with each
temperature weighted by the share of the rows that they hold.
"""

from typing import Any, Literal

import numpy as np
from pydantic import Field
from scipy.sparse import coo_array, csr_array, safely_cast_index_arrays, triu
from scipy.sparse.csgraph import connected_components, dijkstra, minimum_spanning_tree

from narrows.errors import InputError
from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.kernels.classical import swendsen_wang
from narrows.kernels.elementary import exps, logs
from narrows.matrix.kinds import GRAPH, Kind
from narrows.matrix.square import keep_entries, with_data
from narrows.model.graph import GraphOptions, GraphSpec, MeasureName
from narrows.model.keys import derive_seed
from narrows.model.method import Costs, Inputs, MemoryUse, Method, Metric, Objective, Outputs
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Partition, Result
from narrows.model.settings import Scale

SPINS, BURN_IN = 20, 20  # the states of a spin, and the steps discarded at each temperature
COLDEST, HOTTEST = 0.001, 0.3  # the ends of the sweep of temperatures
_GRAPH_FIELDS = GraphOptions.model_fields


class Params(GraphOptions):
    measure: MeasureName = Field("l2", description=_GRAPH_FIELDS["measure"].description)
    top: int | None = Field(
        10, ge=1, description="the number of neighbours of a row; mutual neighbours are linked"
    )
    symmetrise: Literal["none"] = Field(
        "none", description="always none, because the method symmetrises the graph itself"
    )
    scale: Scale = Field("auto", description=_GRAPH_FIELDS["scale"].description)
    temperature: float | None = Field(
        None, gt=0, description="a fixed temperature; by default one is chosen from a sweep"
    )
    temperatures: int = Field(
        30, ge=2, le=1000, description="the number of temperatures in the sweep from 0.001 to 0.3"
    )
    steps: int = Field(150, ge=1, description="the Swendsen-Wang steps measured per temperature")
    least_share: float = Field(
        0.01,
        gt=0,
        le=1,
        description="the least share of rows in a cluster; smaller pieces join the nearest cluster",
    )


def graph(params: Params, kind: Kind) -> GraphSpec | None:
    """Return the neighbour graph to build, or None for an input of similarities."""
    if kind == "similarities":
        params.refuse_changes("superparamagnetic")
        return None
    return params.graph(kind)


def _network(problem: Problem[Params]) -> csr_array:
    """Return the edges between mutual neighbours, together with a minimum spanning forest.

    The result is upper triangular. An edge's value is its length, which is -ln(similarity) once
    the similarities are scaled to at most 1.
    """
    lists = problem.matrices.get(GRAPH, problem.matrix).whole()
    lists = keep_entries(lists, lists.data > 0)
    if not lists.nnz:
        raise InputError("No row is similar to any other. Check the input, or the threshold.")
    lengths = with_data(lists, np.maximum(-logs(lists.data / max(1.0, lists.data.max())), 1e-9))
    # SciPy 1.15 takes only 32-bit indices here.
    lengths.indices, lengths.indptr = safely_cast_index_arrays(lengths)
    forest = csr_array(minimum_spanning_tree(lengths))
    rows = lengths.tocoo().row
    order = np.lexsort((lengths.data, rows))
    near = keep_entries(lengths, np.argsort(order) - lengths.indptr[rows] < problem.params.top)
    return csr_array(triu(near.minimum(near.T).maximum(forest.maximum(forest.T))))


def correlations(
    ends: Ints, coupling: Floats, spins: Ints, temperature: float, steps: int, seed: int
) -> tuple[Floats, float]:
    """Return the probability that each edge's spins are equal, and the susceptibility.

    Both are estimated by Swendsen-Wang sampling, which updates `spins` in place. `ends` has shape
    (edges, 2), and `coupling` gives each edge's strength.
    """
    rows = len(spins)
    freezing = 1 - exps(-coupling / temperature)
    for phase, count in enumerate((BURN_IN, steps)):
        together, largest = np.zeros(len(ends)), np.zeros(count)
        scratch = np.zeros(rows, np.int64), np.zeros(SPINS, np.int64)
        swendsen_wang(ends, freezing, spins, derive_seed(seed, phase), *scratch, together, largest)
    magnetisation = (SPINS * largest / rows - 1) / (SPINS - 1)
    susceptibility = float(rows * magnetisation.var() / temperature)
    return ((SPINS - 1) * together / steps + 1) / SPINS, susceptibility


def _core_clusters(ends: Ints, equal: Floats, rows: int, min_size: float) -> Labels:
    """Label the connected components of the strongly correlated edges.

    An edge is kept if its spins are mostly equal, or if it is a row's best edge and they are equal
    more than twice as often as by chance. Rows in components below `min_size` get -1.
    """
    best = np.zeros(rows)
    np.maximum.at(best, ends, equal[:, None])
    kept = ends[(equal > 0.5) | ((equal > 2 / SPINS) & (equal[:, None] == best[ends]).any(axis=1))]
    links = coo_array((np.ones(len(kept)), tuple(kept.T)), (rows, rows))
    component = connected_components(links, directed=False)[1]
    is_large = np.bincount(component) >= min_size
    return np.asarray(np.where(is_large, np.cumsum(is_large) - 1, -1)[component], np.int32)


def fit(problem: Problem[Params]) -> Result:
    """Sweep the temperatures, and return the clusters at the start of the best plateau.

    A plateau is a run of temperatures with the same number of clusters. Rows outside the clusters
    join the nearest one along the graph.
    """
    params, rows, network = problem.params, problem.matrix.shape[0], _network(problem)
    ends = np.column_stack(network.tocoo().coords).astype(np.int64)
    lengths = network.data
    coupling = exps(-((lengths / lengths.mean()) ** 2) / 2) * rows / (2 * len(ends))
    schedule = COLDEST * exps(np.linspace(0, 1, params.temperatures) * logs(HOTTEST / COLDEST))
    temperatures = [params.temperature] if params.temperature else schedule.tolist()
    spins, sweep = np.zeros(rows, np.int64), []
    plateaus: list[list[Any]] = []  # each one's first clusters, first temperature and score
    for number, temperature in enumerate(temperatures):
        seed = derive_seed(problem.seed, number)
        equal, susceptibility = correlations(ends, coupling, spins, temperature, params.steps, seed)
        clusters = _core_clusters(ends, equal, rows, max(3, params.least_share * rows))
        count, held = int(clusters.max()) + 1, float((clusters >= 0).mean())
        point = {"temperature": temperature, "susceptibility": susceptibility}
        sweep.append(point | {"clusters": count, "held": held})
        if not plateaus or count != plateaus[-1][0].max() + 1:
            plateaus.append([clusters, temperature, 0.0])
        if count > 1:
            plateaus[-1][2] += held
    clusters, temperature, score = max(plateaus, key=lambda plateau: plateau[2])
    cores = np.flatnonzero(clusters >= 0)
    if not cores.size:
        clusters, cores = np.zeros(rows, np.int32), np.unique(ends)
    source = dijkstra(network, False, cores, return_predecessors=True, min_only=True)[2]
    labels = np.where(source >= 0, clusters[source.clip(min=0)], -1).astype(np.int32)
    metrics = {"temperature": temperature}
    return Result(score, {ROWS: Partition(labels)}, metrics, {"temperatures": sweep})


METHOD = Method(
    name="superparamagnetic",
    summary="Superparamagnetic clustering: dense regions of any shape. It finds k itself.",
    version=1,
    params=Params,
    objective=Objective(
        "the number of temperatures at which the clusters persist", "", maximise=True
    ),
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
