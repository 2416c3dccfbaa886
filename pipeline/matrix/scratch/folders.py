"""Temporary folders that are removed even if their process is killed.

A process holds a lock on each of its folders, which the system releases when the process ends in
any way. So a later process can tell that a folder is abandoned, and remove it.
"""

import errno
import hashlib
import secrets
import shutil
import socket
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
    with suppress(OSError):  # Windows refuses this, and there filelock removes the file itself.
        Path(lock.lock_file).unlink()
    lock.release()


def _new_lock(parent: Path | str) -> FileLock:
    """Return the lock of a folder that does not exist yet, held if the file system has locks."""
    while True:
        file = Path(parent, f"{_PREFIX}{secrets.token_hex(6)}.lock")
        lock = FileLock(file, thread_local=False, mode=0o600)
        try:
            lock.acquire()
        except NotImplementedError:  # Some cluster file systems have no locks.
            return lock
        # In the moment between making the file and locking it, it looks abandoned to others.
        if file.exists():
            return lock
        lock.release()


class ScratchFolder:
    """A new folder that only this user can read, in `parent` or else in the temporary folder.

    It is removed at the end of a `with` block, or when this object is collected.
    """

    def __init__(self, parent: Path | str | None = None) -> None:
        lock = _new_lock(parent or gettempdir())
        self.path = Path(lock.lock_file).with_suffix("")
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
