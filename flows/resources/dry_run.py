"""The dry run, which estimates a sweep's tasks, time and memory and writes nothing."""

from collections.abc import Iterator, Mapping
from typing import Any

from narrows.flows.config.methods import needed_graphs
from narrows.flows.config.resolve import sweep_of, with_ladders
from narrows.flows.config.sampling import sample_note, sampled, sampling_of
from narrows.flows.config.sweep import Config
from narrows.flows.executors.backend import Capacity
from narrows.flows.executors.executor import Executor
from narrows.flows.resources.memory import check_memory, command_memory, dense_notes, memory_for
from narrows.flows.resources.tasks import (
    PAIR_COST,
    STEP_COST,
    fit_cost,
    seconds,
    shard_runs,
    sweep_seconds,
    task_cost,
    tasks_of,
)
from narrows.matrix.kinds import MAIN
from narrows.methods.registry import find_method
from narrows.model.dataset import AnyDataset, Dataset
from narrows.model.problem import rows_to_cluster
from narrows.model.sweep import Ladder, MethodConfig, Sweep
from narrows.neighbours.search import parts
from narrows.selection.ladder import next_rungs
from narrows.store.datasets import StoredDataset
from narrows.store.matrices import matrix_metadata
from narrows.store.root import Store
from narrows.store.runs import scan_runs
from narrows.store.summaries import find_summaries
from narrows.wording import counted, duration, matrix_size, size, text_table

Work = tuple[str, int, list[float]]  # a title, the number of tasks, and each remaining task's cost


def _work(store: Store, config: Config, sweep: Sweep, data: AnyDataset) -> Iterator[Work]:
    """Yield the work of each graph, and of each method's restarts, refits and recombination."""
    rows = data.matrix(MAIN).shape[0]
    for spec in dict.fromkeys(needed_graphs(config, data.matrix(MAIN)).values()):
        is_done = bool(store.collection("graphs").find(spec.key(data.digests), verify=False))
        costs = [PAIR_COST * len(part) for part in parts(rows)]
        yield "neighbours", len(costs), [] if is_done else costs
    wanted = shard_runs(sweep, rows, config)
    missing = scan_runs(store, wanted).missing
    for method in sweep.configs:
        for title, is_refit in ("restarts", False), ("held-out refits", True):
            group = method.name, is_refit
            if planned := tasks_of(r for r in wanted if (r.config.name, r.is_refit) == group):
                left = tasks_of(r for r in missing if (r.config.name, r.is_refit) == group)
                yield f"{method.name} {title}", len(planned), [task_cost(t, rows) for t in left]
        costs = [STEP_COST * fit_cost(method.method, k) for k in sweep.ks_of(method)]
        is_done = bool(find_summaries(store, sweep))
        if sweep.takes_consensus(method) and not config.shard:
            yield f"{method.name} consensus", len(costs), [] if is_done else costs
        elif find_method(method.method).recombines(method.inputs) and not config.shard:
            steps_per_k = max(1, min(sweep.restarts, sweep.recombine))
            if sweep.recombine > 0 and len(sweep.ks) > 1:
                steps_per_k += 2  # Each k is also recombined with the k on either side.
            costs *= steps_per_k
            yield f"{method.name} recombination, at most", len(costs), [] if is_done else costs


def _is_shared(config: MethodConfig, sweep: Sweep, data: AnyDataset) -> bool:
    matrices = {name: data.matrix(name) for name in (MAIN, *config.inputs)}
    return find_method(config.method).cost.shares(matrices, max(sweep.ks_of(config)))


def _times(
    work: list[Work], metadata: Mapping[str, Any], capacity: Capacity, is_shared: bool
) -> Iterator[str]:
    """Yield the table of tasks and CPU times, and then the estimated wall-clock time."""
    rows = [
        [title, f"{planned:,}", f"{len(costs):,}"]
        + [duration(seconds(cost, metadata)) for cost in (max(costs, default=0), sum(costs))]
        for title, planned, costs in work
    ]
    yield from text_table([["", "tasks", "to do", "longest", "CPU time"], *rows])
    costs = [cost for _, _, some in work for cost in some] or [0]
    threads = capacity.workers * capacity.threads
    wall = seconds(max(sum(costs) / threads, 0 if is_shared else max(costs)), metadata)
    yield ""
    yield f"Time: roughly {duration(wall)} on {counted(threads, 'thread')}, besides ingest."


def dry_run(
    store: Store, config: Config, whole: StoredDataset | Dataset, executor: Executor
) -> Iterator[str]:
    """Yield the lines of the estimate, and then raise InputError if the sweep would not fit."""
    sampling = sampling_of(config, whole)
    data = sampled(whole, sampling)
    metadata = matrix_metadata(data.matrix(MAIN))
    sweep = sweep_of(config, data, sampling)
    if searching := sweep.ladders:
        rows = rows_to_cluster(data.matrix(MAIN))
        rungs = next_rungs({}, rows)
        sweep = with_ladders(sweep, dict.fromkeys(searching, Ladder(tried=rungs, chosen=rungs[-1])))
    executor.expect(sweep_seconds(sweep, metadata))
    with executor:
        capacity = executor.capacity
        memory = memory_for(config, data, sweep, executor)
    rows, columns = metadata["shape"]
    name = "The sweep" if searching else f"Sweep {sweep.id}"
    yield f"{name}: {matrix_size(rows, columns, metadata['nonzeros'])}."
    if sampling:
        yield f"{sample_note(sampling)} These figures are for the sample."
    if searching:
        yield f"The search decides k. These figures suppose that it ends at k={sweep.ks[-1]}."
    yield ""
    work = list(_work(store, config, sweep, data))
    is_shared = config.split_fits or all(_is_shared(c, sweep, data) for c in sweep.configs)
    yield from _times(work, metadata, capacity, is_shared)
    own = command_memory(metadata, sweep, memory, capacity, config.split_fits)
    limit = f" of {size(capacity.memory)}" if capacity.memory else ""
    yield (
        f"Memory: about {size(memory.peak(capacity))}{limit} in each worker, and "
        f"{size(own)} in this command."
    )
    is_cached = memory.cache(capacity)
    where = "stays in memory" if is_cached else "is streamed, through the temporary folder"
    yield f"The matrix ({size(memory.matrix)}) {where}."
    yield from dense_notes(sweep)
    check_memory(memory, capacity, sweep)
