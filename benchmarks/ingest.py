"""CPU time and memory of ingest on one core, beside a reader that loads it all into memory."""

import json
import resource
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
from scipy.io import mmread, mmwrite
from scipy.sparse import coo_array, load_npz, save_npz
from threadpoolctl import threadpool_limits

from narrows.flows.config.compute import ExecutorOptions
from narrows.flows.executors.executor import Executor
from narrows.flows.stages import ingest
from narrows.io.locate.files import open_bytes
from narrows.io.options import ReadOptions
from narrows.io.source import Source
from narrows.store.root import Store

WORDS, TOKENS = 30_000, 100
FILES = ("c.jsonl", "m.mtx", "m.npz", "compressed.npz", "m.csv")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpora", nargs="*", type=Path, help="JSON Lines files to read as well")
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--turns", type=int, default=3)


def _write(folder: Path, rows: int) -> None:
    import pandas as pd

    weights = 1 / np.arange(10, WORDS + 10)
    words = np.array([f"w{j}" for j in range(WORDS)], object)
    tokens = np.random.default_rng(0).choice(WORDS, (rows, TOKENS), p=weights / weights.sum())
    with (folder / "c.jsonl").open("w") as lines:
        for i, row in enumerate(tokens):
            print(json.dumps({"id": f"d{i}", "text": " ".join(words[row])}), file=lines)
    places = np.repeat(np.arange(rows), TOKENS), tokens.ravel()
    X = coo_array((np.ones(tokens.size, int), places)).tocsr()
    save_npz(folder / "m.npz", X, compressed=False)
    save_npz(folder / "compressed.npz", X)
    mmwrite(folder / "m.mtx", X := X.tocoo())
    pd.DataFrame({"doc": X.row, "word": words[X.col], "count": X.data}).to_csv(
        folder / "m.csv", index=False
    )


def _ours(is_staged: bool, path: Path) -> None:
    """Hash the file, parse it, shuffle it and store it, with or without checkpoints."""
    ingest.SMALL_SECONDS = 0 if is_staged else np.inf
    with TemporaryDirectory() as folder, Executor(ExecutorOptions(cluster="none")) as executor:
        ingest.store_input(Store(folder), Source(str(path), ReadOptions()), executor)


def _peer(path: Path) -> None:
    import pandas as pd
    from sklearn.feature_extraction.text import CountVectorizer

    if ".jsonl" in path.suffixes:
        with open_bytes(path) as lines:
            CountVectorizer(max_features=10_000).fit_transform(json.loads(n)["text"] for n in lines)
    else:
        with threadpool_limits(1):
            {".mtx": mmread, ".npz": load_npz, ".csv": pd.read_csv}[path.suffix](path)


def _measured(read: Callable[[Path], None], warm_up: Path, path: Path) -> tuple[float, float]:
    read(warm_up)
    started = process_time()
    read(path)
    return process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(arguments: Namespace) -> None:
    readers = _peer, partial(_ours, False), partial(_ours, True)
    with (
        TemporaryDirectory() as small,
        TemporaryDirectory() as large,
        ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as fresh,
    ):
        fresh.submit(_write, Path(small), 5000).result()
        fresh.submit(_write, Path(large), arguments.rows).result()
        cases = [(Path(small, name), Path(large, name)) for name in FILES]
        cases += [(Path(small, FILES[0]), path) for path in arguments.corpora]
        print(
            "| Input | Peer | In the command | Ratio | As tasks | Ratio |" + "\n" + "|---" * 6 + "|"
        )
        for case in cases:
            turns = [
                [fresh.submit(_measured, read, *case).result() for read in readers]
                for _ in range(arguments.turns)
            ]
            peer, *ours = np.median(turns, axis=0)
            cells = [f"{t:.2f} s, {m:.0f} MB | {t / peer[0]:.2f}" for t, m in ours]
            print(f"| {case[1].name} | {peer[0]:.2f} s, {peer[1]:.0f} MB | {' | '.join(cells)} |")
