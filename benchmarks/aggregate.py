"""Aggregation and the report, beside the sweep that they sum up, on a generated matrix."""

import resource
import shutil
from argparse import ArgumentParser, Namespace
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.sparse import coo_array, save_npz

from benchmarks.inputs import stage_seconds
from narrows.flows.config.sweep import Config

FEATURES, TOPICS, TOKENS = 10_000, 20, 130


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=40_000)
    parser.add_argument("-k", default="2..31")


def _write_matrix(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    background = 1 / np.arange(20, FEATURES + 20)
    weights = background * rng.lognormal(0, 1, (TOPICS, FEATURES))
    words = [rng.choice(FEATURES, rows // TOPICS * TOKENS, p=w / w.sum()) for w in weights]
    columns = np.concatenate(words)
    X = coo_array((np.ones(len(columns)), (np.arange(len(columns)) // TOKENS, columns))).tocsr()
    print(f"{X.shape[0]:,} x {X.shape[1]:,}, {X.nnz:,} nonzeros")
    save_npz(path, X, compressed=False)


def _sweep(config: Config) -> tuple[dict[str, float], float]:
    """The seconds of each stage, and this process's peak memory in MB."""
    return stage_seconds(config), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(arguments: Namespace) -> None:
    with TemporaryDirectory() as folder:
        matrix, store = Path(folder, "m.npz"), Path(folder, "store")
        _write_matrix(matrix, arguments.rows)
        config = Config.parse(
            {"input": matrix, "output": store, "k": arguments.k, "held_out": False}
        )
        whole, _ = _sweep(config)
        for entry in [*store.glob("summaries/*-*"), *store.glob("reports/*-*")]:
            shutil.rmtree(entry)
        with ProcessPoolExecutor(1, get_context("forkserver")) as fresh:
            again, peak = fresh.submit(_sweep, config).result()
        size = next(store.glob("reports/*/report.html")).stat().st_size
    sweep = whole["fit"] + whole["recombine"]
    runs = len(config.k) * config.restarts
    print(f"{runs} runs: fit {whole['fit']:.1f} s, recombine {whole['recombine']:.1f} s")
    print(
        f"In a new process: aggregate {again['aggregate']:.1f} s ({again['aggregate'] / sweep:.1%} "
        f"of those), report {again['report']:.1f} s ({size / 1e6:.1f} MB), peak {peak:.0f} MB"
    )
