"""The staging of a large input: its jobs run on the workers, and the store keeps their outputs."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Self, TypeVar

from narrows import __version__
from narrows.errors import InputError, NarrowsError, StoreAccessError
from narrows.flows.executors.executor import Executor
from narrows.flows.executors.progress import LOG_EVERY, progress
from narrows.flows.resources.memory import has_room_to_read
from narrows.io.locate.spans import read_range
from narrows.io.source import Source
from narrows.matrix.scratch.staging import Job, Output, ReadBytes, Staging
from narrows.matrix.shuffle import MOST_AT_ONCE
from narrows.model.keys import content_key
from narrows.store.checkpoints import COLLECTION
from narrows.store.ingest.staged import PREFIX, output_of, removals, run_job, staged_paths
from narrows.store.root import Store

log = logging.getLogger(__name__)

T = TypeVar("T")


def _stamps(files: Sequence[Path]) -> list[tuple[int, int]] | None:
    with suppress(OSError):
        return [(found.st_size, int(found.st_mtime)) for found in map(Path.stat, files)]
    return None


def _can_read(read: ReadBytes) -> bool:
    try:
        read(range(1))
    except NarrowsError:
        return False
    return True


class WorkerStaging(Staging):
    """Runs jobs as tasks. A job whose output an interrupted command left is not run again.

    `key` stands for the content and the settings of the input, `source`.
    """

    sorted_at_once = MOST_AT_ONCE
    bytes_at_once = 2**26

    def __init__(self, store: Store, executor: Executor, key: str, source: Source) -> None:
        files = source.files()
        self._store, self._executor, self._rounds = store, executor, count()
        self._stored = store.collection(COLLECTION)
        self._has_room = has_room_to_read(executor.capacity)
        self._is_shared = bool(files) and self._has_room
        if self._is_shared:
            self._is_shared = [*executor.in_order([partial(_stamps, files)])] == [_stamps(files)]
        self._origins = source.origins() if self._has_room and not self._is_shared else {}
        # The workers' credentials may be good for the store alone.
        probes = [partial(_can_read, read) for read in islice(self._origins.values(), 1)]
        if not all(executor.in_order(probes)):
            self._origins = {}
        self._key = key
        self._titles: set[str] = set()
        self._prefix = f"{PREFIX}{key}.{content_key(__version__, self._is_shared)[:8]}"

    def __enter__(self) -> Self:
        if staged_paths(self._stored, self._prefix):
            log.info("Reading goes on from the parts that are stored.")
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        """Remove the outputs, unless another attempt could use them. `prune` removes the rest."""
        if error is None or isinstance(error, InputError):
            with suppress(OSError, StoreAccessError):
                deque(self._executor.in_order(removals(self._store, self._key)), maxlen=0)

    def shares(self, path: Path) -> bool:
        return self._is_shared

    def reader(self, path: Path) -> ReadBytes | None:
        return partial(read_range, path) if self.shares(path) else self._origins.get(path)

    def _results(
        self, title: str, calls: Iterable[Callable[[], T]], expected: int, here: bool = False
    ) -> Iterator[T]:
        is_here = here or not self._has_room
        results = (call() for call in calls) if is_here else self._executor.in_order(calls)
        # A step may take many rounds, and only the first and the slow ones get a line in the log.
        least_seconds = LOG_EVERY if title in self._titles else 0.0
        self._titles.add(title)
        with progress(title, [1.0] * expected, least_seconds=least_seconds) as advance:
            for done, result in enumerate(results, 1):
                advance(1, further=[1.0] * (done > expected))
                yield result

    def run(
        self, title: str, jobs: Iterable[Job], expected: int = 1, here: bool = False
    ) -> Iterator[Output]:
        stem = f"{self._prefix}.{next(self._rounds)}"
        calls = (
            partial(run_job, self._store.objects, key, self._stored.paths(key), job)
            for number, job in enumerate(jobs)
            for key in [f"{stem}.{number}"]
        )
        return map(output_of, self._results(title, calls, expected, here))

    def map(self, title: str, calls: Sequence[Callable[[], T]]) -> list[T]:
        return [*self._results(title, calls, len(calls))] if calls else []
