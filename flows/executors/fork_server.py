"""The process from which the embedded cluster's workers are forked.

It imports the workers' code once for all of them, while the main process imports its own.
"""

import multiprocessing
import os
import tempfile
from functools import cache

START_METHOD = "forkserver" if "forkserver" in multiprocessing.get_all_start_methods() else "spawn"

# A socket's path has at most 103 bytes on macOS, and 61 of them follow the temporary folder.
MAX_SOCKET_PARENT = 42
ENVIRONMENT = {
    "PYTHONSAFEPATH": "1",  # A user's own copy.py or token.py must not shadow the standard one.
    # Each task uses one thread.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # Fits allocate and free tables of a few MB at every step. Under Dask's own setting, malloc
    # returns them to the system each time, which costs a page fault for every 4 kB.
    "MALLOC_TRIM_THRESHOLD_": str(2**26),
    "MALLOC_MMAP_THRESHOLD_": str(2**24),
}


@cache
def _socket_folder() -> str:
    """Return a scratch folder for the server's socket, with a path that is short enough."""
    from multiprocessing.util import Finalize

    from narrows.matrix.scratch.folders import ScratchFolder, remove_abandoned_folders

    is_short = len(os.fsencode(tempfile.gettempdir())) <= MAX_SOCKET_PARENT
    parent = tempfile.gettempdir() if is_short else "/tmp"
    remove_abandoned_folders(parent)
    folder = ScratchFolder(parent)
    # At exit multiprocessing must first remove its own folder in there, at priority -100.
    folder.remove.atexit = False
    Finalize(None, folder.__exit__, exitpriority=-200)
    return str(folder.path)


def start_fork_server() -> None:
    """Start the fork server, unless it is running, without waiting. It ends with this process."""
    if START_METHOD != "forkserver":
        return
    from multiprocessing import forkserver

    added = {name: value for name, value in ENVIRONMENT.items() if name not in os.environ}
    os.environ.update(added)
    usual, tempfile.tempdir = tempfile.tempdir, _socket_folder()
    try:
        forkserver.set_forkserver_preload(["narrows.flows.stages.workers.imports"])
        forkserver.ensure_running()
    finally:
        tempfile.tempdir = usual
        for name in added:
            del os.environ[name]
