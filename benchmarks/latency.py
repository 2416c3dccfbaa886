"""The time in which a loaded model places one text, and the first after loading."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import narrows
from benchmarks.updates import read_corpus

NEW_TEXTS = 200  # that are left out of the fit, and then placed


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpus", type=Path, help="a .jsonl.gz with text")
    parser.add_argument("--rows", type=int, help="fit only so many texts")


def _milliseconds(call: Callable[[], object]) -> np.ndarray:
    """Return the wall time and the CPU time of a call."""
    started = np.array([time.perf_counter(), time.process_time()])
    call()
    return 1000 * (np.array([time.perf_counter(), time.process_time()]) - started)


def _place_each(store: str, texts: list[str]) -> dict[str, np.ndarray]:
    load = narrows.Themes.load  # This imports it, off the clock.
    models = []
    loading = _milliseconds(lambda: models.append(load(store)))
    first, *later = [_milliseconds(partial(models[0].predict, [text])) for text in texts]
    return {
        "`load` and the first text": loading + first,
        "A later text, median": np.median(later, axis=0),
        "A later text, 95th percentile": np.percentile(later, 95, axis=0),
    }


def measure(arguments: Namespace) -> None:
    texts = read_corpus(arguments.corpus)["text"].sample(frac=1, random_state=0).tolist()
    new = texts[:NEW_TEXTS]
    model = narrows.Themes(embed=True).fit(texts[NEW_TEXTS:][: arguments.rows])
    model.predict(new[:1])  # This compiles any kernel that the fit did not need.
    with TemporaryDirectory() as store, ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        model.save(store)
        times = fresh.submit(_place_each, store, new).result()
    print("| In a new process | Milliseconds | CPU |\n|---|---|---|")
    for title, (wall, cpu) in times.items():
        print(f"| {title} | {wall:.1f} | {cpu:.1f} |")
