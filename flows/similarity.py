"""The similarity stage: every graph that the store lacks, as one Dask task per part of the rows."""

import logging
from collections.abc import Iterable
from dataclasses import asdict

from narrows.flows.clusters.cluster import Cluster, Job
from narrows.flows.estimate import graph_memory
from narrows.flows.fit import reason
from narrows.flows.worker import Site, list_neighbours
from narrows.model.errors import DamageError, FailedRunsError, InputError
from narrows.model.graph import GraphSpec, NeighbourSpec
from narrows.model.words import counted
from narrows.proximity.neighbours import assemble, parts, underflow_advice
from narrows.store.datasets import StoredDataset
from narrows.store.entries import Entry
from narrows.store.graphs import part_key, read_square, save_square
from narrows.store.root import Store

log = logging.getLogger(__name__)


def similarity(
    store: Store, dataset: StoredDataset, specs: Iterable[GraphSpec], cluster: Cluster
) -> dict[GraphSpec, Entry]:
    return {spec: _graph(store, dataset, spec, cluster) for spec in dict.fromkeys(specs)}


def _graph(store: Store, dataset: StoredDataset, spec: GraphSpec, cluster: Cluster) -> Entry:
    key = spec.key(dataset.digests)
    shelf = store.shelf("graphs")
    if entry := shelf.find(key):
        lead = "Already stored the graph"
    else:
        for fault in shelf.damage.values():
            log.warning("%s; computing it again.", fault)
        lists = map(read_square, _neighbours(store, dataset, spec.neighbours, cluster))
        graph = assemble((part.whole() for part in lists), spec)
        if advice := underflow_advice(graph, spec):
            log.warning(advice)
        entry = save_square(store, "graphs", key, graph, asdict(spec))
        lead = "Stored the graph"
    facts = entry.record["matrix"]
    log.info(f"{lead} ({spec}): {facts['nonzeros']:,} entries.")
    if (isolated := dataset.facts["filled_rows"] - facts["filled_rows"]) > 0:
        log.info(f"Rows with no neighbour: {isolated:,}.")
    return entry


def _neighbours(
    store: Store, dataset: StoredDataset, spec: NeighbourSpec, cluster: Cluster
) -> list[Entry]:
    key = spec.key(dataset.digests)
    keys = {part: part_key(key, part) for part in parts(dataset.facts["shape"][0])}
    shelf = store.shelf("neighbours")
    missing = [part for part in keys if not shelf.find(keys[part])]
    for fault in shelf.damage.values():
        log.warning("%s; computing it again.", fault)
    log.info("Neighbours: %s, %d to do.", counted(len(keys), "part"), len(missing))
    if missing:
        task = Site(store.url, dataset.entry.path, {}, graph_memory(dataset.facts)), spec
        jobs = [Job(list_neighbours, (*task, part, keys[part]), len(part)) for part in missing]
        for _, error in cluster.perform("Neighbours", jobs):
            if isinstance(error, InputError):
                raise error
            if error:
                raise FailedRunsError(f"Listing neighbours failed: {reason(error)}") from error
        shelf = store.shelf("neighbours")
    entries = [entry for name in keys.values() if (entry := shelf.find(name, verify=False))]
    if len(entries) < len(keys):
        raise DamageError(f"Neighbours were listed, but {store.url} does not hold them")
    return entries
