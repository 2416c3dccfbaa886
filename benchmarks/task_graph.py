"""The time of a recorded fit on any number of workers: predicted, and played on a real cluster."""

import json
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from narrows.flows.executors.backend import Backend, Node
from narrows.flows.stages.workers.pool import slots_of, step_graph
from narrows.model.problem import Step

BANDWIDTH = 1.25e9  # bytes a second into and out of each machine: 10 Gbit/s
Entry = dict[str, Any]


class Record(NamedTuple):
    seconds: float  # of the whole fit
    steps: list[Entry]  # each with the entries of its `tasks`, by their runs of parts

    @classmethod
    def read(cls, file: Path) -> "Record":
        entries = [json.loads(line) for line in file.read_text().splitlines()]
        steps = [entry | {"tasks": {}} for entry in entries if "name" in entry]
        for entry in entries:
            if "parts" in entry:
                steps[entry["step"]]["tasks"][range(*entry["parts"])] = entry
        [whole] = [entry for entry in entries if "whole" in entry]
        return cls(whole["waited"], steps)

    @property
    def leading(self) -> float:
        """The seconds between the steps, in which only the command works."""
        return self.seconds - sum(step["waited"] for step in self.steps)


class Overhead(NamedTuple):
    """The seconds that Dask adds."""

    task: float  # for each task of a graph, in the client and the scheduler
    hop: float  # from the end of a task until another machine can fetch its result


class Task(NamedTuple):
    seconds: float  # with what it reads from the store and writes there, over the network
    sent: int  # the bytes of its result
    needs: tuple[int, ...]
    worker: str


def tasks_of(step: Entry, workers: list[str], is_store_remote: bool = True) -> list[Task]:
    """Return the graph that narrows makes of a step for some workers, with the recorded times."""
    shape = Step(print, None, sum, step["term_bytes"], step["costs"])
    homes = [workers[slot] for slot in slots_of(shape, step["count"], len(workers))]
    nodes = step_graph(None, shape, [(part,) for part in range(step["count"])], homes)
    parts: dict[int, range] = {}
    tasks = []
    for number, node in enumerate(nodes):
        if len(node.needs) > 1:
            parts[number] = range(parts[node.needs[0]].start, parts[node.needs[-1]].stop)
        elif len(node.arguments) == 1:
            parts[number] = range(node.arguments[0], node.arguments[0] + 1)
        if entry := step["tasks"].get(parts.get(number)):
            seconds = entry["seconds"] + is_store_remote * entry["stored"] / BANDWIDTH
            tasks.append(Task(seconds, entry["sent"], node.needs, node.worker))
        else:
            tasks.append(Task(0, step["common"], node.needs, node.worker))
    return tasks


def _through_scheduler(step: Entry, tasks: list[Task]) -> float:
    """What the command sends and gets crosses the network twice."""
    return 2 * (step["common"] + step["own"] + tasks[-1].sent) / BANDWIDTH


def _play(tasks: list[Task], hop: float) -> tuple[float, list[float]]:
    """Return the time of a graph, and how long each task waits for its inputs to be sent.

    A worker runs one task at a time, and sends one result and receives one at a time.
    """
    free, sending, receiving = defaultdict(float), defaultdict(float), defaultdict(float)
    ends: dict[int, float] = {}
    arrivals: dict[tuple[int, str], float] = {}
    fetching = [0.0] * len(tasks)

    def known(number: int) -> float:
        return hop + max((ends[need] for need in tasks[number].needs), default=0)

    def earliest(number: int) -> tuple[float, int]:
        return max(known(number), free[tasks[number].worker]), number

    while len(ends) < len(tasks):
        waiting = (n for n in range(len(tasks)) if n not in ends)
        number = min((n for n in waiting if ends.keys() >= {*tasks[n].needs}), key=earliest)
        task = tasks[number]
        ready = known(number)
        for need in task.needs:
            sender = tasks[need].worker
            if sender != task.worker and (need, task.worker) not in arrivals:
                start = max(known(number), sending[sender], receiving[task.worker])
                arrivals[need, task.worker] = start + tasks[need].sent / BANDWIDTH
                sending[sender] = receiving[task.worker] = arrivals[need, task.worker]
            ready = max(ready, arrivals.get((need, task.worker), 0))
        fetching[number] = max(0, ready - earliest(number)[0])
        ends[number] = free[task.worker] = max(ready, free[task.worker]) + task.seconds
    return ends[len(tasks) - 1], fetching


def predicted(step: Entry, workers: int, overhead: Overhead) -> float:
    """One or two workers are on this machine, where a task's time includes its use of the store."""
    tasks = tasks_of(step, [*map(str, range(workers))], is_store_remote=workers > 2)
    in_scheduler = overhead.task * len(tasks) + _through_scheduler(step, tasks)
    return in_scheduler + _play(tasks, overhead.hop)[0]


def _sleep(seconds: float, *needed: None) -> None:
    time.sleep(seconds)


def _timed(backend: Backend, tasks: list[Task]) -> float:
    started = time.perf_counter()
    backend.slots()
    nodes = [Node(partial(_sleep, task.seconds), (), task.needs, task.worker) for task in tasks]
    backend.submit_graph(nodes).result()
    return time.perf_counter() - started


def _cpu_share(call: Callable[[], object]) -> tuple[float, float]:
    """Return the share of a core that this process uses during a call, and the call's seconds."""
    cpu, started = time.process_time(), time.perf_counter()
    call()
    seconds = time.perf_counter() - started
    return (time.process_time() - cpu) / seconds, seconds


def measured_overhead(backend: Backend) -> Overhead:
    """Time graphs of empty tasks: a chain over the workers, and a step with a part for each.

    For that step only the CPU time of the client and the scheduler counts, which are both in this
    process. The workers' own would be spread over their machines.
    """
    workers = backend.slots()
    chain = [Task(0, 0, (n - 1,) if n else (), workers[n % len(workers)]) for n in range(20)]
    empty = {"count": 100, "term_bytes": 0, "costs": [], "common": 0, "tasks": {}}
    wide = tasks_of(empty, workers)
    hop = median(_timed(backend, chain) for _ in range(9)) / len(chain)
    _timed(backend, wide)  # This opens the connections.
    idle = _cpu_share(partial(time.sleep, 3))[0]  # Heartbeats take this share of the scheduler.
    busy, seconds = _cpu_share(lambda: [_timed(backend, wide) for _ in range(9)])
    return Overhead((busy - idle) / (1 - idle) * seconds / 9 / len(wide), hop)


def replayed(step: Entry, backend: Backend) -> float:
    """Run a step's graph on real workers. A task sleeps for its time and that of its transfers."""
    tasks = tasks_of(step, backend.slots())
    fetching = _play(tasks, hop=0)[1]
    asleep = [t._replace(seconds=t.seconds + wait) for t, wait in zip(tasks, fetching, strict=True)]
    return _timed(backend, asleep) + _through_scheduler(step, tasks)
