"""`narrows.Themes` beside faiss's k-means, on generated vectors with many themes.

Both are given the number of themes, and may use every CPU. Every row has the same two words, so
only its vector says anything. narrows' time includes its tree, support and placement.
"""

import os
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

import narrows
from benchmarks.inputs import timed

THEMES_IN_GROUP = 20
AT_ONCE = 2**14  # rows
WARM_UP = 2000  # rows


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("-k", type=int, default=1000)
    parser.add_argument("--width", type=int, default=384)
    parser.add_argument("--noise", type=float, default=1.5, help="its length, if a centre's is 1")


def generate(rows: int, k: int, width: int, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """Return unit vectors and their themes, which lie in groups and have lognormal sizes."""
    rng = np.random.default_rng(0)
    groups = rng.normal(size=(-(-k // THEMES_IN_GROUP), width))
    centres = normalize(groups[np.arange(k) // THEMES_IN_GROUP] + rng.normal(size=(k, width)))
    sizes = rng.lognormal(sigma=0.7, size=k)
    truth = rng.choice(k, rows, p=sizes / sizes.sum())
    vectors = np.empty((rows, width), np.float32)
    for start in range(0, rows, AT_ONCE):
        means = centres[truth[start : start + AT_ONCE]]
        offsets = rng.normal(scale=noise / np.sqrt(width), size=means.shape)
        vectors[start : start + AT_ONCE] = normalize(means + offsets)
    return vectors, truth


def _narrows(vectors: np.ndarray, k: int) -> np.ndarray:
    words = csr_array(np.ones((len(vectors), 2)))
    return narrows.Themes(k).fit(words, embeddings=vectors).labels_


def _faiss(vectors: np.ndarray, k: int) -> np.ndarray:
    import faiss

    with threadpool_limits(os.cpu_count()):
        kmeans = faiss.Kmeans(vectors.shape[1], k, spherical=True, seed=0)
        kmeans.train(vectors)
        return kmeans.assign(vectors)[1]


PROGRAMS: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    "narrows": _narrows,
    "faiss": _faiss,
}


def measure(arguments: Namespace) -> None:
    vectors, truth = generate(arguments.rows, arguments.k, arguments.width, arguments.noise)
    print("| Program | Seconds | CPU | NMI |\n|---|---|---|---|")
    for name, fit in PROGRAMS.items():
        fit(vectors[:WARM_UP], 10)
        cpu_before = time.process_time()
        labels, seconds = timed(fit, vectors, arguments.k)
        cpu_seconds = time.process_time() - cpu_before
        nmi = normalized_mutual_info_score(truth, labels)
        print(f"| {name} | {seconds:.1f} | {cpu_seconds:.1f} | {nmi:.3f} |", flush=True)
