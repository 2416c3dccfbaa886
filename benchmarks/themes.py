"""`narrows.Themes` beside EVoC, BERTopic and UMAP with k-means, on labelled corpora."""

import gzip
import json
import os
import re
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations, permutations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import adjusted_mutual_info_score, normalized_mutual_info_score
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

import narrows
from benchmarks.inputs import let_transformers_load
from narrows.io.embeddings.encoder import DEFAULT, encode
from narrows.matrix.classes import contingency
from narrows.metrics.agreement import best_jaccard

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
    text = "the folder of each corpus's vectors, as NAME.npy; any that is missing is computed"
    parser.add_argument("--cache", type=Path, default=Path("build/embeddings"), help=text)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--true-k", action="store_true", help="give each the number of classes")


def _load(path: Path, cache: Path) -> Corpus:
    with gzip.open(path) as lines:
        records = [*map(json.loads, lines)]
    corpus = Corpus(path, [r["text"] for r in records], [r["label"] for r in records], None)
    if not (file := cache / f"{corpus.name}.npy").exists():
        cache.mkdir(parents=True, exist_ok=True)
        np.save(file, encode(DEFAULT._replace(way="start"), corpus.texts))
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


def _evoc(corpus: Corpus) -> Any:
    """Return its labels, with each outlier in the cluster whose centre is nearest."""
    from evoc import EVoC

    vectors = normalize(corpus.vectors)
    labels = EVoC(random_state=0).fit_predict(vectors)
    centres = normalize([vectors[labels == c].mean(axis=0) for c in range(labels.max() + 1)])
    return np.where(labels < 0, (vectors @ centres.T).argmax(axis=1), labels)


def _cpu_timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    started = time.process_time()
    return function(*arguments), time.process_time() - started


def _narrows(corpus: Corpus, seed: int) -> Any:
    return narrows.Themes(random_state=seed).fit(corpus.texts, embeddings=corpus.vectors)


def _beside_peers(corpus: Corpus, models: Sequence[Any], seconds: float) -> list[float]:
    by_evoc, evoc_seconds = _cpu_timed(_evoc, corpus)
    (by_bertopic, their_terms, _), bertopic_seconds = _cpu_timed(_bertopic, corpus)
    ami = partial(adjusted_mutual_info_score, corpus.truth)
    leaves = range(models[0].labels_.max() + 1)
    terms = [models[0].terms(leaf)["term"].head(TERMS).tolist() for leaf in leaves]
    return [
        np.median([model.labels_.max() + 1 for model in models]),
        len(set(by_evoc)),
        len(set(by_bertopic)),
        np.mean([ami(model.labels_) for model in models]),
        ami(by_evoc),
        ami(by_bertopic),
        coherence(corpus.texts, terms),
        coherence(corpus.texts, their_terms),
        seconds,
        evoc_seconds,
        bertopic_seconds,
    ]


def _supports_and_jaccards(models: Sequence[Any]) -> Any:
    """Return each leaf's support, its Jaccard index in another fit, and its mean in the rest."""
    columns = []
    for model, other in permutations(models, 2):
        rest = [m for m in models if m is not model and m is not other] or [other]
        jaccards = [best_jaccard(contingency(model.labels_, m.labels_)) for m in (other, *rest)]
        support = model.themes_.set_index("theme")["support"][range(len(jaccards[0]))]
        columns.append([support, jaccards[0], np.mean(jaccards[1:], axis=0)])
    return np.hstack(columns)


def _steadiness(models: Sequence[Any], measured: Any) -> list[float]:
    leaves = np.array([model.labels_.max() + 1 for model in models])
    departure = np.abs(leaves / np.median(leaves) - 1).max()
    return [leaves.min(), leaves.max(), 100 * departure, *np.corrcoef(measured)[1, [0, 2]]]


def _finding_k(corpora: list[Corpus], seeds: int) -> None:
    largest = max(corpora, key=lambda corpus: len(corpus.texts))
    for rows in 1000, 5000:  # UMAP compiles one search below 4,096 rows, and another above.
        sample = Corpus(largest.path, *(column[:rows] for column in largest[1:]))
        _beside_peers(sample, [_narrows(sample, 0)], 0)
    quality, steadiness, measured = {}, {}, []
    for corpus in corpora:
        models, seconds = zip(
            *(_cpu_timed(_narrows, corpus, seed) for seed in range(seeds)), strict=True
        )
        quality[corpus.name] = _beside_peers(corpus, models, float(np.median(seconds)))
        measured.append(_supports_and_jaccards(models))
        steadiness[corpus.name] = _steadiness(models, measured[-1])
    header = "Themes | EVoC | BERTopic | AMI | EVoC | BERTopic | NPMI | BERTopic"
    _print(f"{header} | CPU seconds | EVoC | BERTopic", quality, [0, 0, 0, 3, 3, 3, 3, 3, 1, 1, 1])
    header = "Fewest | Most | % from the median | r of support | r of other whole fits"
    _print(header, steadiness, [0, 0, 0, 2, 2])
    pooled = np.corrcoef(np.hstack(measured))[1]
    print(
        f"\nOver all leaves, r is {pooled[0]:.2f} for support and {pooled[2]:.2f} for whole fits."
    )


def _at_true_k(corpus: Corpus, seeds: int) -> Iterator[float]:
    from sklearn.cluster import KMeans

    points = _bertopic(corpus)[2]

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
    let_transformers_load()
    with threadpool_limits(os.cpu_count()):
        corpora = [_load(path, arguments.cache) for path in arguments.corpora]
        if arguments.true_k:
            given = {corpus.name: [*_at_true_k(corpus, arguments.seeds)] for corpus in corpora}
            _print("With embeddings | UMAP and k-means | Words alone", given, [3] * 3)
        else:
            _finding_k(corpora, arguments.seeds)
