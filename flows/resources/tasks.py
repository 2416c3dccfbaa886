"""The tasks of a sweep, a shard's share of them, and estimates of their time."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import log2
from typing import Any

from narrows.flows.config.compute import ComputeOptions
from narrows.methods.registry import find_method
from narrows.model.sweep import Run, Sweep
from narrows.selection.folds import folds

Task = list[Run]  # the runs that one fit yields, in ascending k
SECONDS_PER_NONZERO = 3e-9  # for one unit of cost, on the machine of docs/speed.md
SECONDS_PER_TASK = 0.01  # what a task takes on any matrix, however small
STEP_COST = 0.6  # the cost of a recombination step, as a share of the cost of a restart
PAIR_COST = 0.025  # the cost of finding the neighbours of one row


def tasks_of(runs: Iterable[Run]) -> list[Task]:
    """Group runs by the fit that yields them."""
    grouped: dict[str, Task] = defaultdict(list)
    for run in runs:
        grouped[run.task].append(run)
    return list(grouped.values())


def fit_cost(method: str, k: int) -> float:
    """Return a fit's relative time. Each row has a fixed cost, and a cost for each cluster."""
    cost = find_method(method).cost
    if cost.widest:  # A tree's time grows with its depth. One that finds k has many small nodes.
        return cost.effort * (cost.widest + 8 * log2(k) if k else 10 * cost.widest)
    return cost.effort * (16 + k)


def task_cost(task: Task, rows: int) -> float:
    """Return a task's relative time, in the units of `fit_cost`."""
    last = task[-1]
    fits = max(1, last.k) if last.config.path else 1
    method = find_method(last.config.method)
    cost = fit_cost(last.config.method, last.k) * fits
    cost += method.cost.pair_effort(method.params.parse(last.config.params), rows)
    return cost * (len(folds(rows)) * (1 + last.config.seeded) if last.is_refit else 1)


def seconds(cost: float, metadata: Mapping[str, Any]) -> float:
    """Convert a relative cost to seconds on a matrix. A row takes as long as 10 nonzeros."""
    return float(SECONDS_PER_NONZERO * cost * (metadata["nonzeros"] + 10 * metadata["shape"][0]))


def sweep_seconds(sweep: Sweep, metadata: Mapping[str, Any]) -> float:
    """Estimate the CPU time of a whole sweep, with a step of recombination for each task."""
    costs = [task_cost(task, metadata["shape"][0]) for task in tasks_of(sweep.planned)]
    return (1 + STEP_COST) * (seconds(sum(costs), metadata) + SECONDS_PER_TASK * len(costs))


def shard_runs(sweep: Sweep, rows: int, options: ComputeOptions) -> list[Run]:
    """Return the runs of this shard, or all the runs if there is no shard.

    The split ignores what is already stored, so shards agree on it whenever they start.
    """
    if not options.shard:
        return sweep.planned
    by_cost = sorted(tasks_of(sweep.planned), key=lambda task: -task_cost(task, rows))
    return [run for task in by_cost[options.part] for run in task]
