"""Superparamagnetic clustering (Blatt, Wiseman and Domany): a Potts model on the neighbour graph.

As the temperature rises, the spins of each dense region stay aligned after the whole has broken up.
For vectors and similarities, the clusters returned are those that last longest as it rises. The
themes of counts differ in density and melt one after another, so that no set of them lasts. For
counts, the clusters returned are therefore those that divide the graph with the highest modularity.
"""

from itertools import groupby
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.sparse import coo_array, csr_array, safely_cast_index_arrays, triu
from scipy.sparse.csgraph import connected_components, dijkstra, minimum_spanning_tree

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.kernels.classical import swendsen_wang
from narrows.kernels.elementary import exps, logs
from narrows.matrix.kinds import Kind
from narrows.matrix.square import keep_entries, with_data
from narrows.methods.shared.edges import positive_edges
from narrows.model.graph import GraphOptions, GraphSpec, MeasureName
from narrows.model.keys import derive_seed
from narrows.model.latent import LATENT_METRICS, LatentGraphParams, latent_metrics
from narrows.model.method import Costs, Inputs, MemoryUse, Method, Metric, Objective, Outputs
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Partition, Result
from narrows.model.settings import Scale

SPINS, BURN_IN = 20, 20  # the states of a spin, and the steps discarded at each temperature
COLDEST, HOTTEST = 0.001, 0.3  # the ends of the sweep of temperatures
_GRAPH_FIELDS = GraphOptions.model_fields


class Params(LatentGraphParams):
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
        params.refuse_changes("superparamagnetic", but="top")
        return None
    return params.graph(kind)


def _network(problem: Problem[Params]) -> csr_array:
    """Return the edges between mutual neighbours, together with a minimum spanning forest.

    The result is upper triangular. An edge's value is its length, which is -ln(similarity) once
    the similarities are scaled to at most 1.
    """
    lists = positive_edges(problem)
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


def _completed(network: csr_array, cores: Labels) -> Labels:
    """Let each row outside the cores join the nearest one along the graph."""
    sources = np.flatnonzero(cores >= 0)
    if not sources.size:
        cores, sources = np.zeros(len(cores), np.int32), np.unique(network.tocoo().coords)
    source = dijkstra(network, False, sources, return_predecessors=True, min_only=True)[2]
    return np.where(source >= 0, cores[source.clip(min=0)], -1).astype(np.int32)


def modularity(ends: Ints, labels: Labels) -> float:
    """Return the share of the edges that lie inside clusters, less the share expected by chance."""
    of_ends = labels[ends]
    shares = np.bincount(of_ends.ravel() + 1) / of_ends.size
    return float((of_ends[:, 0] == of_ends[:, 1]).mean() - (shares**2).sum())


def _persistence(cores: list[Labels]) -> list[float]:
    """Score each run of temperatures that have the same number of clusters, at its first one.

    Each temperature adds the share of the rows in the clusters other than the largest, so that a
    speck that soon leaves the whole does not pass for structure.
    """
    scores: list[float] = []
    for _, plateau in groupby(cores, key=np.max):
        sizes = [np.sort(np.bincount(each + 1)[1:]) for each in plateau]
        scores += [sum(each[:-1].sum() for each in sizes) / len(cores[0]), *[0] * (len(sizes) - 1)]
    return scores


def fit(problem: Problem[Params]) -> Result:
    """Sweep the temperatures, and return the clusters at the best one."""
    params, rows, network = problem.params, problem.matrix.shape[0], _network(problem)
    ends = np.column_stack(network.tocoo().coords).astype(np.int64)
    lengths = network.data
    coupling = exps(-((lengths / lengths.mean()) ** 2) / 2) * rows / (2 * len(ends))
    schedule = COLDEST * exps(np.linspace(0, 1, params.temperatures) * logs(HOTTEST / COLDEST))
    temperatures = [params.temperature] if params.temperature else schedule.tolist()
    spins, sweep, cores = np.zeros(rows, np.int64), [], []
    for number, temperature in enumerate(temperatures):
        seed = derive_seed(problem.seed, number)
        equal, susceptibility = correlations(ends, coupling, spins, temperature, params.steps, seed)
        cores.append(_core_clusters(ends, equal, rows, max(3, params.least_share * rows)))
        count, held = int(cores[-1].max()) + 1, float((cores[-1] >= 0).mean())
        point = {"temperature": temperature, "susceptibility": susceptibility}
        sweep.append(point | {"clusters": count, "held": held})
    if problem.matrix.kind == "counts":
        scores = [modularity(ends, _completed(network, each)) for each in cores]
    else:
        scores = _persistence(cores)
    best = int(np.argmax(scores))
    rows_partition = Partition(_completed(network, cores[best]))
    metrics = {"temperature": temperatures[best]} | latent_metrics(params.rank(problem.matrix))
    return Result(float(scores[best]), {ROWS: rows_partition}, metrics, {"temperatures": sweep})


METHOD = Method(
    name="superparamagnetic",
    summary="Superparamagnetic clustering: dense regions of any shape. It finds k itself.",
    version=2,
    params=Params,
    objective=Objective(
        "the clusters' persistence, or for counts their modularity", "", maximise=True
    ),
    fit=fit,
    inputs=Inputs(("counts", "vectors", "similarities"), graph=graph),
    cost=Costs(40, MemoryUse(row=1500, row_cluster=0, column_cluster=0)),
    outputs=Outputs(
        if_dominant=("a temperature from its table of temperatures", "a lower least_share"),
        metrics=LATENT_METRICS | {"temperature": Metric("temperature", 4)},
        tables=("temperatures",),
        finds_k=lambda params: True,
    ),
)
