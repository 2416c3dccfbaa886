"""The preload script of each worker that runs as a batch job."""

import signal


def dask_setup(worker: object) -> None:
    """Let SIGTERM end the worker at once.

    Dask's own shutdown can hang and keep a cancelled job alive. Nothing needs saving, because
    finished work is in the store.
    """
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
