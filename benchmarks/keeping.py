"""The time of an edit and of a small update, and the bytes that each adds, by the rows."""

import json
import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.process import command_seconds

WORDS, OWN_WORDS, LENGTH, BATCH = 10_000, 30, 25, 100


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("-k", type=int, default=1000)
    parser.add_argument("--turns", type=int, default=5)


def _write_texts(path: Path, rows: int, k: int, seed: int) -> Path:
    """Half of a text's words are its theme's own, and the others follow Zipf's law."""
    own = np.random.default_rng(0).integers(WORDS, size=(k, OWN_WORDS))
    rng = np.random.default_rng(seed)
    zipf = 1 / np.arange(10, WORDS + 10)
    common = rng.choice(WORDS, (rows, LENGTH), p=zipf / zipf.sum())
    special = own[rng.integers(k, size=(rows, 1)), rng.integers(OWN_WORDS, size=(rows, LENGTH))]
    words = np.where(rng.random((rows, LENGTH)) < 0.5, special, common)
    with path.open("w") as file:
        for row, numbers in enumerate(words.tolist()):
            text = " ".join(f"w{number}" for number in numbers)
            print(json.dumps({"id": f"{seed}-{row}", "text": text}), file=file)
    return path


def _size(store: Path) -> int:
    return sum(file.stat().st_size for file in store.rglob("*") if file.is_file())


def measure(arguments: Namespace) -> None:
    results = []
    with TemporaryDirectory() as name:
        folder = Path(name)
        batch = _write_texts(folder / "batch.jsonl", BATCH, arguments.k, seed=2)
        for rows in arguments.rows:
            texts = _write_texts(folder / "texts.jsonl", rows, arguments.k, seed=1)
            flags = "-k", arguments.k, "--restarts", 2
            command_seconds("themes", texts, "-o", folder / f"{rows}", *flags)
        changes = {
            "rename": ("edit", folder / "copy", "rename", 0, "Mine"),
            "merge": ("edit", folder / "copy", "merge", 1, 2),
            f"update of {BATCH} rows": ("update", folder / "copy", batch),
        }
        for _ in range(arguments.turns):
            for rows in arguments.rows:
                store = shutil.copytree(folder / f"{rows}", folder / "copy")
                for change, command in changes.items():
                    before = _size(store)
                    seconds = command_seconds(*command)
                    added = (_size(store) - before) / 1000
                    results.append({"change": change, "rows": rows, "s": seconds, "kB": added})
                shutil.rmtree(store)
    print(pd.DataFrame(results).groupby(["change", "rows"]).median().unstack().round(2))
