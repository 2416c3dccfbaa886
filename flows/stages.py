"""The order of the stages, written once for plain Dask and for Prefect."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from narrows.analysis.aggregate import aggregate as summarise
from narrows.analysis.tables import SweepTables
from narrows.analysis.winners import Winners
from narrows.flows.clusters.cluster import Cluster
from narrows.flows.config import Config
from narrows.flows.fit import fit
from narrows.flows.ingest import Ingested, copy, ingest
from narrows.flows.plan import plan
from narrows.flows.recipes import wanted_graphs
from narrows.flows.recombine import recombine
from narrows.flows.similarity import similarity
from narrows.flows.worker import Site
from narrows.io.source import Source
from narrows.model.sweep import Sweep
from narrows.report.page import render_report
from narrows.store.datasets import StoredDataset
from narrows.store.reports import find_report, save_report
from narrows.store.root import Store
from narrows.store.runs import Ledger
from narrows.store.summaries import find_summaries, save_summaries

T = TypeVar("T")


class StageRunner(Protocol):
    def __call__(self, stage: Callable[..., T], *arguments: Any) -> T: ...


def directly(stage: Callable[..., T], *arguments: Any) -> T:
    return stage(*arguments)


def prepare(
    config: Config, given: Source | Ingested | None = None
) -> tuple[Store, Source | Ingested, Cluster]:
    """Find every mistake that needs no reading. It starts nothing and writes nothing."""
    wanted_graphs(config)
    return (
        Store(config.output),
        given or Source(config.input, config),
        Cluster(config, config.split_fits),
    )


def run_sweep(
    config: Config, run: StageRunner = directly, given: Source | Ingested | None = None
) -> str:
    """Do whatever the store lacks, and return the sweep's id. `given` stands in for the input."""
    store, source, cluster = prepare(config, given)
    with cluster:
        is_stored = isinstance(source, Ingested)
        ingested = run(copy, store, source) if is_stored else run(ingest, store, source, cluster)
        sweep, memory = run(plan, store, config, ingested, cluster)
        wanted, dataset = wanted_graphs(config), ingested.dataset
        made = run(similarity, store, dataset, wanted.values(), cluster) if wanted else {}
        graphs = {method: made[spec].path for method, spec in wanted.items()}
        if config.prepare_only:
            return sweep.id
        own = cluster.capacity if config.backend == "none" else None
        site = Site(store.url, dataset.entry.path, graphs, memory, config.checkpoint_seconds, own)
        ledger = run(fit, store, site, sweep, dataset.facts["shape"][0], config, cluster)
        if config.shard:
            return sweep.id
        winners = run(recombine, store, site, sweep, ledger, cluster)
    run(aggregate, store, dataset, sweep, ledger, winners)
    run(report, store, sweep, ledger)
    return sweep.id


def aggregate(
    store: Store, dataset: StoredDataset, sweep: Sweep, ledger: Ledger, winners: Winners
) -> None:
    if not find_summaries(store, sweep):
        summaries = summarise(store, dataset, sweep, ledger, winners)
        save_summaries(store, sweep, summaries, dataset.packed_ids())


def report(store: Store, sweep: Sweep, ledger: Ledger) -> None:
    if not find_report(store, sweep):
        tables = SweepTables(store.url, sweep.id)
        tables.ledger = ledger  # Every run was checked a moment ago.
        save_report(store, sweep, render_report(tables))
