"""The memory that this process and its children may use."""

from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from distributed.system import MEMORY_LIMIT

# Where each version of Linux's control groups keeps a group's limit.
_LIMIT_FILES = {"": ("", "memory.max"), "memory": ("memory", "memory.limit_in_bytes")}


@cache
def machine_memory(root: Path = Path("/")) -> int:
    """Return Dask's limit, or that of this process's control group or any above it if it is less.

    Dask reads only the topmost group, which is right in a container but not in a SLURM job.
    """
    limits = [int(MEMORY_LIMIT)]
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            for name in _LIMIT_FILES.keys() & controllers.split(","):
                mount, file = _LIMIT_FILES[name]
                own = PurePosixPath(group.lstrip("/"))
                for level in own, *own.parents:
                    with suppress(OSError, ValueError):  # The file may be absent, or say "max".
                        limits.append(
                            int((root / "sys/fs/cgroup" / mount / level / file).read_text())
                        )
    return min(limits)
