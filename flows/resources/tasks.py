"""The tasks of a sweep, a shard's share of them, and estimates of their time."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from narrows.flows.config.compute import ComputeOptions
from narrows.methods.registry import find_method
from narrows.model.sweep import Run, Sweep
from narrows.selection.folds import folds

Task = list[Run]  # that one fit yields, in ascending k
# Of a cost of 1, for each entry, on the machine of docs/speed.md. A row counts as 10 entries.
SECONDS = 3e-9


def tasks_of(runs: Iterable[Run]) -> list[Task]:
    grouped: dict[str, Task] = defaultdict(list)
    for run in runs:
        grouped[run.task].append(run)
    return list(grouped.values())


def fit_cost(method: str, k: int) -> float:
    """Relative time: a pass has a part per row and a part per cluster."""
    return find_method(method).cost.effort * (16 + k)


def task_cost(task: Task, rows: int) -> float:
    last = task[-1]
    fits = max(1, last.k) if last.config.path else 1
    cost = fit_cost(last.config.method, last.k) * fits
    method = find_method(last.config.method)
    cost += method.cost.pair_effort(method.params.parse(last.config.params), rows)
    return cost * (len(folds(rows)) * (1 + last.config.seeded) if last.is_refit else 1)


def seconds(cost: float, metadata: Mapping[str, Any]) -> float:
    return float(SECONDS * cost * (metadata["nonzeros"] + 10 * metadata["shape"][0]))


def share_of(sweep: Sweep, rows: int, options: ComputeOptions) -> list[Run]:
    """A shard's runs. They follow from the sweep alone, so shards agree whenever they start."""
    if not options.shard:
        return sweep.planned
    by_cost = sorted(tasks_of(sweep.planned), key=lambda task: -task_cost(task, rows))
    return [run for task in by_cost[options.part] for run in task]
