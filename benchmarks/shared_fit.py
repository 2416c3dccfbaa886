"""One restart of `sib` or `tree` on a large generated matrix, on 1, 2 and 100 workers."""

import os
import shutil
import sys
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import adjusted_rand_score

import narrows
from benchmarks import step_record
from benchmarks.process import watch
from benchmarks.scale import CAPACITY, K, write_planted
from benchmarks.task_graph import Overhead, Record, measured_overhead, predicted, replayed
from narrows.flows.config.sweep import Config
from narrows.flows.executors.executor import Executor
from narrows.results import Results

SIZES = {"sib": (3_000_000, K), "tree": (1_000_000, 2000)}  # the rows, and k
WARM_UP_ROWS = 90_000


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("method", choices=SIZES)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--many", type=int, default=100, help="the workers of the large cluster")
    parser.add_argument("--only-two", action="store_true", help="leave out the run on one worker")


def _run(folder: Path, flags: list[object], workers: int) -> tuple[Record, Results]:
    store, file = folder / f"store-{workers}", folder / f"steps-{workers}.jsonl"
    shutil.copytree(folder / "prepared", store, copy_function=os.link)
    program = sys.executable, step_record.__file__, file
    used = watch(*flags, "-o", store, "--workers", workers, quiet=True, program=program)
    print(f"The rest of the command on {workers} of 1 GB: {used}", flush=True)
    return Record.read(file), narrows.open_store(store)


def _table(record: Record, many: int, overhead: Overhead, replays: list[float]) -> np.ndarray:
    """Print the seconds of each kind of step, and return their totals."""
    rows = defaultdict(lambda: np.zeros(5))
    rows["the command alone"] += record.leading
    for step, replay in zip(record.steps, replays, strict=True):
        predictions = [predicted(step, workers, overhead) for workers in (1, 2, many)]
        rows[step["name"]] += [step["waited"], *predictions, replay]
    rows["in all"] = sum(rows.values())
    print(f"| Seconds | Measured on 2 | Predicted on 1 | On 2 | On {many} | Replayed on {many} |")
    for name, seconds in rows.items():
        print(f"| {name} | {' | '.join(f'{s:.2f}' for s in seconds)} |", flush=True)
    return rows["in all"]


def report(record: Record, many: int) -> np.ndarray:
    config = Config.parse({"input": "-", "output": "-", "workers": many, "memory_limit": "1GB"})
    with Executor(config) as executor:
        overhead = measured_overhead(executor.backend)
        replays = [replayed(step, executor.backend) for step in record.steps]
    print(f"Dask adds {overhead.task * 1e3:.2f} ms a task and {overhead.hop * 1e3:.1f} ms a hop.")
    return _table(record, many, overhead, replays)


def _warm_up(folder: Path, method: str, k: int) -> None:
    """Compile the kernels, on the smallest matrix whose fit is shared."""
    write_planted(folder / "small.npz", WARM_UP_ROWS)
    flags = "-m", method, "-k", k, "--restarts", 1
    watch("run", folder / "small.npz", "-o", folder / "warm", *flags, quiet=True)


def measure(arguments: Namespace) -> None:
    rows, k = SIZES[arguments.method]
    with TemporaryDirectory() as name:
        folder = Path(name)
        _warm_up(folder, arguments.method, k)
        truth = write_planted(folder / "m.npz", arguments.rows or rows)
        flags = ["run", folder / "m.npz", "-m", arguments.method, "-k", k, "--restarts", 1]
        flags += ["--memory-limit", CAPACITY.memory]
        print("Ingest:", watch(*flags, "-o", folder / "prepared", "--prepare-only", quiet=True))
        record, results = _run(folder, flags, workers=2)
        found = adjusted_rand_score(truth, results.labels(k=K))
        print(f"ARI at k={K} with the planted clusters: {found:.4f}")
        on_two, one, two, many, replay = report(record, arguments.many)
        print(f"On two, the prediction is {two / on_two:.2f} of the measured time.")
        print(f"{arguments.many} are {two / many:.1f} times as fast as two.")
        print(f"By the replay, they are {on_two / replay:.1f} times as fast.")
        if not arguments.only_two:
            alone, others = _run(folder, flags, workers=1)
            print(f"On one, it is {one / alone.seconds:.2f} of the measured {alone.seconds:.1f} s.")
            print(f"The labels are the same: {(results.labels() == others.labels()).all()}")
