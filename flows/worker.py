"""What a Dask worker does. A task carries a URL and a description, never a matrix."""

import threading
import time
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from distributed import get_worker

from narrows.analysis.held_out import held_out_scores
from narrows.analysis.recombination import Step, take_step
from narrows.methods.registry import find_method
from narrows.model.dataset import GRAPH, MAIN
from narrows.model.graph import NeighbourSpec
from narrows.model.matrix import Matrix
from narrows.model.method import Method, Problem
from narrows.model.sweep import Recipe, Run
from narrows.proximity.neighbours import find_neighbours
from narrows.store.datasets import StoredDataset
from narrows.store.entries import open_entry
from narrows.store.graphs import read_square, save_square
from narrows.store.matrices import CACHE
from narrows.store.root import Store
from narrows.store.runs import StoredResult, save_derived, save_refit, save_run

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


@lru_cache(maxsize=2)
def _open_graph(url: str, path: str) -> Matrix:
    return read_square(open_entry(Store(url).objects, path))


def list_neighbours(url: str, dataset: str, spec: NeighbourSpec, part: range, key: str) -> None:
    with _lock:
        store, matrices = _open(url, dataset)
    lists = find_neighbours(matrices[MAIN], spec, part)
    save_square(store, "neighbours", key, lists, asdict(spec) | {"first_row": part.start})


def _pose(
    url: str, dataset: str, graph: str | None, recipe: Recipe, k: int, seed: int
) -> tuple[Store, Method[Any], Problem[Any]]:
    with _lock:
        store, matrices = _open(url, dataset)
        if graph:
            matrices = matrices | {GRAPH: _open_graph(url, graph)}
    method = find_method(recipe.method)
    if method.version != recipe.version:
        raise RuntimeError(
            f"this worker has version {method.version} of {method.name}, not {recipe.version}; "
            "install the same narrows everywhere"
        )
    return store, method, Problem(matrices, method.params.parse(recipe.params), k, seed)


def fit_runs(url: str, dataset: str, graph: str | None, runs: list[Run]) -> None:
    """Fit runs that differ only in k, and store each as it ends. Doing so twice is harmless."""
    by_k = {run.k: run for run in runs}
    store, method, problem = _pose(url, dataset, graph, runs[0].recipe, max(by_k), runs[0].seed)
    started = time.perf_counter()
    for k, result in method.fit_each(problem, sorted(by_k)):
        save_run(store, by_k[k], result.canonical(), time.perf_counter() - started)
        started = time.perf_counter()


def refit_runs(url: str, dataset: str, graph: str | None, runs: list[Run]) -> None:
    """The same for held-out refits, of which only the scores are kept."""
    by_k = {run.k: run for run in runs}
    store, method, problem = _pose(url, dataset, graph, runs[0].recipe, max(by_k), runs[0].seed)
    started = time.perf_counter()
    for k, batches in held_out_scores(method, problem, sorted(by_k)).items():
        save_refit(store, by_k[k], batches, (time.perf_counter() - started) / len(runs))


def derive_run(
    url: str, dataset: str, graph: str | None, recipe: Recipe, step: Step, parents: list[str]
) -> float:
    """Take one step of recombination, from the entries of its parents. Returns its objective."""
    store, method, problem = _pose(url, dataset, graph, recipe, step.k, step.seed)
    labels = [StoredResult(open_entry(store.objects, path)).labels() for path in parents]
    started = time.perf_counter()
    result = take_step(method, problem, step, labels)
    origin = {"method": recipe.method, "operation": step.operation, "k": step.k}
    origin["parents"] = [parent.key for parent in step.parents]
    save_derived(store, step.key, origin, result, time.perf_counter() - started)
    return result.objective
