"""Recording the steps of a command's first shared fit: each task's time, and the bytes it moves.

As a program, this takes the file for the record and then the arguments of narrows.
"""

import json
import pickle
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from narrows.store.storage.objects import Folder

Entry = dict[str, Any]


def _bytes(value: object) -> int:
    buffers: list[pickle.PickleBuffer] = []
    header = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    return len(header) + sum(buffer.raw().nbytes for buffer in buffers)


def _write(file: str, **entry: object) -> None:
    with Path(file).open("a") as record:
        print(json.dumps(entry), file=record)


def _measured(file: str, step: int, parts: range, call: Callable[[], Any]) -> tuple[range, Any]:
    """Make a task's call on a worker of one thread, and count what it reads and writes."""
    get, put, stored = Folder.get, Folder.put, []

    def counting_get(folder: Folder, name: str) -> bytes | None:
        content = get(folder, name)
        stored.append(len(content or b""))
        return content

    def counting_put(folder: Folder, name: str, content: bytes) -> None:
        stored.append(len(content))
        put(folder, name, content)

    Folder.get, Folder.put = counting_get, counting_put
    started = time.perf_counter()
    try:
        result = call()
    finally:
        Folder.get, Folder.put = get, put
    seconds = time.perf_counter() - started
    place = parts.start, parts.stop
    _write(file, step=step, parts=place, seconds=seconds, sent=_bytes(result), stored=sum(stored))
    return parts, result


def _part(file: str, step: int, function: Any, matrix: Any, common: Any, part: int, *own: Any):
    return _measured(file, step, range(part, part + 1), partial(function, matrix, common, *own))


def _add(file: str, step: int, add: Any, terms: list[tuple[range, Any]]):
    parts = range(terms[0][0].start, terms[-1][0].stop)
    return _measured(file, step, parts, partial(add, [value for _, value in terms]))


def _alone(file: str, step: int, function: Any, *arguments: Any):
    return _measured(file, step, range(1), partial(function, *arguments))


def _record(file: str) -> None:
    from narrows.flows.stages import fit
    from narrows.flows.stages.workers.pool import ExecutorPool

    total, call, fit_runs, numbers = ExecutorPool.total, ExecutorPool.call, fit.fit_runs, count()

    def timed(entry: Entry, function: Any, *arguments: Any) -> Any:
        started = time.perf_counter()
        result = function(*arguments)
        _write(file, **entry, waited=time.perf_counter() - started)
        return result

    def recorded_total(pool: Any, step: Any, calls: Any) -> Any:
        number = next(numbers)
        entry = {"step": number, "name": step.function.__name__, "count": len(calls)}
        entry |= {"common": _bytes(step.common), "own": _bytes(calls)}
        entry |= {"term_bytes": step.term_bytes, "costs": list(step.costs)}
        function = partial(_part, file, number, step.function)
        wrapped = replace(step, function=function, add=partial(_add, file, number, step.add))
        return timed(entry, total, pool, wrapped, [(n, *own) for n, own in enumerate(calls)])[1]

    def recorded_call(pool: Any, function: Any, *arguments: Any) -> Any:
        number = next(numbers)
        entry = {"step": number, "name": function.__name__, "count": 1}
        entry |= {"common": 0, "own": _bytes(arguments), "term_bytes": 0, "costs": []}
        return timed(entry, call, pool, partial(_alone, file, number, function), *arguments)[1]

    def recorded_fit(context: Any, runs: Any, leader: Any) -> Any:
        leader.result(leader.backend.submit(int, ()))  # The workers' start is no part of the fit.
        ExecutorPool.total, ExecutorPool.call = recorded_total, recorded_call
        try:
            return timed({"whole": True}, fit_runs, context, runs, leader)
        finally:
            ExecutorPool.total, ExecutorPool.call = total, call

    fit.fit_runs = recorded_fit


if __name__ == "__main__":
    from narrows.flows.cli import console

    _record(sys.argv.pop(1))
    sys.exit(console())
