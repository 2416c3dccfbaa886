"""False and true marks of `trends`, when one corpus is split at random into two months."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np
import pandas as pd

import narrows
from benchmarks.updates import read_corpus

ROWS = 3000  # of each month, or else half the corpus
RARE = 0.02


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpora", nargs="+", type=Path, help=".jsonl.gz, with text and label")
    parser.add_argument("--splits", type=int, default=20, help="of each corpus")
    parser.add_argument("-k", type=int, default=20, help="0 lets narrows find it")
    parser.add_argument("--doubling", action="store_true", help="double a class from 2%%")


def _marks(
    january: pd.DataFrame, february: pd.DataFrame, k: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the marked lines of the trends, and the rows."""
    model = narrows.Themes(k or None).fit(january).update(february)
    trends = model.trends()
    return trends[trends["change"] != ""], model.rows()


def _has_false_mark(corpus: pd.DataFrame, k: int, rng: np.random.Generator) -> bool:
    shuffled = corpus.sample(frac=1, random_state=rng)
    rows = min(ROWS, len(corpus) // 2)
    return len(_marks(shuffled[:rows], shuffled[rows : 2 * rows], k)[0]) > 0


def _marks_doubling(corpus: pd.DataFrame, k: int, rng: np.random.Generator) -> bool:
    """Say whether a theme that consists mostly of the class that doubles is marked as going up."""
    few = round(RARE * ROWS)
    sizes = corpus["label"].value_counts()
    label = rng.choice(sizes.index[sizes >= 3 * few])
    shuffled = corpus.sample(frac=1, random_state=rng)
    rare, others = shuffled[shuffled["label"] == label], shuffled[shuffled["label"] != label]
    january = pd.concat([rare[:few], others[: ROWS - few]])
    february = pd.concat([rare[few : 3 * few], others[ROWS : 2 * ROWS - 2 * few]])
    marks, rows = _marks(january, february, k)
    purity = (rows["label"] == label).groupby(rows["theme"]).mean()
    return bool((purity[marks["theme"][marks["change"] == "up"]] > 0.5).any())


def measure(arguments: Namespace) -> None:
    trial = _marks_doubling if arguments.doubling else _has_false_mark
    for path in arguments.corpora:
        corpus = read_corpus(path)
        seeds = range(arguments.splits)
        marked = sum(trial(corpus, arguments.k, np.random.default_rng(seed)) for seed in seeds)
        print(f"| {path.name} | {marked} of {arguments.splits} marked |", flush=True)
