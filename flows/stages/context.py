"""How a task opens its data on a worker. A task carries a URL and paths, never a matrix."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

from narrows.errors import ExecutorError
from narrows.flows.executors.backend import Capacity, memory_below_pause
from narrows.flows.executors.executor import Executor
from narrows.flows.resources.memory import Memory
from narrows.matrix.blocked import Matrix
from narrows.matrix.kinds import GRAPH, MAIN
from narrows.methods.registry import find_method
from narrows.model.method import Method
from narrows.model.problem import Problem
from narrows.model.sweep import MethodConfig
from narrows.store.artifacts import open_artifact
from narrows.store.checkpoints import StoredCheckpoints
from narrows.store.datasets import StoredDataset
from narrows.store.matrices import CACHE, read_square
from narrows.store.root import Store
from narrows.store.taxonomy.samples import sample_of

_lock = threading.Lock()


class Host(NamedTuple):
    """What tasks share with the main process, if they run on its threads."""

    store: Store
    capacity: Capacity
    has_checkpoints: bool  # whether the store had any when the stage began

    @classmethod
    def of(cls, store: Store, executor: Executor) -> "Host | None":
        if not executor.is_in_process:
            return None
        return cls(store, executor.capacity, bool(store.collection("checkpoints").keys()))


class TaskContext(NamedTuple):
    """What the tasks of a sweep have in common."""

    url: str
    dataset: str  # the path of the data set's artifact
    graphs: dict[str, str]  # the path of the graph's artifact, for each method that needs one
    memory: Memory
    checkpoint_seconds: float = 0
    host: Host | None = None  # set if tasks run in the main process and not on Dask
    sample_rows: int | None = None  # set if the sweep fits only the data set's first rows


@lru_cache(maxsize=2)
def _open_dataset(
    place: str | Store, dataset: str, sample_rows: int | None
) -> tuple[Store, StoredDataset]:
    store = Store(place) if isinstance(place, str) else place
    if not store.exists:
        raise ExecutorError(f"A worker sees no store at {place}. Put it on a shared disk or on S3.")
    return store, sample_of(StoredDataset(open_artifact(store.objects, dataset)), sample_rows)


@lru_cache(maxsize=2)
def _open_graph(url: str, path: str) -> Matrix:
    return read_square(open_artifact(Store(url).objects, path))


def _worker_capacity() -> Capacity | None:
    """Return the threads and memory of the Dask worker that runs this task, if one does."""
    from distributed import get_worker

    try:
        worker = get_worker()
    except ValueError:  # The main process leads a shared fit.
        return None
    memory = worker.memory_manager
    limit = memory_below_pause(memory.memory_limit, memory.memory_pause_fraction)
    return Capacity(1, worker.state.nthreads, limit)


def open_stored(context: TaskContext) -> tuple[Store, StoredDataset]:
    """Open the store and the data set, and size the cache of blocks for this worker."""
    with _lock:
        if capacity := context.host.capacity if context.host else _worker_capacity():
            CACHE.resize(context.memory.cache(capacity))
        store, dataset = _open_dataset(
            context.host.store if context.host else context.url,
            context.dataset,
            context.sample_rows,
        )
        dataset.matrix(MAIN)  # Opened under the lock, it is one object for all the threads.
    return store, dataset


def open_matrices(
    context: TaskContext, names: Iterable[str] = (), graph: str | None = None
) -> tuple[Store, dict[str, Matrix]]:
    """Open the main matrix, the further inputs in `names`, and the graph at a path, if any."""
    store, dataset = open_stored(context)
    with _lock:
        matrices = dataset.with_inputs(names)
        if graph:
            matrices[GRAPH] = _open_graph(context.url, graph)
    return store, matrices


@contextmanager
def open_problem(
    context: TaskContext,
    task: str,
    config: MethodConfig,
    k: int,
    seed: int,
) -> Iterator[tuple[Store, Method[Any], Problem[Any]]]:
    """Yield the store, method and problem of one fit. Discard its checkpoints if it succeeds."""
    store, matrices = open_matrices(context, config.inputs, context.graphs.get(config.method))
    method = find_method(config.method)
    if method.version != config.version:
        raise ExecutorError(
            f"A worker has version {method.version} of {method.name}, not {config.version}. "
            "Install the same narrows everywhere."
        )
    # Dask may be repeating a task that saved checkpoints on a worker that was then lost.
    may_resume = not context.host or context.host.has_checkpoints
    checkpoints = StoredCheckpoints(store, task, context.checkpoint_seconds, may_exist=may_resume)
    params = method.params.parse(config.params)
    yield store, method, Problem(matrices, params, k, seed, checkpoints)
    checkpoints.discard()
