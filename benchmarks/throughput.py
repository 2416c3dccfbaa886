"""What the cluster and the store cost: beside two bare processes, and on many small runs."""

from argparse import ArgumentParser, Namespace
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from scipy.sparse import save_npz

import narrows
from benchmarks.inputs import add_input, load, stage_seconds
from narrows.flows.config.sweep import Config
from narrows.methods.sequential import sib
from narrows.model.dataset import InputData, build_dataset
from narrows.model.problem import Problem
from tests.support.planted import topics

K, WORKERS = 20, 2


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("--restarts", type=int, default=240)
    parser.add_argument("--small-runs", type=int, default=5000)
    parser.add_argument("--store", help="for the small runs, such as s3://bucket/new")


def _bare(X: Any, seeds: list[int]) -> float:
    """The seconds of some fits, once the kernels are loaded. Nothing is stored."""
    matrices = build_dataset(InputData(X), "X").matrices
    sib.fit(Problem(matrices, sib.Params(), K, 0))
    started = perf_counter()
    for seed in seeds:
        sib.fit(Problem(matrices, sib.Params(), K, seed))
    return perf_counter() - started


def _sweep(X: Any, store: str | None, **settings: Any) -> tuple[dict[str, float], Any]:
    with TemporaryDirectory() as folder:
        save_npz(matrix := Path(folder, "m.npz"), X)
        places = {"input": matrix, "output": store or str(Path(folder, "store"))}
        seconds = stage_seconds(Config.parse(places | settings | {"workers": WORKERS}))
        return seconds, narrows.open_store(places["output"]).runs


def measure(arguments: Namespace) -> None:
    X, _ = load(arguments)
    _sweep(X, None, k=K, restarts=1)  # Any compiling is done here.
    seconds, runs = _sweep(X, None, k=K, restarts=arguments.restarts)
    shares = [runs["seed"].tolist()[part::WORKERS] for part in range(WORKERS)]
    with ProcessPoolExecutor(WORKERS, get_context("spawn")) as pool:
        bare = sum(pool.map(_bare, [X] * WORKERS, shares)) / WORKERS
    print(
        f"{len(runs)} restarts: two bare processes {bare:.1f} s; two workers "
        f"{seconds['fit']:.1f} s, their start included. "
        f"That is {bare / seconds['fit']:.0%} of the throughput."
    )

    seconds, runs = _sweep(topics()[0], arguments.store, k=4, restarts=arguments.small_runs)
    each = {stage: 1000 * value / len(runs) for stage, value in seconds.items()}
    fitting = 1000 * runs["seconds"].mean()
    print(
        f"{len(runs):,} runs of {fitting:.1f} ms each: the fit stage takes {each['fit']:.1f} ms "
        f"a run, and the whole sweep {sum(each.values()):.1f} ms. Counting both workers' time, "
        f"{WORKERS * each['fit'] - fitting:.1f} ms a run of that stage is not fitting."
    )
