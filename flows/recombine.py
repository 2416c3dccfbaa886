"""The recombination stage: rounds of derived runs, one Dask task each."""

import logging
from collections.abc import Mapping

from narrows.analysis.recombination import Step
from narrows.analysis.winners import Winners, choose_winners
from narrows.flows.cluster import Cluster, Job
from narrows.flows.worker import derive_run
from narrows.model.errors import FailedRunsError
from narrows.model.sweep import Recipe, Sweep
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.store.runs import Ledger, RunShelves

log = logging.getLogger(__name__)


def recombine(
    store: Store,
    dataset: StoredDataset,
    sweep: Sweep,
    ledger: Ledger,
    graphs: Mapping[str, str],
    cluster: Cluster,
) -> Winners:
    def take(recipe: Recipe, steps: list[Step]) -> list[float]:
        shelves, reached, missing, jobs = RunShelves(store), {}, [], []
        for step in steps:
            if entry := shelves.derived.find(step.key):
                reached[step] = float(entry.record["objective"])
                continue
            if fault := shelves.derived.damage.get(step.key):
                log.warning("%s; computing it again.", fault)
            parents = [shelves.entry(parent.key).path for parent in step.parents]
            task = store.url, dataset.entry.path, graphs.get(recipe.method), recipe, step, parents
            missing.append(step)
            jobs.append(Job(derive_run, task, cost=16 + step.k))
        title = f"{recipe.method}: {' and '.join(dict.fromkeys(s.operation for s in steps))}"
        for number, future in cluster.perform(title, jobs):
            try:
                reached[missing[number]] = future.result()
            except Exception as error:
                raise FailedRunsError(
                    f"Recombining {recipe.method} at k={missing[number].k} failed: {error!r}\n"
                    "The restarts are stored, and the same command tries again."
                ) from error
        return [reached[step] for step in steps]

    return choose_winners(sweep, ledger.done, take)
