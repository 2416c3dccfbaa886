"""The similarity stage, which computes missing neighbour graphs, with a task per range of rows."""

import logging
from dataclasses import asdict

from narrows.errors import DamageError, FailedRunsError, InputError
from narrows.flows.executors.executor import Call, Executor, failure_reason
from narrows.flows.resources.memory import graph_memory
from narrows.flows.resources.tasks import PAIR_COST, seconds
from narrows.flows.stages.context import Host, TaskContext, open_matrices
from narrows.flows.stages.workspace import Workspace
from narrows.matrix.classes import classes_of
from narrows.matrix.kinds import GROUP, MAIN
from narrows.model.graph import GraphSpec, NeighbourSpec
from narrows.neighbours.search import assemble, find_neighbours, parts, underflow_advice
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
    keys = {}
    for spec in dict.fromkeys(workspace.graphs.values()):
        keys[spec] = store_graph(workspace.store, dataset, spec, workspace.executor).key
    return {method: keys[spec] for method, spec in workspace.graphs.items()}


def list_neighbours(context: TaskContext, spec: NeighbourSpec, part: range, key: str) -> None:
    """On a worker, find the neighbours of some rows and store them."""
    store, matrices = open_matrices(context, [GROUP] if spec.between else [])
    sets = classes_of(matrices[GROUP]) if spec.between else None
    lists = find_neighbours(matrices[MAIN], spec, part, sets=sets)
    save_square(store, "neighbours", key, lists, asdict(spec) | {"first_row": part.start})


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
        lists = map(read_square, _neighbours(store, dataset, spec.neighbours, executor))
        graph = assemble((part.whole() for part in lists), spec)
        if advice := underflow_advice(graph, spec):
            log.warning(advice)
        artifact = save_square(store, "graphs", key, graph, asdict(spec))
        action = "Stored the graph"
    metadata = artifact.record["matrix"]
    log.info(f"{action} ({spec}): {metadata['nonzeros']:,} entries.")
    if (isolated := dataset.metadata["filled_rows"] - metadata["filled_rows"]) > 0:
        log.info(f"Rows with no neighbour: {isolated:,}.")
    return artifact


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
        memory, host = graph_memory(dataset.metadata), Host.of(store, executor)
        context = TaskContext(store.url, dataset.artifact.path, {}, memory, host=host)
        calls = [Call(list_neighbours, (context, spec, p, keys[p]), len(p)) for p in missing]
        for _, error in executor.perform("Neighbours", calls):
            if isinstance(error, InputError):
                raise error
            if error:
                reason = failure_reason(error)
                raise FailedRunsError(f"Listing neighbours failed: {reason}") from error
        collection = store.collection("neighbours")
    artifacts = [found for name in keys.values() if (found := collection.find(name, verify=False))]
    if len(artifacts) < len(keys):
        raise DamageError(f"Neighbours were listed, but {store.url} does not hold them")
    return artifacts
