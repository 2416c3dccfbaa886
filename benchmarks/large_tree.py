"""A tree of thousands of leaves on a generated matrix that is larger than its workers' memory."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.metrics import adjusted_rand_score

import narrows
from benchmarks.process import watch
from benchmarks.scale import CAPACITY, K, write_planted


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("-k", type=int, default=2000)
    parser.add_argument("--restarts", type=int, default=2)


def measure(arguments: Namespace) -> None:
    with TemporaryDirectory() as folder:
        matrix, store = Path(folder, "m.npz"), Path(folder, "store")
        truth = write_planted(matrix, arguments.rows)
        flags = "-m", "tree", "-k", arguments.k, "--restarts", arguments.restarts
        workers = "--workers", CAPACITY.workers, "--memory-limit", CAPACITY.memory
        print(watch("run", matrix, "-o", store, *flags, *workers, quiet=True))
        results = narrows.open_store(store)
        leaves, seconds = results.labels().max() + 1, results.runs["seconds"].mean()
        found = adjusted_rand_score(truth, results.labels(k=K))
        print(f"{leaves:,} leaves; a restart takes {seconds:.0f} s")
        print(f"ARI of the cut at k={K} with the planted clusters: {found:.4f}")
