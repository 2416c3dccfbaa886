"""What a sweep would do, with nothing written and no worker started."""

from collections.abc import Iterator, Mapping
from typing import Any

from narrows.flows.config.methods import wanted_graphs
from narrows.flows.config.resolve import sweep_of
from narrows.flows.config.sweep import Config
from narrows.flows.executors.backend import Capacity
from narrows.flows.executors.executor import Executor
from narrows.flows.resources.memory import check_fit, command_memory, dense_needs, memory_for
from narrows.flows.resources.tasks import fit_cost, seconds, share_of, task_cost, tasks_of
from narrows.matrix.kinds import MAIN
from narrows.methods.registry import find_method
from narrows.model.dataset import AnyDataset
from narrows.model.sweep import Sweep
from narrows.neighbours.search import parts
from narrows.store.matrices import matrix_metadata
from narrows.store.root import Store
from narrows.store.runs import scan_runs
from narrows.store.summaries import find_summaries
from narrows.wording import counted, duration, extent, size, text_table

STEP_COST = 0.6  # of a restart, for a step of recombination
PAIR_COST = 0.025  # of each row, for a graph

Work = tuple[str, int, list[float]]  # a title, the tasks planned, and the cost of each that is left


def _work(
    store: Store, config: Config, sweep: Sweep, rows: int, digests: Mapping[str, str]
) -> Iterator[Work]:
    for spec in dict.fromkeys(wanted_graphs(config).values()):
        is_done = store.collection("graphs").find(spec.key(digests), verify=False)
        costs = [PAIR_COST * len(part) for part in parts(rows)]
        yield "neighbours", len(costs), [] if is_done else costs
    wanted = share_of(sweep, rows, config)
    planned = tasks_of(wanted)
    missing = tasks_of(scan_runs(store, wanted).missing)
    for method_config in sweep.configs:
        method = method_config.name
        for title, refits in ("restarts", False), ("held-out refits", True):
            every, left = (
                [t for t in tasks if (t[0].config.name, t[0].is_refit) == (method, refits)]
                for tasks in (planned, missing)
            )
            if every:
                yield f"{method} {title}", len(every), [task_cost(task, rows) for task in left]
        if find_method(method_config.method).recombines(method_config.inputs) and not config.shard:
            each = max(1, min(sweep.restarts, sweep.recombine))
            each += 2 * (sweep.recombine > 0 and len(sweep.ks) > 1)
            costs = [STEP_COST * fit_cost(method_config.method, k) for k in sweep.ks] * each
            left_over = [] if find_summaries(store, sweep) else costs
            yield f"{method} recombination, at most", len(costs), left_over


def _times(
    work: list[Work], metadata: Mapping[str, Any], capacity: Capacity, split: bool
) -> Iterator[str]:
    rows = [
        [title, f"{planned:,}", f"{len(costs):,}"]
        + [duration(seconds(cost, metadata)) for cost in (max(costs, default=0), sum(costs))]
        for title, planned, costs in work
    ]
    yield from text_table([["", "tasks", "to do", "longest", "CPU time"], *rows])
    costs = [cost for _, _, some in work for cost in some] or [0]
    threads = capacity.workers * capacity.threads
    wall = seconds(max(sum(costs) / threads, 0 if split else max(costs)), metadata)
    yield ""
    yield f"Time: roughly {duration(wall)} on {counted(threads, 'thread')}, besides ingest."


def dry_run(store: Store, config: Config, data: AnyDataset, executor: Executor) -> Iterator[str]:
    """Ends in the refusal that the run would meet, if any."""
    metadata = matrix_metadata(data.matrix(MAIN))
    sweep = sweep_of(config, data)
    with executor:
        capacity = executor.capacity
        memory = memory_for(config, data, sweep, executor)
    rows, columns = metadata["shape"]
    yield f"Sweep {sweep.id}: {extent(rows, columns, metadata['nonzeros'])}."
    yield ""
    yield from _times(
        list(_work(store, config, sweep, rows, data.digests)), metadata, capacity, config.split_fits
    )
    where = (
        "stays in memory" if memory.cache(capacity) else "is streamed, through the temporary folder"
    )
    limit = f" of {size(capacity.memory)}" if capacity.memory else ""
    yield (
        f"Memory: about {size(memory.peak(capacity))}{limit} in each worker, and "
        f"{size(command_memory(metadata, sweep, config.split_fits))} in this command."
    )
    yield f"The matrix ({size(memory.matrix)}) {where}."
    yield from dense_needs(sweep)
    check_fit(memory, capacity, sweep)
