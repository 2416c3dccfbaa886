"""Time and memory of ingest at two sizes, ten times apart, beside a reader that loads it all."""

import json
import resource
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from scipy.io import mmread, mmwrite
from scipy.sparse import coo_array, load_npz, save_npz

from narrows.io.options import ReadOptions
from narrows.io.source import Source
from narrows.model.dataset import build_dataset
from narrows.store.dataset_writing import save_dataset
from narrows.store.root import Store

WORDS, TOKENS = 30_000, 100
FILES = ("c.jsonl", "m.mtx", "m.npz", "m.csv")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=20_000, help="of the smaller size")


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
    mmwrite(folder / "m.mtx", X := X.tocoo())
    pd.DataFrame({"doc": X.row, "word": words[X.col], "count": X.data}).to_csv(
        folder / "m.csv", index=False
    )


def _ours(path: Path) -> None:
    with TemporaryDirectory() as folder:
        source = Source(str(path), ReadOptions())
        store = Store(folder)
        source.identity()
        save_dataset(store, build_dataset(source.read(), source.name))


def _peer(path: Path) -> None:
    import pandas as pd
    from sklearn.feature_extraction.text import CountVectorizer

    if path.suffix == ".jsonl":
        with path.open() as lines:
            CountVectorizer(max_features=10_000).fit_transform(json.loads(n)["text"] for n in lines)
    else:
        {".mtx": mmread, ".npz": load_npz, ".csv": pd.read_csv}[path.suffix](path)


def _measured(read: Callable[[Path], None], warm_up: Path, path: Path) -> tuple[float, float]:
    read(warm_up)
    started = perf_counter()
    read(path)
    return perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(arguments: Namespace) -> None:
    sizes = (100, arguments.rows, 10 * arguments.rows)
    context = get_context("forkserver")
    with (
        TemporaryDirectory() as top,
        ProcessPoolExecutor(1, context, max_tasks_per_child=1) as fresh,
    ):
        tiny, *folders = (Path(top, str(rows)) for rows in sizes)
        for folder, rows in zip([tiny, *folders], sizes, strict=True):
            folder.mkdir()
            fresh.submit(_write, folder, rows).result()
        print(f"{sizes[1]:,} and {sizes[2]:,} rows of {TOKENS} tokens, each in a new process")
        for name in FILES:
            for who, read in ("narrows, into a store", _ours), ("the peer, into memory", _peer):
                (t, m), (t10, m10) = (
                    fresh.submit(_measured, read, tiny / name, f / name).result() for f in folders
                )
                print(
                    f"{name:8}{who}: {t:.1f} and {t10:.1f} s (x{t10 / t:.1f}), "
                    f"{m:.0f} and {m10:.0f} MB (x{m10 / m:.2f})"
                )
