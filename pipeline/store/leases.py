"""Leases, by which commands that write to a store and `prune` keep out of each other's way.

A command first writes its own lease, and then looks at the others'. So of two that start at once,
at least one sees the other. Writers never exclude each other, and nothing else depends on a lease.
"""

import json
import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import psutil

from narrows.errors import StoreAccessError
from narrows.store.storage.objects import Objects

log = logging.getLogger(__name__)

RENEW_EVERY = 60  # seconds
LAPSE = 600  # seconds after its last renewal, at which a lease from another machine ends
# With no dash in its name, a lease is not taken for an artifact, by any release.
_FOLDER, _PREFIX = "checkpoints", "lease_"

Role = Literal["writer", "pruner"]


def _machine() -> str:
    """Identify the set of processes that this one can see: a host's, or a container's."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()


def _beginning(process: psutil.Process) -> float:
    """Return when a process began, in seconds from the boot, since the clock may be set."""
    return float(process.create_time() - psutil.boot_time())


class Holder(NamedTuple):
    """The content of a lease."""

    role: Role
    host: str
    machine: str
    pid: int
    began: float  # It tells the process from a later one with the same id.
    renewed: float
    sweep: str | None = None  # the writer's sweep, once that is recorded

    def __str__(self) -> str:
        return f"process {self.pid} on {self.host}"

    def is_alive(self) -> bool:
        """Return whether the holder may still act. One that is merely suspended may."""
        if self.machine != _machine() or not self.renewed:
            return time.time() - self.renewed < LAPSE
        try:
            process = psutil.Process(self.pid)
            return abs(_beginning(process) - self.began) < 2 and process.status() != "zombie"
        except psutil.NoSuchProcess:
            return False
        except psutil.AccessDenied:
            return True


class Lease:
    """This process's lease on a store. It is renewed from `take` until `release`."""

    def __init__(self, objects: Objects, role: Role) -> None:
        self._objects, self._name = objects, f"{_PREFIX}{secrets.token_hex(8)}"
        began = _beginning(psutil.Process())
        self._holder = Holder(role, socket.gethostname(), _machine(), os.getpid(), began, 0)
        self._released = threading.Event()
        self._renewals = threading.Thread(target=self._keep, daemon=True)

    def _write(self, renewed: float) -> None:
        content = json.dumps(self._holder._replace(renewed=renewed)._asdict()).encode()
        self._objects.put(f"{_FOLDER}/{self._name}", content)

    def _keep(self) -> None:
        while not self._released.wait(RENEW_EVERY):
            with suppress(OSError, StoreAccessError):
                self._write(time.time())

    def take(self) -> None:
        """Write the lease, unless it is held. A writer then waits for any `prune` to end."""
        if self._renewals.ident:
            return
        self._write(time.time())
        self._renewals.start()
        if self._holder.role == "writer" and (pruners := self.others("pruner")):
            log.info("Waiting for %s, which is pruning the store.", pruners[0])
            while self.others("pruner"):
                time.sleep(0.5)

    def record(self, sweep: str) -> None:
        """Tell `prune` that all which this writer uses now belongs to a recorded sweep."""
        self._holder = self._holder._replace(sweep=sweep)
        if self._renewals.ident:
            self._write(time.time())

    def others(self, role: Role) -> list[Holder]:
        """List the other live holders of a role, and remove the leases of those that have ended."""
        return [
            holder
            for holder in live_holders(self._objects, True, self._name)
            if holder.role == role
        ]

    def release(self) -> None:
        if not self._renewals.ident:
            return
        self._released.set()
        self._renewals.join()
        try:
            self._objects.remove(f"{_FOLDER}/{self._name}")
        except StoreAccessError:  # A bucket's policy may forbid deleting.
            with suppress(OSError, StoreAccessError):
                self._write(renewed=0)
        except OSError:
            pass  # It ends with this process, or lapses.


def live_holders(objects: Objects, tidy: bool = False, own: str = "") -> Iterator[Holder]:
    """Yield the holders of a store's leases. With `tidy`, remove the leases that have ended."""
    for name in objects.children(_FOLDER):
        if not name.startswith(_PREFIX) or "." in name or name == own:
            continue
        holder = None
        with suppress(ValueError, TypeError, KeyError):
            fields: dict[str, Any] = json.loads(objects.get(f"{_FOLDER}/{name}") or b"")
            holder = Holder(*(fields[field] for field in Holder._fields))
        if holder and holder.is_alive():
            yield holder
        elif tidy:
            with suppress(OSError, StoreAccessError):
                objects.remove(f"{_FOLDER}/{name}")
