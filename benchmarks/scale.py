"""A generated matrix that is far larger than its workers' memory."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.sparse import csr_array, save_npz, vstack
from sklearn.metrics import adjusted_rand_score

import narrows
from benchmarks.process import watch
from narrows.flows.config.sweep import Config
from narrows.flows.executors.backend import Capacity
from narrows.flows.executors.executor import Executor
from narrows.flows.resources.memory import command_memory, memory_for
from narrows.query.reader import SweepReader

FEATURES, K, PIECE = 20_000, 20, 100_000
CAPACITY = Capacity(workers=2, threads=1, memory=10**9)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--tokens", type=int, default=108, help="in each row")
    parser.add_argument("--restarts", type=int, default=2)


def write_planted(path: Path, rows: int, tokens: int = 108) -> np.ndarray:
    """Returns the planted labels, by which the rows are sorted."""
    rng = np.random.default_rng(0)
    truth = np.arange(rows) * K // rows
    weights = rng.lognormal(0, 0.7, (K, FEATURES)) / np.arange(20, FEATURES + 20)
    urns = np.array([rng.choice(FEATURES, 2**20, p=w / w.sum()) for w in weights], np.int32)
    pieces = []
    for topics in np.array_split(truth, -(-rows // PIECE)):
        words = urns[topics[:, None], rng.integers(2**20, size=(len(topics), tokens))].ravel()
        starts = np.arange(len(topics) + 1, dtype=np.int32) * tokens
        pieces.append(
            csr_array((np.ones(len(words), np.uint8), words, starts), (len(topics), FEATURES))
        )
        pieces[-1].sum_duplicates()
    save_npz(path, vstack(pieces, format="csr"), compressed=False)
    return truth


def _sweep(matrix: Path, store: Path, truth: np.ndarray, restarts: int) -> None:
    workers = "--workers", CAPACITY.workers, "--memory-limit", CAPACITY.memory
    used = watch("run", matrix, "-o", store, "-k", K, "--restarts", restarts, *workers, quiet=True)
    reader, config = SweepReader(store), Config.parse({"input": "matrix", "output": store})
    metadata, results = reader.dataset.metadata, narrows.open_store(store)
    memory = memory_for(config, reader.dataset, reader.sweep, Executor(config))
    own = command_memory(metadata, reader.sweep, memory, CAPACITY, False)
    print(
        f"{metadata['nonzeros']:,} nonzeros, two workers of 1 GB: {used}\n"
        f"  estimated: {own / 1e6:.0f} and {memory.peak(CAPACITY) / 1e6:.0f} MB\n"
        f"  ARI with the planted clusters: {adjusted_rand_score(truth, results.labels()):.4f}\n"
        f"  a restart: {results.runs['seconds'].mean():.1f} s"
    )


def measure(arguments: Namespace) -> None:
    with TemporaryDirectory() as folder:
        matrix = Path(folder, "m.npz")
        truth = write_planted(matrix, arguments.rows, arguments.tokens)
        _sweep(matrix, Path(folder, "store"), truth, arguments.restarts)
