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
    parser.add_argument("--doubling", action="store_true", help="double a theme from 2%%")


def _marks(model: narrows.Themes, february: pd.DataFrame) -> pd.DataFrame:
    trends = model.update(february).trends()
    return trends[trends["change"] != ""]


def _has_false_mark(corpus: pd.DataFrame, k: int, rng: np.random.Generator) -> bool:
    shuffled = corpus.sample(frac=1, random_state=rng)
    rows = min(ROWS, len(corpus) // 2)
    model = narrows.Themes(k or None).fit(shuffled[:rows])
    return len(_marks(model, shuffled[rows : 2 * rows])) > 0


def _marks_doubling(corpus: pd.DataFrame, k: int, rng: np.random.Generator) -> bool:
    """Draw February so that January's theme that is nearest to 2% is twice as likely."""
    shuffled = corpus.sample(frac=1, random_state=rng)
    model = narrows.Themes(k or None).fit(shuffled[:ROWS])
    theme = np.abs(np.bincount(model.labels_ + 1)[1:] / ROWS - RARE).argmin()
    others = shuffled[ROWS:]
    is_inside = model.predict(others) == theme
    inside = rng.binomial(ROWS, 2 * is_inside.mean())
    marks = _marks(
        model, pd.concat([others[is_inside][:inside], others[~is_inside][: ROWS - inside]])
    )
    return bool(((marks["theme"] == theme) & (marks["change"] == "up")).any())


def measure(arguments: Namespace) -> None:
    trial = _marks_doubling if arguments.doubling else _has_false_mark
    for path in arguments.corpora:
        corpus = read_corpus(path)
        seeds = range(arguments.splits)
        marked = sum(trial(corpus, arguments.k, np.random.default_rng(seed)) for seed in seeds)
        print(f"| {path.name} | {marked} of {arguments.splits} marked |", flush=True)
