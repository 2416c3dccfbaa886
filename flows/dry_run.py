"""What a sweep would do, with nothing written and no worker started."""

from collections.abc import Iterator, Mapping
from typing import Any

from narrows.analysis.wording import duration, size
from narrows.flows.clusters.backend import Capacity
from narrows.flows.config import Config
from narrows.flows.display import table
from narrows.flows.estimate import (
    check_fit,
    command_memory,
    dense_needs,
    fit_cost,
    seconds,
    task_cost,
    tasks_of,
)
from narrows.flows.fit import share_of
from narrows.flows.ingest import Intake
from narrows.flows.plan import memory_for, sweep_of
from narrows.flows.recipes import wanted_graphs
from narrows.flows.stages import prepare
from narrows.io.source import Source
from narrows.methods.registry import find_method
from narrows.model.kinds import MAIN
from narrows.model.sweep import Sweep
from narrows.model.words import counted, extent
from narrows.proximity.neighbours import parts
from narrows.store.matrices import facts_of
from narrows.store.root import Store
from narrows.store.runs import take_stock
from narrows.store.summaries import find_summaries

STEP_COST = 0.6  # of a restart, for a step of recombination
PAIR_COST = 0.025  # of each row, for a graph

Work = tuple[str, int, list[float]]  # a title, the tasks planned, and the cost of each that is left


def _work(
    store: Store, config: Config, sweep: Sweep, rows: int, digests: Mapping[str, str]
) -> Iterator[Work]:
    for spec in dict.fromkeys(wanted_graphs(config).values()):
        is_done = store.shelf("graphs").find(spec.key(digests), verify=False)
        costs = [PAIR_COST * len(part) for part in parts(rows)]
        yield "neighbours", len(costs), [] if is_done else costs
    wanted = share_of(sweep, rows, config)
    planned = tasks_of(wanted)
    missing = tasks_of(take_stock(store, wanted).missing)
    for recipe in sweep.recipes:
        method = recipe.name
        for title, refits in ("restarts", False), ("held-out refits", True):
            every, left = (
                [t for t in tasks if (t[0].recipe.name, t[0].is_refit) == (method, refits)]
                for tasks in (planned, missing)
            )
            if every:
                yield f"{method} {title}", len(every), [task_cost(task, rows) for task in left]
        if find_method(recipe.method).recombines(recipe.inputs) and not config.shard:
            each = max(1, min(sweep.restarts, sweep.recombine))
            each += 2 * (sweep.recombine > 0 and len(sweep.ks) > 1)
            costs = [STEP_COST * fit_cost(recipe.method, k) for k in sweep.ks] * each
            left_over = [] if find_summaries(store, sweep) else costs
            yield f"{method} recombination, at most", len(costs), left_over


def _times(
    work: list[Work], facts: Mapping[str, Any], capacity: Capacity, split: bool
) -> Iterator[str]:
    rows = [
        [title, f"{planned:,}", f"{len(costs):,}"]
        + [duration(seconds(cost, facts)) for cost in (max(costs, default=0), sum(costs))]
        for title, planned, costs in work
    ]
    yield from table([["", "tasks", "to do", "longest", "CPU time"], *rows])
    costs = [cost for _, _, some in work for cost in some] or [0]
    threads = capacity.workers * capacity.threads
    wall = seconds(max(sum(costs) / threads, 0 if split else max(costs)), facts)
    yield ""
    yield f"Time: roughly {duration(wall)} on {counted(threads, 'thread')}, besides ingest."


def dry_run(config: Config) -> Iterator[str]:
    """Ends in the refusal that the run would meet, if any."""
    store, source, cluster = prepare(config)
    assert isinstance(source, Source)
    intake = Intake(store, source)
    data = intake.stored() or intake.read(map)[0]
    facts = facts_of(data.matrices[MAIN])
    sweep = sweep_of(config, data)
    with cluster:
        capacity = cluster.capacity
        memory = memory_for(config, data, sweep, cluster)
    rows, columns = facts["shape"]
    yield f"Sweep {sweep.id}: {extent(rows, columns, facts['nonzeros'])}."
    yield ""
    yield from _times(
        list(_work(store, config, sweep, rows, data.digests)), facts, capacity, config.split_fits
    )
    where = (
        "stays in memory" if memory.cache(capacity) else "is streamed, through the temporary folder"
    )
    limit = f" of {size(capacity.memory)}" if capacity.memory else ""
    yield (
        f"Memory: about {size(memory.peak(capacity))}{limit} in each worker, and "
        f"{size(command_memory(facts, sweep, config.split_fits))} in this command."
    )
    yield f"The matrix ({size(memory.matrix)}) {where}."
    yield from dense_needs(sweep)
    check_fit(memory, capacity, sweep)
