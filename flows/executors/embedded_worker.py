"""Preloaded by each worker of the embedded cluster."""

import signal


def dask_setup(worker: object) -> None:
    # A terminal sends Ctrl-C to the workers too, and each would print a traceback. The command
    # closes them itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
