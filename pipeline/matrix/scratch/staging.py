"""Where the jobs of reading an input run, and where their arrays wait for the next job.

A job is a function that can be pickled. It hands groups of one-dimensional arrays to `put`, and
returns a few facts as JSON values. Its caller gets those facts and a loader for each group, so the
caller need never hold the arrays.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from narrows.matrix.scratch.files import Arrays, ScratchFile

T = TypeVar("T")

Put = Callable[[Arrays], int]  # keeps a group of arrays, and returns its number
Job = Callable[[Put], Any]
Load = Callable[[], Arrays]
ReadBytes = Callable[[range], bytes]  # gives some bytes of one file, and can be pickled


class Output(NamedTuple):
    facts: Any
    groups: Sequence[Load]


def run_here(job: Job, scratch: ScratchFile) -> Output:
    groups: list[Load] = []

    def put(arrays: Arrays) -> int:
        groups.append(scratch.keep(arrays))
        return len(groups) - 1

    return Output(job(put), groups)


class Staging:
    """Runs the jobs one by one in this process, and keeps their arrays in temporary files.

    The flows have a subclass that runs them on the workers, and keeps their arrays in the store.
    """

    sorted_at_once = 2**20  # the nonzeros that one job of the shuffle takes
    bytes_at_once = 2**23  # the strings that one job holds

    def shares(self, path: Path) -> bool:
        """Return whether jobs run elsewhere, and can open this file there."""
        return False

    def reader(self, path: Path) -> ReadBytes | None:
        """Return how jobs that run elsewhere can read parts of this file, if they can."""
        return None

    def run(
        self, title: str, jobs: Iterable[Job], expected: int = 1, here: bool = False
    ) -> Iterator[Output]:
        """Yield the outputs of about `expected` jobs, in order. `here` keeps them off workers."""
        scratch = ScratchFile()
        return (run_here(job, scratch) for job in jobs)

    def map(self, title: str, calls: Sequence[Callable[[], T]]) -> list[T]:
        """Return the results of some calls, of which nothing is kept for a later attempt."""
        return [call() for call in calls]


HERE = Staging()
