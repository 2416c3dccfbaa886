"""Recording the tasks of a command, and predicting from them its time on any number of workers.

As a program, this takes the file for the record and then the arguments of narrows.
"""

import heapq
import json
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

Task = dict[str, Any]
FLOWING = "fit_runs", "refit_runs", "derive_run"  # These wait only for their own parents.


def _describe(function: Any, arguments: tuple[Any, ...]) -> Task:
    """Name a task's stage, and the keys of the runs that it needs and makes."""
    while isinstance(function, partial):
        is_job = function.func.__name__ == "run_job"
        function = function.args[-1] if is_job else function.func
    name, needs, makes = function.__name__, [], []
    if name == "fit_runs":
        makes = [run.key for run in arguments[1]]
    elif name == "derive_run":
        needs, makes = [parent.key for parent in arguments[2].parents], [arguments[2].key]
    return {
        "name": name,
        "stage": "fit" if name in FLOWING else name,
        "needs": needs,
        "makes": makes,
    }


def _timed(file: str, task: Task, function: Any, *arguments: Any) -> Any:
    started = time.time()
    result = function(*arguments)
    with Path(file).open("a") as record:
        print(json.dumps(task | {"start": started, "stop": time.time()}), file=record)
    return result


def _record(file: str) -> None:
    from narrows.flows.executors.dask_backend import DaskBackend

    submit = DaskBackend.submit

    def recording(backend: Any, function: Any, arguments: Any, priority: float = 0, **more: Any):
        task = _describe(function, arguments) | {"priority": priority}
        return submit(backend, partial(_timed, file, task, function), arguments, priority, **more)

    DaskBackend.submit = recording


def read_stages(file: Path) -> dict[str, list[Task]]:
    stages = defaultdict(list)
    for task in sorted(map(json.loads, file.read_text().splitlines()), key=lambda t: t["start"]):
        stages[task["stage"]].append(task)
    return stages


def serial_seconds(stages: dict[str, list[Task]], whole: float) -> float:
    """Return the time of the recorded command during which no task ran."""
    busy = end = 0.0
    for start, stop in sorted((t["start"], t["stop"]) for some in stages.values() for t in some):
        busy, end = busy + max(0, stop - max(start, end)), max(end, stop)
    return whole - busy


def stage_seconds(tasks: list[Task], workers: int) -> float:
    """Play a stage through: a free worker takes the ready task that has the highest priority."""
    waiting, running, made, now = sorted(tasks, key=lambda t: -t["priority"]), [], set(), 0.0
    while waiting or running:
        for task in [t for t in waiting if made >= {*t["needs"]}][: workers - len(running)]:
            waiting.remove(task)
            heapq.heappush(running, (now + task["stop"] - task["start"], task["makes"]))
        now, keys = heapq.heappop(running)
        made.update(keys)
    return now


if __name__ == "__main__":
    from narrows.flows.cli import console

    _record(sys.argv.pop(1))
    sys.exit(console())
