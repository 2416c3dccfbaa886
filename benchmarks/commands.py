"""The time of whole commands on small jobs."""

import gzip
import os
import random
from argparse import ArgumentParser, Namespace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.process import command_seconds

TEXTS = 500


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("short", type=Path, help=f"a .jsonl.gz of short texts, to draw {TEXTS}")
    parser.add_argument("long", type=Path, help="a larger corpus, to cluster at k=20")
    parser.add_argument("--turns", type=int, default=5)


def measure(arguments: Namespace) -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        few = folder / "few.jsonl"
        with gzip.open(arguments.short) as lines:
            few.write_bytes(b"".join(random.Random(0).sample(list(lines), TEXTS)))
        fresh = count()

        def seconds(words: tuple[object, ...], is_cold: bool) -> float:
            cache = str(folder / f"cache-{next(fresh) if is_cold else 'warm'}")
            os.environ.update(NUMBA_CACHE_DIR=cache, XDG_CACHE_HOME=cache)
            if words[0] == "run" and "-o" not in words:
                words = *words, "-o", next(fresh)
            return command_seconds(*words, folder=folder)

        # Compile off the clock, and make the store to read.
        seconds(("run", few, "-o", "finished"), is_cold=False)
        seconds(("run", arguments.long.absolute(), "-k", 2), is_cold=False)
        cases = {
            f"{TEXTS} texts at k=10": ("run", few, "-k", 10),
            "The same, with the defaults": ("run", few),
            "At k=10, from cold caches": ("run", few, "-k", 10),
            "`export`": ("export", "finished", "-k", 10),
            "`status`": ("status", "finished"),
            f"{arguments.long.name} at k=20": ("run", arguments.long.absolute(), "-k", 20),
        }
        print("| Command | Seconds |\n|---|---|")
        for title, words in cases.items():
            turns = [seconds(words, is_cold="cold" in title) for _ in range(arguments.turns)]
            print(f"| {title} | {np.median(turns):.2f} |", flush=True)
