"""The tags of two texts that were joined, and of messages that have several intents."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score
from sklearn.preprocessing import normalize

from benchmarks.inputs import labelled_texts, themes_in
from narrows.io.embeddings.encoder import DEFAULT, encode

PAIRS = 1000
THRESHOLDS = np.arange(0.1, 0.7, 0.025)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpus", type=Path, help=".jsonl.gz, with text and label or labels")
    parser.add_argument("--codebook", type=Path, help="for a corpus with lists of labels")
    parser.add_argument("--words", action="store_true", help="use no embeddings")


def _tag_sets(tags: pd.DataFrame, column: str, rows: int) -> list[set]:
    sets = tags.groupby("id")[column].agg(set)
    return [sets.get(str(row), set()) for row in range(rows)]


def pair_figures(model, texts: list[str]) -> dict[str, float]:
    """Join the texts in twos with a space, where the two have different themes."""
    own = model.predict(texts).reshape(-1, 2)
    is_pair = (own[:, 0] != own[:, 1]) & (own >= 0).all(axis=1)
    joined = [" ".join(pair) for pair in np.reshape(texts, (-1, 2))[is_pair]]
    found = _tag_sets(model.tags(joined), "theme", len(joined))
    exact = [tags == set(themes) for tags, themes in zip(found, own[is_pair], strict=True)]
    singles = _tag_sets(model.tags(texts), "theme", len(texts))
    return {
        "Pairs with exactly their two themes": np.mean(exact),
        "Single texts with a second tag": np.mean([len(tags) > 1 for tags in singles]),
    }


def _of_intents(rows: pd.DataFrame, codebook: Path, store: Path, embed: bool) -> dict[str, float]:
    """The peer gets the threshold that is best on these very rows."""
    codes = pd.read_csv(codebook)
    model = themes_in(store, rows[["text"]], codebook=codebook, discover=False, embed=embed)
    found = _tag_sets(model.tags(), "name", len(rows))
    truth = np.array([codes["name"].isin(labels) for labels in rows["labels"].fillna("").map(list)])
    tagged = np.array([codes["name"].isin(tags) for tags in found])
    described = (codes["name"].str.replace("_", " ") + ": " + codes["description"]).tolist()
    texts, names = (normalize(encode(DEFAULT, own)) for own in (rows["text"].tolist(), described))
    cosines = texts @ names.T
    return {
        "Micro-F1": f1_score(truth, tagged, average="micro"),
        "Precision": truth[tagged].mean(),
        "Tags for a text": tagged.sum(axis=1).mean(),
        "Intents of a text": truth.sum(axis=1).mean(),
        "Micro-F1 of the best threshold on the cosine": max(
            f1_score(truth, cosines >= threshold, average="micro") for threshold in THRESHOLDS
        ),
    }


def measure(arguments: Namespace) -> None:
    rows = labelled_texts(arguments.corpus)
    with TemporaryDirectory() as folder:
        store = Path(folder, "store")
        if arguments.codebook:
            figures = _of_intents(rows, arguments.codebook, store, embed=not arguments.words)
        else:
            unseen = rows.sample(2 * min(PAIRS, len(rows) // 8), random_state=0)
            model = themes_in(store, rows.drop(unseen.index)[["text"]], embed=not arguments.words)
            figures = pair_figures(model, unseen["text"].tolist())
    print(*(f"{name}: {value:.3f}" for name, value in figures.items()), sep="\n")
