"""CPU time of the ingest of `narrows themes` on one core, with and without cleaning."""

import json
from argparse import ArgumentParser, Namespace
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np

from benchmarks.mess import ADDITIONS
from benchmarks.updates import read_corpus
from narrows.flows.config.compute import ExecutorOptions
from narrows.flows.config.themes import themes_config
from narrows.flows.executors.executor import Executor
from narrows.flows.stages.ingest import store_input
from narrows.io.source import Source
from narrows.store.root import Store


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpora", nargs="+", type=Path, help=".jsonl.gz, with text")
    parser.add_argument("--rows", type=int, help="make so many of two texts each")
    parser.add_argument("--messy", type=float, default=0, help="the share of rows with any mess")
    parser.add_argument("--turns", type=int, default=3)


def _write(path: Path, texts: list[str], rows: int | None, messy: float) -> None:
    rng = np.random.default_rng(0)
    additions = list(ADDITIONS.values())
    with path.open("w") as lines:
        for row, (first, second) in enumerate(
            rng.integers(len(texts), size=(rows or len(texts), 2))
        ):
            text = f"{texts[first]} {texts[second]}" if rows else texts[row]
            if rng.random() < messy:
                text = additions[row % len(additions)](text, texts[second], rng)
            print(json.dumps({"id": f"d{row}", "text": text}), file=lines)


def _seconds(warm_up: Path, path: Path, clean: bool) -> float:
    for file in warm_up, path:
        started = process_time()
        with TemporaryDirectory() as folder, Executor(ExecutorOptions(cluster="none")) as executor:
            config = themes_config({"input": file, "output": folder, "clean": clean})
            store_input(Store(folder), Source(config.input, config), executor)
    return process_time() - started


def measure(arguments: Namespace) -> None:
    with (
        TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as fresh,
    ):
        files = Path(folder, "warm.jsonl"), Path(folder, "corpus.jsonl")
        for corpus in arguments.corpora:
            texts = read_corpus(corpus)["text"].tolist()
            warm_rows = 2**20 * len(texts) // sum(map(len, texts))
            _write(files[0], texts, warm_rows, messy=0.5)
            _write(files[1], texts, arguments.rows, arguments.messy)
            turns = [
                [fresh.submit(_seconds, *files, clean).result() for clean in (False, True)]
                for _ in range(arguments.turns)
            ]
            plain, cleaned = np.median(turns, axis=0)
            print(f"| {corpus.name} | {plain:.2f} s | {cleaned:.2f} s | {cleaned / plain:.2f} |")
