"""Preloaded by each worker that runs as a job."""

import signal


def dask_setup(worker: object) -> None:
    # Dask's own shutdown can hang, holding a job that was cancelled. Nothing needs saving: what
    # is done is in the store.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
