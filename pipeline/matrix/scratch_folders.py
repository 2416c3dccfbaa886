"""Temporary folders that are removed even if their process is killed.

A process holds a lock on each of its folders, which the system releases when the process ends in
any way. So a later process can tell that a folder is abandoned, and remove it.
"""

import errno
import hashlib
import secrets
import shutil
import socket
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir

from filelock import FileLock, Timeout

from narrows.errors import TransientError

# Machines may share a temporary folder and not its locks, so each clears only its own.
_PREFIX = f"narrows-{hashlib.sha256(socket.gethostname().encode()).hexdigest()[:6]}-"


def _remove(lock: FileLock) -> None:
    """Remove the folder of a lock that is held, and then the lock."""
    shutil.rmtree(lock.lock_file.removesuffix(".lock"), ignore_errors=True)
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()


class ScratchFolder:
    """A new folder that only this user can read, in `parent` or else in the temporary folder.

    It is removed at the end of a `with` block, or when this object is collected.
    """

    def __init__(self, parent: Path | str | None = None) -> None:
        self.path = Path(parent or gettempdir(), _PREFIX + secrets.token_hex(6))
        lock = FileLock(f"{self.path}.lock", thread_local=False, mode=0o600)
        with suppress(NotImplementedError):  # Some cluster file systems have no locks.
            lock.acquire()
        self.remove = weakref.finalize(self, _remove, lock)
        self.path.mkdir(mode=0o700)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *error: object) -> None:
        self.remove()


def remove_abandoned_folders(parent: Path | str | None = None) -> None:
    """Remove the scratch folders whose processes have ended. Other users' are left alone."""
    for file in Path(parent or gettempdir()).glob(f"{_PREFIX}*.lock"):
        with suppress(Timeout, OSError, NotImplementedError):
            lock = FileLock(file, thread_local=False, mode=0o600)
            # Between making its lock and taking it, a live process has no folder yet.
            if file.with_suffix("").exists() or time.time() - file.stat().st_mtime > 60:
                lock.acquire(blocking=False)
                _remove(lock)


def is_full(error: BaseException) -> bool:
    """Return whether an error says that a disk, or the user's share of it, is full."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def full_temporary_folder(error: BaseException) -> TransientError:
    return TransientError(
        f"The temporary folder {gettempdir()} is full ({getattr(error, 'strerror', error)}). Make "
        "room there, or set TMPDIR to a larger disk."
    )


@contextmanager
def naming_temporary_folder() -> Iterator[None]:
    """Name the temporary folder if the disk fills up, in a block that writes nowhere else."""
    try:
        yield
    except OSError as error:
        if is_full(error):
            raise full_temporary_folder(error) from None
        raise
