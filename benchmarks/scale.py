"""A generated matrix that is far larger than its workers' memory, and a tenth of it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from scipy.sparse import csr_array, save_npz, vstack
from sklearn.metrics import adjusted_rand_score

import narrows
from benchmarks.inputs import timed
from benchmarks.process import watch
from narrows.flows.config.sweep import Config
from narrows.flows.executors.backend import Capacity
from narrows.flows.executors.executor import Executor
from narrows.flows.resources.memory import command_memory, memory_for
from narrows.kernels.criterion import INFORMATION
from narrows.matrix.joint import joint_of
from narrows.matrix.kinds import MAIN
from narrows.methods.shared.hard_clusters import QUICK, HardClusters
from narrows.query.reader import SweepReader
from narrows.store.matrices import CACHE

FEATURES, K, TOKENS, PIECE = 20_000, 20, 108, 100_000
CAPACITY = Capacity(workers=2, threads=1, memory=10**9)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--restarts", type=int, default=2)


def write_planted(path: Path, rows: int) -> np.ndarray:
    """Returns the planted labels, by which the rows are sorted."""
    rng = np.random.default_rng(0)
    truth = np.arange(rows) * K // rows
    weights = rng.lognormal(0, 0.7, (K, FEATURES)) / np.arange(20, FEATURES + 20)
    urns = np.array([rng.choice(FEATURES, 2**20, p=w / w.sum()) for w in weights], np.int32)
    pieces = []
    for topics in np.array_split(truth, -(-rows // PIECE)):
        words = urns[topics[:, None], rng.integers(2**20, size=(len(topics), TOKENS))].ravel()
        starts = np.arange(len(topics) + 1, dtype=np.int32) * TOKENS
        pieces.append(
            csr_array((np.ones(len(words), np.uint8), words, starts), (len(topics), FEATURES))
        )
        pieces[-1].sum_duplicates()
    save_npz(path, vstack(pieces, format="csr"), compressed=False)
    return truth


def _pass_seconds(store: Path, budget: float) -> float:
    """A greedy pass from the result, on one thread."""
    reader = SweepReader(store)
    CACHE.resize(budget)
    joint = joint_of(reader.dataset.matrices[MAIN], True)
    clusters = HardClusters(joint, reader.kept_run(None, None).labels(), K, INFORMATION)
    return median([timed(clusters.descend, QUICK, 1, 0)[1] for _ in range(6)][1:])


def measure(arguments: Namespace) -> None:
    passes = []
    for rows in arguments.rows // 10, arguments.rows:
        with TemporaryDirectory() as folder:
            matrix, store = Path(folder, "m.npz"), Path(folder, "store")
            truth = write_planted(matrix, rows)
            flags = ("--workers", CAPACITY.workers, "--memory-limit", CAPACITY.memory)
            used = watch(
                "run",
                matrix,
                "-o",
                store,
                "-k",
                K,
                "--restarts",
                arguments.restarts,
                *flags,
                quiet=True,
            )
            reader = SweepReader(store)
            config = Config.parse({"input": "matrix", "output": store})
            results = narrows.open_store(store)
            found = adjusted_rand_score(truth, results.labels())
            memory = memory_for(config, reader.dataset, reader.sweep, Executor(config))
            own = command_memory(reader.dataset.metadata, reader.sweep, memory, CAPACITY, False)
            passes.append(_pass_seconds(store, memory.cache(CAPACITY)))
            unlimited = _pass_seconds(store, np.inf)
            print(
                f"{rows:,} rows: {used}\n"
                f"  estimated: {own / 1e6:.0f} and {memory.peak(CAPACITY) / 1e6:.0f} MB\n"
                f"  ARI with the planted clusters: {found:.4f}\n"
                f"  a restart: {results.runs['seconds'].mean():.1f} s\n"
                f"  a pass: {passes[-1]:.3f} s, and {unlimited:.3f} s with no limit on memory",
                flush=True,
            )
    print(f"Ten times the rows take {passes[1] / passes[0]:.1f} times as long for a pass.")
