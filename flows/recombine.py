"""The recombination stage: rounds of derived runs, one Dask task each."""

import logging
from collections.abc import Mapping

from distributed import as_completed

from narrows.analysis.recombination import Step
from narrows.analysis.winners import Winners, choose_winners
from narrows.flows.cluster import Cluster
from narrows.flows.progress import progress
from narrows.flows.worker import derive_run
from narrows.model.errors import DamageError, FailedRunsError
from narrows.model.sweep import Recipe, Sweep
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.store.runs import RunShelves, take_stock

log = logging.getLogger(__name__)


def recombine(
    store: Store, dataset: StoredDataset, sweep: Sweep, graphs: Mapping[str, str], cluster: Cluster
) -> Winners:
    ledger = take_stock(store, sweep.runs)
    if ledger.missing:
        raise DamageError(f"{ledger.missing[0]} was finished, but {store.url} does not hold it")

    def take(recipe: Recipe, steps: list[Step]) -> list[float]:
        shelves, reached, waiting = RunShelves(store), {}, {}
        for step in sorted(steps, key=lambda step: -step.k):
            if entry := shelves.derived.find(step.key):
                reached[step] = float(entry.record["objective"])
                continue
            if fault := shelves.derived.damage.get(step.key):
                log.warning("%s; computing it again.", fault)
            parents = [shelves.entry(parent.key).path for parent in step.parents]
            task = store.url, dataset.entry.path, graphs.get(recipe.method), recipe, step, parents
            waiting[cluster.client.submit(derive_run, *task, pure=False, priority=step.k)] = step
        if waiting:
            title = f"{recipe.method}: {' and '.join(dict.fromkeys(s.operation for s in steps))}"
            with progress(title, [16 + step.k for step in waiting.values()]) as advance:
                for future in as_completed(waiting, loop=cluster.client.loop):
                    step = waiting[future]
                    try:
                        reached[step] = future.result()
                    except Exception as error:
                        raise FailedRunsError(
                            f"Recombining {recipe.method} at k={step.k} failed: {error!r}\n"
                            "The restarts are stored, and the same command tries again."
                        ) from error
                    advance(16 + step.k)
        return [reached[step] for step in steps]

    return choose_winners(sweep, ledger.done, take)
