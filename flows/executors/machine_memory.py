"""The memory that this process and its children may use."""

from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

import psutil

# Where each version of Linux's control groups keeps a group's limit.
_LIMIT_FILES = (
    ("", "memory.max"),
    ("", "memory.high"),
    ("memory", "memory.limit_in_bytes"),
)


@cache
def machine_memory(root: Path = Path("/")) -> int:
    """Return the least of the machine's memory and the limits on this process and its groups.

    Dask reads only the topmost control group, which is right in a container but not in a SLURM job.
    """
    limits = [int(psutil.virtual_memory().total)]
    with suppress(ImportError):  # Windows has no such module.
        import resource

        limits.append(resource.getrlimit(resource.RLIMIT_RSS)[1])
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            for mount, file in (pair for pair in _LIMIT_FILES if pair[0] in controllers.split(",")):
                own = PurePosixPath(group.lstrip("/"))
                for level in own, *own.parents:
                    with suppress(OSError, ValueError):  # The file may be absent, or say "max".
                        limits.append(
                            int((root / "sys/fs/cgroup" / mount / level / file).read_text())
                        )
    return min(limit for limit in limits if limit > 0)
