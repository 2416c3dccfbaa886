"""Whether a theme's name says what its rows are about, as a second encoder judges it.

For each leaf that is at least 60% one class, the judge finds the class whose own name is nearest to
the leaf's name. The score is the share of those leaves for which that is the right class.
"""

import gzip
import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

import narrows
from benchmarks.inputs import let_transformers_load
from narrows.io.embeddings.encoder import Model, encode

JUDGE = "sentence-transformers/all-mpnet-base-v2"
PURE = 0.6
SHOWN = 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpus", type=Path, help=".jsonl.gz, with a text and a label in words")
    vectors = parser.add_mutually_exclusive_group()
    vectors.add_argument("--embed", action="store_true", help="let narrows embed the texts")
    vectors.add_argument("--embeddings", type=Path, help="a .npy file of the texts' own vectors")
    vectors.add_argument("--store", type=Path, help="judge these themes of it, and fit none")
    parser.add_argument("--seed", type=int, default=0)


def classes_of_pure_leaves(leaves: Any, classes: list[str]) -> dict[int, str]:
    of_leaf: dict[int, Counter[str]] = {}
    for leaf, name in zip(leaves.tolist(), classes, strict=True):
        if leaf >= 0:
            of_leaf.setdefault(leaf, Counter())[name] += 1
    pure = {}
    for leaf, counts in sorted(of_leaf.items()):
        [(commonest, rows)] = counts.most_common(1)
        if rows >= PURE * counts.total():
            pure[leaf] = commonest
    return pure


def nearest_classes(names: list[str], classes: list[str]) -> list[str]:
    judge = Model(JUDGE, JUDGE)
    of_names = normalize(encode(judge, names))
    of_classes = normalize(encode(judge, classes))
    return [classes[nearest] for nearest in (of_names @ of_classes.T).argmax(axis=1)]


def _themes(arguments: Namespace, texts: list[str]) -> Any:
    if arguments.store:
        return narrows.Themes.load(arguments.store)
    model = narrows.Themes(embed=arguments.embed or None, random_state=arguments.seed, n_jobs=1)
    vectors = np.load(arguments.embeddings) if arguments.embeddings else None
    return model.fit(texts, embeddings=vectors)


def measure(arguments: Namespace) -> None:
    let_transformers_load()
    with gzip.open(arguments.corpus) as lines:
        records = [*map(json.loads, lines)]
    classes = [record["label"].replace("_", " ") for record in records]
    model = _themes(arguments, [record["text"] for record in records])
    themes = model.themes_.set_index("theme")
    leaves = np.unique(model.labels_[model.labels_ >= 0])

    print("\n| Leaf | Rows | Name | Example |\n|---|---|---|---|")
    places = np.unique(np.linspace(0, len(leaves) - 1, SHOWN).round().astype(int))
    for leaf, theme in themes.loc[leaves[places]].iterrows():
        print(f"| {leaf} | {theme['size']} | {theme['name']} | {theme['example']} |")

    pure = classes_of_pure_leaves(model.labels_, classes)
    print(f"\n{len(pure)} of the {len(leaves)} leaves are at least {PURE:.0%} one class.")
    if pure:
        judged = nearest_classes(themes["name"][list(pure)].tolist(), sorted(set(classes)))
        right = sum(ours == theirs for ours, theirs in zip(judged, pure.values(), strict=True))
        print(f"The judge finds that class from {right} names: {right / len(pure):.3f}")
