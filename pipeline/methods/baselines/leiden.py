"""Leiden (Traag, Waltman and van Eck), by igraph: communities of the neighbour graph."""

import random
from functools import partial
from importlib.util import find_spec
from threading import Lock
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from scipy.sparse import triu

from narrows.errors import InputError
from narrows.kernels.arrays import Ints
from narrows.matrix.kinds import Kind
from narrows.methods.baselines.space import labels_of
from narrows.methods.shared.edges import positive_edges, refuse_negatives
from narrows.model.graph import GraphOptions, GraphSpec, MeasureName
from narrows.model.latent import LATENT_METRICS, LatentGraphParams, latent_metrics
from narrows.model.method import Costs, Inputs, MemoryUse, Method, Metric, Objective, Outputs
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Partition, Result
from narrows.model.settings import Scale

LOWEST, HIGHEST, HALVINGS = 1e-6, 1e6, 24  # the search for the resolution that gives k clusters
_GRAPH_FIELDS = GraphOptions.model_fields
_generator_lock = Lock()


class Params(LatentGraphParams):
    measure: MeasureName = Field("l2", description=_GRAPH_FIELDS["measure"].description)
    top: int | None = Field(15, ge=1, description="the number of neighbours of a row")
    symmetrise: Literal["union", "intersection"] = Field(
        "union", description=_GRAPH_FIELDS["symmetrise"].description
    )
    scale: Scale = Field("auto", description=_GRAPH_FIELDS["scale"].description)
    resolution: Annotated[float, Field(gt=0)] | Literal["auto"] = Field(
        1.0,
        description="a higher one gives more clusters, and k is not used; auto searches for the "
        "resolution that gives k",
    )
    iterations: int = Field(2, ge=1, description="the number of times that the algorithm is run")


def graph(params: Params, kind: Kind) -> GraphSpec | None:
    """Return the neighbour graph to build, or None for an input of similarities."""
    if not find_spec("igraph"):
        raise InputError(
            "leiden needs a package that is not installed. Install it with: pip install igraph  "
            "(or narrows with its extra 'leiden')"
        )
    if kind == "similarities":
        params.refuse_changes("leiden")
        return None
    return params.graph(kind)


def _communities(network: Any, resolution: float, problem: Problem[Params]) -> Ints:
    """Seed igraph's one generator for the whole process, run Leiden, and restore the default."""
    import igraph

    iterations = problem.params.iterations
    with _generator_lock:
        igraph.set_random_number_generator(random.Random(problem.seed))
        try:
            found = network.community_leiden(
                "modularity", "weight", resolution=resolution, n_iterations=iterations
            )
        finally:
            igraph.set_random_number_generator(random)
    return np.array(found.membership)


def _at_k(network: Any, problem: Problem[Params]) -> tuple[Ints, float]:
    """Bisect the resolution. Return k communities, or else the most below k, and the resolution.

    No resolution joins the components of a graph. Of more than k, the smallest are pooled.
    """
    low, high, k = LOWEST, HIGHEST, problem.k
    found = _communities(network, low, problem)
    by_size = np.argsort(-np.bincount(found), kind="stable")
    best = np.minimum(np.argsort(by_size), k - 1)[found], low
    for _ in range(HALVINGS):
        if best[0].max() == k - 1:
            break
        resolution = (low * high) ** 0.5
        found = _communities(network, resolution, problem)
        if best[0].max() <= found.max() < k:
            best = found, resolution
        low, high = (resolution, high) if found.max() < k else (low, resolution)
    return best


def fit(problem: Problem[Params]) -> Result:
    """Maximise the modularity of the weighted graph. A row with no neighbour gets no cluster."""
    import igraph

    params, edges = problem.params, positive_edges(problem)
    linked = np.diff(edges.indptr) > 0
    pairs = triu(edges[linked][:, linked], format="coo")
    weights = {"weight": pairs.data.tolist()}
    network = igraph.Graph(pairs.shape[0], np.column_stack(pairs.coords), edge_attrs=weights)
    if params.resolution == "auto":
        found, resolution = _at_k(network, problem)
        # Restarts end at different resolutions, so they are compared at the usual one.
        objective = network.modularity(found.tolist(), "weight")
    else:
        found, resolution = _communities(network, params.resolution, problem), params.resolution
        objective = network.modularity(found.tolist(), "weight", resolution)
    metrics = {"resolution": resolution} | latent_metrics(params.rank(problem.matrix))
    return Result(objective, {ROWS: Partition(labels_of(linked, found))}, metrics)


METHOD = Method(
    name="leiden",
    summary="Leiden: communities of the graph of nearest neighbours. It finds k itself, and needs "
    "igraph.",
    version=1,
    params=Params,
    objective=Objective("modularity", "", maximise=True),
    fit=fit,
    inputs=Inputs(
        ("counts", "vectors", "similarities"),
        graph=graph,
        check=partial(refuse_negatives, method="leiden"),
    ),
    cost=Costs(10, MemoryUse(row=4000, row_cluster=0, column_cluster=0)),
    outputs=Outputs(
        if_dominant=("a higher resolution", "a lower top"),
        if_too_few="no resolution gives that number",
        metrics=LATENT_METRICS | {"resolution": Metric("resolution", 3)},
        finds_k=lambda params: params.resolution != "auto",
    ),
)
