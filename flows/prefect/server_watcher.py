"""A process that ends Prefect's temporary server if the server's parent is killed.

Prefect stops that server in an exit handler, which `kill -9` skips. The watcher's standard input
is a pipe from the same parent, so it closes however the parent ends.
"""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache

import psutil

_SERVER_APPLICATION = "prefect.server.api.server:create_app"


@cache
def watch_temporary_server() -> subprocess.Popen[bytes]:
    """Start the watcher of this process's temporary server, which may start later."""
    return subprocess.Popen(
        [sys.executable, "-P", __file__, str(os.getpid())],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C in the terminal is for the parent.
    )


def _servers_of(parent: psutil.Process) -> list[psutil.Process]:
    servers = []
    with suppress(psutil.Error):
        for child in parent.children():
            with suppress(psutil.Error):
                if _SERVER_APPLICATION in child.cmdline():
                    servers.append(child)
    return servers


def _watch(parent: psutil.Process) -> None:
    pipe = threading.Thread(target=sys.stdin.buffer.read)
    pipe.start()
    servers: list[psutil.Process] = []
    while pipe.is_alive():
        # Prefect starts another server if the first finds its port taken.
        if not any(server.is_running() for server in servers):
            servers = _servers_of(parent)
        pipe.join(0.1)
    for server in servers:
        with suppress(psutil.Error):
            server.terminate()
    for server in psutil.wait_procs(servers, timeout=5)[1]:
        with suppress(psutil.Error):
            server.kill()


if __name__ == "__main__":
    _watch(psutil.Process(int(sys.argv[1])))
