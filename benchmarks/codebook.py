"""How well a codebook of the class names is filled, beside BERTopic's zero-shot mode."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.inputs import labelled_texts, let_transformers_load, themes_in
from narrows.io.embeddings.encoder import DEFAULT, encode

EXAMPLES = 5


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpora", nargs="+", type=Path, help=".jsonl.gz, with text and label")
    parser.add_argument("--words", action="store_true", help="use no embeddings, and no peer")
    parser.add_argument("--no-peer", action="store_true")


def _zero_shot(texts: list[str], names: list[str]) -> np.ndarray:
    """BERTopic gets the same model, and no least similarity, so that it gives every row a name."""
    let_transformers_load()
    from bertopic import BERTopic
    from bertopic.backend import BaseEmbedder

    class SameModel(BaseEmbedder):
        def embed(self, documents, verbose=False):
            return encode(DEFAULT, list(documents))

    model = BERTopic(
        embedding_model=SameModel(), zeroshot_topic_list=names, zeroshot_min_similarity=-1
    )
    topics, _ = model.fit_transform(texts)
    # If every row has a name, `topic_labels_` lacks them, but each topic began as a name's number.
    name_of = {topic: names[first] for first, topic in model.topic_mapper_.get_mappings().items()}
    return np.array([name_of[topic] for topic in topics])


def _figures(rows: pd.DataFrame, store: Path, embed: bool) -> dict[str, float]:
    def named(codebook: object, **settings: object) -> np.ndarray:
        model = themes_in(store, rows[["text"]], codebook=codebook, embed=embed, **settings)
        return model.rows()["name"].fillna("").to_numpy()

    names = sorted(set(rows["label"]))
    truth = rows["label"].to_numpy()
    examples = rows.sample(frac=1, random_state=0).groupby("label").head(EXAMPLES)
    with_examples = examples.groupby("label")["text"].agg(list).rename_axis("name")
    is_other = ~rows.index.isin(examples.index)
    figures = {
        "names": np.mean(named(names) == truth),
        "names, no discovery": np.mean(named(names, discover=False) == truth),
        "five examples": np.mean((named(with_examples.to_frame("examples")) == truth)[is_other]),
    }
    plain = named(None)
    for half in names[::2], names[1::2]:
        found = named(half)
        is_left = ~np.isin(truth, half)
        with_half, without = (
            adjusted_mutual_info_score(truth[is_left], labels[is_left]) for labels in (found, plain)
        )
        figures[f"AMI of the rest, with the half from {half[0]!r}"] = with_half
        figures[f"  with no codebook ({half[0]!r})"] = without
        figures[f"  accuracy of that half ({half[0]!r})"] = np.mean((found == truth)[~is_left])
    return figures


def measure(arguments: Namespace) -> None:
    for path in arguments.corpora:
        rows = labelled_texts(path)
        with TemporaryDirectory() as folder:
            figures = _figures(rows, Path(folder, "store"), embed=not arguments.words)
        if not (arguments.words or arguments.no_peer):
            found = _zero_shot(rows["text"].tolist(), sorted(set(rows["label"])))
            figures["BERTopic, names"] = np.mean(found == rows["label"])
        print(path.name, *(f"  {name}: {value:.3f}" for name, value in figures.items()), sep="\n")
