"""`narrows.Themes` beside BERTopic and UMAP with k-means, on labelled corpora."""

import gzip
import json
import os
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import adjusted_mutual_info_score, normalized_mutual_info_score
from threadpoolctl import threadpool_limits

import narrows
from benchmarks.inputs import timed
from narrows.io.options import DEFAULT_MODEL

TERMS = 10


class Corpus(NamedTuple):
    path: Path
    texts: list[str]
    truth: list[str]
    vectors: Any

    @property
    def name(self) -> str:
        return self.path.name.partition(".")[0]

    @property
    def k(self) -> int:
        return len(set(self.truth))


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpora", nargs="+", type=Path, help=".jsonl.gz, with text and label")
    parser.add_argument("--cache", type=Path, default=Path("build/embeddings"))
    parser.add_argument("--seeds", type=int, default=2, help="of narrows at the true k")


def _load(path: Path, cache: Path) -> Corpus:
    with gzip.open(path) as lines:
        records = [*map(json.loads, lines)]
    corpus = Corpus(path, [r["text"] for r in records], [r["label"] for r in records], None)
    if not (file := cache / f"{corpus.name}.npy").exists():
        from sentence_transformers import SentenceTransformer

        cache.mkdir(parents=True, exist_ok=True)
        np.save(file, SentenceTransformer(DEFAULT_MODEL).encode(corpus.texts))
    return corpus._replace(vectors=np.load(file))


def coherence(texts: list[str], topics: list[list[str]]) -> float:
    """Return the mean NPMI of the pairs of each topic's terms, by the texts that have them.

    A text has a term if either program's tokeniser finds it there. A pair that never meets has -1.
    """
    words = {word: j for j, word in enumerate({word for topic in topics for word in topic})}

    def tokens(text: str) -> list[str]:
        text = text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
        return re.findall(r"\w+", text) + re.findall(r"\w+(?:'\w+)+", text)

    present = CountVectorizer(analyzer=tokens, vocabulary=words, binary=True).transform(texts)
    shares = (present.T @ present).toarray() / len(texts)

    def npmi(a: int, b: int) -> float:
        both = shares[a, b]
        return np.log(both / shares[a, a] / shares[b, b]) / -np.log(both) if both else -1

    pairs = ([*combinations(map(words.get, topic), 2)] for topic in topics)
    return float(np.mean([np.mean([npmi(*pair) for pair in own]) for own in pairs if own]))


def _bertopic(corpus: Corpus) -> tuple[Any, list[list[str]], Any]:
    """Return its labels with the outliers reassigned, its terms, and the points of its UMAP."""
    from bertopic import BERTopic

    model = BERTopic(vectorizer_model=CountVectorizer(stop_words="english"))
    labels = model.fit_transform(corpus.texts, corpus.vectors)[0]
    if -1 in labels:
        labels = model.reduce_outliers(
            corpus.texts, labels, strategy="embeddings", embeddings=corpus.vectors
        )
    topics = (own for number, own in model.get_topics().items() if number >= 0)
    terms = [[word for word, _ in own[:TERMS] if word] for own in topics]
    return labels, terms, model.umap_model.embedding_


def _finding_k(corpus: Corpus) -> tuple[list[float], Any]:
    (theirs, their_terms, points), their_seconds = timed(_bertopic, corpus)
    model, seconds = timed(narrows.Themes().fit, corpus.texts, embeddings=corpus.vectors)
    k = model.labels_.max() + 1
    terms = [model.terms(theme)["term"].head(TERMS).tolist() for theme in range(k)]
    row = [k, len(set(theirs))]
    row += [adjusted_mutual_info_score(corpus.truth, own) for own in (model.labels_, theirs)]
    row += [coherence(corpus.texts, own) for own in (terms, their_terms)]
    return [*row, seconds, their_seconds], points


def _at_true_k(corpus: Corpus, points: Any, seeds: int) -> Iterator[float]:
    from sklearn.cluster import KMeans

    def ours(seed: int, vectors: Any) -> Any:
        return (
            narrows.Themes(corpus.k, random_state=seed)
            .fit(corpus.texts, embeddings=vectors)
            .labels_
        )

    for fit in (
        lambda seed: ours(seed, corpus.vectors),
        lambda seed: KMeans(corpus.k, n_init=10, random_state=seed).fit_predict(points),
        lambda seed: ours(seed, None),
    ):
        yield np.mean([normalized_mutual_info_score(corpus.truth, fit(s)) for s in range(seeds)])


def _print(header: str, rows: dict[str, list[float]], decimals: list[int]) -> None:
    print(f"\n| Corpus | {header} |\n{'|---' * (len(decimals) + 1)}|")
    for name, row in (rows | {"Mean": np.mean([*rows.values()], axis=0)}).items():
        cells = (f"{value:.{places}f}" for value, places in zip(row, decimals, strict=True))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def measure(arguments: Namespace) -> None:
    sys.modules["kernels"] = None  # transformers would take our folder for a package of its own.
    free, given, points = {}, {}, {}
    with threadpool_limits(os.cpu_count()):
        corpora = [_load(path, arguments.cache) for path in arguments.corpora]
        largest = max(corpora, key=lambda corpus: len(corpus.texts))
        for rows in 1000, 5000:  # UMAP compiles one search below 4,096 rows, and another above.
            _finding_k(Corpus(largest.path, *(column[:rows] for column in largest[1:])))
        for corpus in corpora:
            free[corpus.name], points[corpus.name] = _finding_k(corpus)
        header = " | ".join(f"{own} | BERTopic's" for own in ("Themes", "AMI", "NPMI", "Seconds"))
        _print(header, free, [0, 0, 3, 3, 3, 3, 1, 1])
        for corpus in corpora:
            given[corpus.name] = [*_at_true_k(corpus, points[corpus.name], arguments.seeds)]
        _print("With embeddings | UMAP and k-means | Words alone", given, [3] * 3)
