"""The recombination stage: rounds of derived runs, one Dask task each."""

import logging
from typing import Any

from narrows.analysis.recombination import Step
from narrows.analysis.winners import Winners, choose_winners
from narrows.flows.clusters.cluster import Cluster, Job
from narrows.flows.fit import reason
from narrows.flows.worker import Site, derive_run
from narrows.model.errors import FailedRunsError
from narrows.model.sweep import Recipe, Sweep
from narrows.store.root import Store
from narrows.store.runs import Ledger, RunShelves

log = logging.getLogger(__name__)


def recombine(store: Store, site: Site, sweep: Sweep, ledger: Ledger, cluster: Cluster) -> Winners:
    def take(recipe: Recipe, steps: list[Step]) -> list[float]:
        shelves, missing, jobs = RunShelves(store), [], []
        reached: dict[Step, Any] = {}
        for step in steps:
            if entry := shelves.derived.find(step.key):
                reached[step] = float(entry.record["objective"])
                continue
            if fault := shelves.derived.damage.get(step.key):
                log.warning("%s; computing it again.", fault)
            parents = [shelves.entry(parent.key).path for parent in step.parents]
            missing.append(step)
            jobs.append(Job(derive_run, (site, recipe, step, parents), cost=16 + step.k))
        title = f"{recipe.name}: {' and '.join(dict.fromkeys(s.operation for s in steps))}"
        failed = []
        for number, outcome in cluster.perform(title, jobs):
            reached[missing[number]] = outcome
            failed += [missing[number]] * isinstance(outcome, Exception)
        if failed:
            raise FailedRunsError(
                f"Recombining {recipe.name} at k={failed[0].k} failed: "
                f"{reason(reached[failed[0]])}\n"
                "The restarts are stored, and the same command tries again."
            )
        return [reached[step] for step in steps]

    return choose_winners(sweep, ledger.done, take)
