"""The fit stage: every run that the store lacks, as one Dask task each."""

import logging

from distributed import as_completed

from narrows.flows.cluster import Cluster
from narrows.flows.progress import progress
from narrows.flows.worker import fit_run
from narrows.model.errors import FailedRunsError
from narrows.model.sweep import Run, Sweep
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.store.runs import save_failure, take_stock

log = logging.getLogger(__name__)


def _cost(run: Run) -> float:
    """Relative time, for the bar: a pass has a part per row and a part per cluster."""
    return 16 + run.k


def fit(store: Store, dataset: StoredDataset, sweep: Sweep, cluster: Cluster) -> None:
    ledger = take_stock(store, sweep.runs)
    for run in ledger.missing:
        if run.key in ledger.damaged:
            log.warning("%s: %s; computing it again.", run, ledger.damaged[run.key])
    log.info(
        "Sweep %s: %d runs, %d already done, %d to do.",
        sweep.id, len(sweep.runs), len(ledger.done), len(ledger.missing),
    )  # fmt: skip
    if not ledger.missing:
        return
    # The longest go first, so that the sweep does not end with one worker busy.
    waiting = {
        cluster.client.submit(
            fit_run, store.url, dataset.entry.path, run, pure=False, priority=_cost(run)
        ): run
        for run in sorted(ledger.missing, key=_cost, reverse=True)
    }
    failures = []
    with progress("Runs", [_cost(run) for run in ledger.missing]) as advance:
        for future in as_completed(waiting, loop=cluster.client.loop):
            run = waiting.pop(future)
            try:
                future.result()
            except Exception as error:  # One run's failure must not stop the others.
                reason = f"{type(error).__name__}: {error}"
                save_failure(store, run, reason)
                failures.append(f"{run}: {reason}")
            advance(_cost(run))
    if failures:
        raise FailedRunsError(
            f"{len(failures)} of {len(sweep.runs)} runs failed, the first being {failures[0]}\n"
            "The others are stored. `narrows status` lists the failures, and the same command "
            "tries them again."
        )
