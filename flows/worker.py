"""What a Dask worker does. A task carries a URL and a description, never a matrix."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import lru_cache
from typing import Any, NamedTuple

from distributed import get_worker

from narrows.analysis.held_out import held_out_scores
from narrows.analysis.recombination import Step, take_step
from narrows.flows.clusters.backend import Capacity
from narrows.flows.estimate import Memory
from narrows.methods.registry import find_method
from narrows.model.classes import classes_of
from narrows.model.errors import ClusterError
from narrows.model.graph import NeighbourSpec
from narrows.model.kinds import GRAPH, GROUP, MAIN
from narrows.model.matrix import Matrix
from narrows.model.method import Crew, Method, Problem
from narrows.model.sweep import Recipe, Run
from narrows.proximity.neighbours import find_neighbours
from narrows.store.checkpoints import StoredCheckpoints
from narrows.store.datasets import StoredDataset
from narrows.store.entries import open_entry
from narrows.store.graphs import read_square, save_square
from narrows.store.matrices import CACHE
from narrows.store.root import Store
from narrows.store.runs import StoredResult, save_derived, save_refit, save_run, take_stock

_lock = threading.Lock()


class Site(NamedTuple):
    """What the tasks of a sweep have in common."""

    url: str
    dataset: str  # the path of its entry
    graphs: dict[str, str]  # the same, for each method that asked for one
    memory: Memory
    checkpoint_seconds: float = 0
    own: Capacity | None = None  # of the process, where there is no Dask worker


@lru_cache(maxsize=2)
def _open_dataset(url: str, dataset: str) -> tuple[Store, StoredDataset]:
    store = Store(url)
    if not store.exists:
        raise ClusterError(f"A worker sees no store at {url}. Put it on a shared disk or on S3.")
    return store, StoredDataset(open_entry(store.objects, dataset))


@lru_cache(maxsize=2)
def _open_graph(url: str, path: str) -> Matrix:
    return read_square(open_entry(Store(url).objects, path))


def _capacity(site: Site) -> Capacity | None:
    try:
        worker = get_worker()
    except ValueError:
        return site.own
    return Capacity(1, worker.state.nthreads, worker.memory_manager.memory_limit)


def _open(site: Site, recipe: Recipe | None = None) -> tuple[Store, dict[str, Matrix]]:
    with _lock:
        if capacity := _capacity(site):
            CACHE.resize(site.memory.cache(capacity))
        store, dataset = _open_dataset(site.url, site.dataset)
        matrices = {
            name: dataset.matrix(name) for name in (MAIN, *(recipe.inputs if recipe else ()))
        }
        if recipe and (graph := site.graphs.get(recipe.method)):
            matrices[GRAPH] = _open_graph(site.url, graph)
    return store, matrices


def list_neighbours(site: Site, spec: NeighbourSpec, part: range, key: str) -> None:
    store, matrices = _open(site)
    with _lock:
        sets = (
            classes_of(_open_dataset(site.url, site.dataset)[1].matrix(GROUP))
            if spec.between
            else None
        )
    lists = find_neighbours(matrices[MAIN], spec, part, sets=sets)
    save_square(store, "neighbours", key, lists, asdict(spec) | {"first_row": part.start})


def with_matrix(
    site: Site, function: Callable[..., Any], calls: list[tuple[Any, ...]]
) -> list[Any]:
    matrix = _open(site)[1][MAIN]
    return [function(matrix, *arguments) for arguments in calls]


@contextmanager
def _posed(
    site: Site, task: str, recipe: Recipe, k: int, seed: int, crew: Crew | None = None
) -> Iterator[tuple[Store, Method[Any], Problem[Any]]]:
    store, matrices = _open(site, recipe)
    method = find_method(recipe.method)
    if method.version != recipe.version:
        raise ClusterError(
            f"A worker has version {method.version} of {method.name}, not {recipe.version}. "
            "Install the same narrows everywhere."
        )
    keeper = StoredCheckpoints(store, task, site.checkpoint_seconds)
    yield (
        store,
        method,
        Problem(matrices, method.params.parse(recipe.params), k, seed, keeper, crew),
    )
    keeper.discard()


def fit_runs(site: Site, runs: list[Run], crew: Crew | None = None) -> None:
    """Fit runs that differ only in k, and store each as it ends.

    A task that was lost with its worker comes again, so it leaves out what is stored by now.
    """
    last = runs[-1]
    with _posed(site, last.task, last.recipe, last.k, last.seed, crew) as (store, method, problem):
        by_k = {run.k: run for run in _still_missing(store, runs)}
        started = time.perf_counter()
        for k, result in method.fit_each(problem, list(by_k)) if by_k else ():
            save_run(store, by_k[k], result.canonical(), time.perf_counter() - started)
            started = time.perf_counter()


def _still_missing(store: Store, runs: list[Run]) -> list[Run]:
    return take_stock(store, runs).missing if len(runs) > 1 else runs


def refit_runs(site: Site, runs: list[Run]) -> None:
    """The same for held-out refits, of which only the scores are kept."""
    last, by_k = runs[-1], {run.k: run for run in runs}
    with _posed(site, last.task, last.recipe, last.k, last.seed) as (store, method, problem):
        started = time.perf_counter()
        for k, batches in held_out_scores(method, problem, list(by_k)).items():
            save_refit(store, by_k[k], batches, (time.perf_counter() - started) / len(runs))


def derive_run(site: Site, recipe: Recipe, step: Step, parents: list[str]) -> float:
    """Take one step of recombination, from the entries of its parents. Returns its objective."""
    with _posed(site, step.key, recipe, step.k, step.seed) as (store, method, problem):
        labels = [StoredResult(open_entry(store.objects, path)).labels() for path in parents]
        started = time.perf_counter()
        result = take_step(method, problem, step, labels)
        origin = {"method": recipe.method, "operation": step.operation, "k": step.k}
        origin["parents"] = [parent.key for parent in step.parents]
        save_derived(store, step.key, origin, result, time.perf_counter() - started)
    return result.objective
