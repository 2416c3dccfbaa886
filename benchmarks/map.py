"""How often a row's nearest points on the map share its class, beside UMAP with its defaults."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import NearestNeighbors

import narrows
from benchmarks.inputs import labelled_texts, themes_in, timed
from narrows.io.embeddings.encoder import DEFAULT, encode

NEAREST = 10
ADDED = 0.25  # the share of the rows that an update brings, in the second map


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpora", nargs="+", type=Path, help=".jsonl.gz, with text and label")
    parser.add_argument("--words", action="store_true", help="use no embeddings; UMAP gets tf-idf")


def _agreement(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return it for each row. One that is not on the map gets 0."""
    is_shown = np.isfinite(points).all(axis=1)
    _, nearest = NearestNeighbors(n_neighbors=NEAREST).fit(points[is_shown]).kneighbors()
    shares = np.zeros(len(labels))
    shares[is_shown] = (labels[is_shown][nearest] == labels[is_shown, None]).mean(axis=1)
    return shares


def _points(store: Path) -> np.ndarray:
    return narrows.open_store(store).table("map")[["x", "y"]].to_numpy(float)


def measure(arguments: Namespace) -> None:
    from umap import UMAP

    for path in arguments.corpora:
        rows = labelled_texts(path).sample(frac=1, random_state=0)
        texts, labels = rows["text"].tolist(), rows["label"].to_numpy()
        first = round((1 - ADDED) * len(texts))
        with TemporaryDirectory() as folder:
            themes_in(Path(folder, "all"), texts, embed=not arguments.words)
            ours, seconds = timed(_points, Path(folder, "all"))
            named = rows[["text"]].assign(id=rows.index)
            model = themes_in(Path(folder, "later"), named[:first], embed=not arguments.words)
            model.update(named[first:])
            later = _agreement(_points(Path(folder, "later")), labels)[first:]
        vectors = (
            TfidfVectorizer().fit_transform(texts) if arguments.words else encode(DEFAULT, texts)
        )
        theirs, their_seconds = timed(UMAP().fit_transform, vectors)
        print(path.name)
        print(f"  narrows: {_agreement(ours, labels).mean():.3f} in {seconds:.0f} s")
        print(f"  narrows, for rows that an update added: {later.mean():.3f}")
        print(f"  UMAP: {_agreement(theirs, labels).mean():.3f} in {their_seconds:.0f} s")
