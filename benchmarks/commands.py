"""The time of whole commands on small jobs, beside release 1 and in turns with it."""

import gzip
import os
import random
from argparse import ArgumentParser, Namespace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.release import RELEASE_1, command_seconds, unpack_release

TEXTS = 500


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("short", type=Path, help=f"a .jsonl.gz of short texts, to draw {TEXTS}")
    parser.add_argument("long", type=Path, help="a larger corpus, to cluster at k=20")
    parser.add_argument("--turns", type=int, default=5)


def measure(arguments: Namespace) -> None:
    with TemporaryDirectory() as name:
        earlier, now, few = (Path(name, part) for part in ("earlier", "now", "few.jsonl"))
        unpack_release(RELEASE_1, earlier)
        now.mkdir()
        with gzip.open(arguments.short) as lines:
            few.write_bytes(b"".join(random.Random(0).sample(list(lines), TEXTS)))
        fresh = count()

        def seconds(folder: Path, words: tuple[object, ...], is_cold: bool) -> float:
            cache = str(folder / f"cache-{next(fresh) if is_cold else 'warm'}")
            os.environ.update(NUMBA_CACHE_DIR=cache, XDG_CACHE_HOME=cache)
            if words[0] == "run" and "-o" not in words:
                words = *words, "-o", next(fresh)
            return command_seconds(folder, *words)

        for folder in earlier, now:  # Compile off the clock, and make the store to read.
            seconds(folder, ("run", few, "-o", "finished"), is_cold=False)
            seconds(folder, ("run", arguments.long.absolute(), "-k", 2), is_cold=False)
        cases = {
            f"{TEXTS} texts at k=10": ("run", few, "-k", 10),
            "The same, with the defaults": ("run", few),
            "At k=10, from cold caches": ("run", few, "-k", 10),
            "`export`": ("export", "finished", "-k", 10),
            "`status`": ("status", "finished"),
            f"{arguments.long.name} at k=20": ("run", arguments.long.absolute(), "-k", 20),
        }
        print("| Command | Release 1 | Now | Times faster |\n|---|---|---|---|")
        for title, words in cases.items():
            turns = np.array([
                [seconds(folder, words, "cold" in title) for folder in (earlier, now)]
                for _ in range(arguments.turns)
            ])  # fmt: skip
            (before, after), ratio = np.median(turns, 0), np.median(turns[:, 0] / turns[:, 1])
            print(f"| {title} | {before:.2f} s | {after:.2f} s | {ratio:.1f} |", flush=True)
