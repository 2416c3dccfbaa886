"""The preload script of each worker of the embedded cluster."""

import signal


def dask_setup(worker: object) -> None:
    """Ignore Ctrl-C, because the main process closes the workers itself.

    A terminal sends the signal to the workers too, and each would print a traceback.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
