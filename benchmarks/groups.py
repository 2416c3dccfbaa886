"""How well the top level of the themes, from words alone, agrees with a corpus's broad classes."""

import gzip
import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

import narrows


def add_arguments(parser: ArgumentParser) -> None:
    text = ".jsonl.gz, with text and label; a label's broad class is its part before any dot"
    parser.add_argument("corpora", nargs="+", type=Path, help=text)
    parser.add_argument("--seeds", type=int, default=3)


def top_level(model: Any) -> list[int]:
    """Return the topmost theme above each row."""
    top = {-1: -1}
    for theme in model.themes_.itertuples():  # A group comes before its children.
        top[theme.theme] = theme.theme if theme.level == 1 else top[theme.parent]
    return [top[leaf] for leaf in model.labels_.tolist()]


def measure(arguments: Namespace) -> None:
    print("\n| Corpus | Broad classes | Themes at the top | AMI |\n|---|---|---|---|")
    for path in arguments.corpora:
        with gzip.open(path) as lines:
            records = [*map(json.loads, lines)]
        texts = [record["text"] for record in records]
        classes = [record["label"].partition(".")[0] for record in records]
        models = (narrows.Themes(random_state=seed).fit(texts) for seed in range(arguments.seeds))
        tops = [*map(top_level, models)]
        count = np.median([len(set(top) - {-1}) for top in tops])
        ami = np.mean([adjusted_mutual_info_score(classes, top) for top in tops])
        print(f"| {path.name.partition('.')[0]} | {len(set(classes))} | {count:.0f} | {ami:.3f} |")
