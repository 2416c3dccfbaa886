"""The back end for an existing Dask scheduler, which the user runs."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from distributed import Client, Security
from distributed.comm.core import FatalCommClosedError

from narrows.errors import InputError, TransientError
from narrows.flows.config.compute import ExecutorOptions
from narrows.flows.executors.dask_backend import DaskBackend
from narrows.flows.executors.worker_watch import WorkerWatch

TIMEOUT = 10  # seconds
_TLS_ERRORS = FatalCommClosedError, ssl.SSLError


def _security(options: ExecutorOptions) -> Any:
    """Return the TLS settings. Files that are not given come from Dask's own config."""
    files = {
        "tls_ca_file": options.tls_ca,
        "tls_client_cert": options.tls_cert,
        "tls_client_key": options.tls_key,
    }
    given = {name: os.path.expanduser(file) for name, file in files.items() if file}  # noqa: PTH111
    for file in given.values():
        if not os.access(file, os.R_OK):
            raise InputError(f"Cannot read the TLS file {file}.")
    security: Any = Security(**given)
    address = str(options.scheduler)
    if address.startswith("tls://") and not (security.tls_ca_file and security.tls_client_cert):
        raise InputError(f"{address} needs `tls_ca` and `tls_cert`, and perhaps `tls_key`.")
    return security


@contextmanager
def existing(options: ExecutorOptions) -> Iterator[DaskBackend]:
    """Connect to the scheduler, check the versions of narrows there, and yield its back end."""
    address, security = options.scheduler, _security(options)
    try:
        client = Client(address, timeout=TIMEOUT, security=security, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        # A refused certificate or a malformed address will not mend itself. The rest may.
        is_mistake = not isinstance(error, OSError) or isinstance(error, _TLS_ERRORS)
        raise (InputError if is_mistake else TransientError)(
            f"Cannot reach a Dask scheduler at {address}: {error}. Check the address and any TLS "
            "files, or leave out `scheduler` to use an embedded cluster."
        ) from None
    with client, WorkerWatch(client, replaces=False):
        backend = DaskBackend(client)
        backend.check_versions()
        backend.check()
        yield backend
