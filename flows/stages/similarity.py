"""The similarity stage, which computes missing neighbour graphs, with a task per range of rows."""

import logging
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

from scipy.sparse import csr_array

from narrows.errors import DamageError
from narrows.flows.config.methods import needed_graphs
from narrows.flows.executors.executor import Call, Executor
from narrows.flows.resources.memory import graph_memory
from narrows.flows.resources.tasks import PAIR_COST, seconds
from narrows.flows.stages.context import Host, TaskContext, open_matrices, open_stored
from narrows.flows.stages.workspace import Workspace
from narrows.matrix.blocked import as_csr, in_memory
from narrows.matrix.classes import classes_of
from narrows.matrix.kinds import GROUP, MAIN
from narrows.matrix.scratch.staging import HERE, Put
from narrows.matrix.staged_rows import StagedRows, put_rows
from narrows.model.graph import GraphSpec, NeighbourSpec
from narrows.neighbours.assembly import bands, underflow_advice
from narrows.neighbours.search import find_neighbours, parts
from narrows.store.artifacts import Artifact
from narrows.store.datasets import StoredDataset
from narrows.store.matrices import part_key, read_square, save_square
from narrows.store.root import Store
from narrows.wording import counted

log = logging.getLogger(__name__)


def similarity(workspace: Workspace, sweep: str) -> dict[str, str]:
    """Store the graph of each method that needs one, and return the graphs' keys by method."""
    return store_graphs(workspace, workspace.reader(sweep).dataset)


def store_graphs(workspace: Workspace, dataset: StoredDataset) -> dict[str, str]:
    keys, graphs = {}, needed_graphs(workspace.config, dataset.matrix(MAIN))
    for spec in dict.fromkeys(graphs.values()):
        keys[spec] = store_graph(workspace.store, dataset, spec, workspace.executor).key
    return {method: keys[spec] for method, spec in graphs.items()}


def list_neighbours(context: TaskContext, spec: NeighbourSpec, part: range, key: str) -> None:
    """On a worker, find the neighbours of some rows and store them."""
    store, matrices = open_matrices(context, [GROUP] if spec.between else [])
    sets = classes_of(matrices[GROUP]) if spec.between else None
    lists = find_neighbours(matrices[MAIN], spec, part, sets=sets)
    described = asdict(spec) | {"first_row": part.start}
    save_square(store, "neighbours", key, in_memory(lists, "similarities"), described)


def assemble_graph(
    context: TaskContext, spec: GraphSpec, key: str, lists: list[Artifact]
) -> tuple[Artifact, str | None]:
    """On a worker, store the graph that some lists yield. Return it with any warning."""
    (store, dataset), advice = open_stored(context), list[str | None]()
    rows = dataset.metadata["shape"][0]

    def keep(band: csr_array, put: Put) -> Any:
        advice.append(underflow_advice(band, spec))
        return put_rows(put, band)

    def listed() -> Iterator[csr_array]:
        return (as_csr(block, rows) for a in lists for _, block in read_square(a).blocks_once())

    found = bands(listed, spec)
    outputs = HERE.run("Graph", (partial(keep, band) for band in found))
    graph = StagedRows.of("similarities", (rows, rows), outputs).matrix()
    artifact = save_square(store, "graphs", key, graph, asdict(spec))
    return artifact, next(filter(None, advice), None)


def store_graph(
    store: Store, dataset: StoredDataset, spec: GraphSpec, executor: Executor
) -> Artifact:
    """Return the artifact of a neighbour graph, computing it first if the store lacks it."""
    key = spec.key(dataset.digests)
    collection = store.collection("graphs")
    if artifact := collection.find(key):
        action = "Already stored the graph"
    else:
        for fault in collection.damage.values():
            log.warning("%s; computing it again.", fault)
        lists = _neighbours(store, dataset, spec.neighbours, executor)
        call = Call(assemble_graph, (_context(store, dataset, executor), spec, key, lists), 1)
        [(artifact, advice)] = executor.outcomes("Assembling the graph", [call])
        if advice:
            log.warning(advice)
        action = "Stored the graph"
    metadata = artifact.record["matrix"]
    log.info(f"{action} ({spec}): {metadata['nonzeros']:,} entries.")
    if (isolated := dataset.metadata["filled_rows"] - metadata["filled_rows"]) > 0:
        log.info(f"Rows with no neighbour: {isolated:,}.")
    return artifact


def _context(
    store: Store, dataset: StoredDataset, executor: Executor, dimensions: int = 0
) -> TaskContext:
    memory, host = graph_memory(dataset.metadata, dimensions), Host.of(store, executor)
    return TaskContext(store.url, dataset.artifact.path, {}, memory, host=host)


def _neighbours(
    store: Store, dataset: StoredDataset, spec: NeighbourSpec, executor: Executor
) -> list[Artifact]:
    """Return the neighbour lists of each range of rows, computing those that the store lacks."""
    key = spec.key(dataset.digests)
    keys = {part: part_key(key, part) for part in parts(dataset.metadata["shape"][0])}
    collection = store.collection("neighbours")
    missing = [part for part in keys if not collection.find(keys[part])]
    for fault in collection.damage.values():
        log.warning("%s; computing it again.", fault)
    log.info("Neighbours: %s, %d to do.", counted(len(keys), "part"), len(missing))
    if missing:
        executor.expect(seconds(PAIR_COST * sum(map(len, missing)), dataset.metadata))
        context = _context(store, dataset, executor, spec.dimensions)
        calls = [Call(list_neighbours, (context, spec, p, keys[p]), len(p)) for p in missing]
        executor.outcomes("Listing neighbours", calls)
        collection = store.collection("neighbours")
    artifacts = [found for name in keys.values() if (found := collection.find(name, verify=False))]
    if len(artifacts) < len(keys):
        raise DamageError(f"Neighbours were listed, but {store.url} does not hold them")
    return artifacts
