"""What a Dask worker does. A task carries a URL and a description, never a matrix."""

import threading
import time
from functools import lru_cache

from distributed import get_worker

from narrows.methods.registry import find_method
from narrows.model.matrix import Matrix
from narrows.model.method import Problem
from narrows.model.sweep import Run
from narrows.store.datasets import StoredDataset
from narrows.store.entries import open_entry
from narrows.store.matrices import CACHE
from narrows.store.root import Store
from narrows.store.runs import save_run

CACHE_SHARE = 0.3  # of the worker's memory limit; Dask pauses a worker at 0.8

_lock = threading.Lock()


@lru_cache(maxsize=2)
def _open(url: str, dataset: str) -> tuple[Store, dict[str, Matrix]]:
    if limit := get_worker().memory_manager.memory_limit:
        CACHE.budget = int(limit * CACHE_SHARE)
    store = Store(url)
    if not store.exists:
        raise FileNotFoundError(f"this worker sees no store at {url}; it must be on a shared disk")
    return store, StoredDataset(open_entry(store.objects, dataset)).matrices


def fit_run(url: str, dataset: str, run: Run) -> None:
    """Fit one run and store it. Doing so twice is harmless."""
    with _lock:
        store, matrices = _open(url, dataset)
    method = find_method(run.recipe.method)
    if method.version != run.recipe.version:
        raise RuntimeError(
            f"this worker has version {method.version} of {method.name}, not {run.recipe.version}; "
            "install the same narrows everywhere"
        )
    started = time.perf_counter()
    result = method.fit(Problem(matrices, method.params.parse(run.recipe.params), run.k, run.seed))
    save_run(store, run, result.canonical(), time.perf_counter() - started)
