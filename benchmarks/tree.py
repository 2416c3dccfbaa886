"""One restart of a tree at large k, beside sib at k=20 and two peers, on one thread."""

from argparse import ArgumentParser, Namespace
from statistics import mean, median

import numpy as np
import sib
from scipy.sparse import csr_array
from sklearn.cluster import BisectingKMeans
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks.inputs import add_input, load, timed
from narrows.flows.config.sweep import parse_k
from narrows.matrix.joint import information, joint_of
from narrows.matrix.kinds import MAIN
from narrows.methods.registry import find_method
from narrows.model.dataset import arrange
from narrows.model.problem import Problem

WHOLE_PEER = 100  # Above this k, one pass of sib-clustering is timed, on a sample, and scaled.
SAMPLE = 2000


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("-k", type=parse_k, default=(100, 400, 1000, 4000))
    parser.add_argument("--seeds", type=int, default=7)
    parser.add_argument("--peer-up-to", type=int, default=4000, help="sib-clustering's largest k")
    parser.add_argument("--no-peers", action="store_true")


def measure(arguments: Namespace) -> None:
    X, _ = load(arguments)
    matrix, position = arrange(csr_array(X), "counts")

    def restart(name: str, k: int, seed: int) -> tuple[float, float]:
        method = find_method(name)
        result, seconds = timed(method.fit, Problem({MAIN: matrix}, method.params(), k, seed))
        return seconds, result.metrics["ity"]

    def bits(labels: np.ndarray, k: int) -> float:
        return information(joint_of(matrix, True).table(labels[position].astype(np.int32), k))

    def sib_clustering(k: int) -> str:
        if k <= WHOLE_PEER:
            peer, seconds = timed(sib.SIB(k, 0, n_init=1, n_jobs=1).fit, X)
            return f"{seconds:.0f} s, {bits(peer.labels_, k):.3f}"
        sample = X[position[: max(SAMPLE, k * 5 // 4)]]
        seconds = timed(sib.SIB(k, 0, n_init=1, n_jobs=1, max_iter=1).fit, sample)[1]
        return f"{seconds * X.nnz / sample.nnz:.0f} s with one pass"

    restart("sib", 20, 0), restart("tree", 100, 0)  # Compile off the clock.
    print(f"median seconds and mean I(T;Y) of {arguments.seeds} seeds; the peers have one seed")
    print("| k | tree | sib at k=20 | Ratio | sib-clustering | BisectingKMeans of tf-idf |")
    print("|---|---|---|---|---|---|")
    for k in arguments.k:
        turns = [(*restart("tree", k, s), restart("sib", 20, s)[0]) for s in range(arguments.seeds)]
        ours, found, small = zip(*turns, strict=True)
        cells = [f"{median(ours):.2f} s, {mean(found):.3f}", f"{median(small):.3f} s"]
        cells.append(f"{median(ours) / median(small):.1f}")
        if not arguments.no_peers:
            cells.append(sib_clustering(k) if k <= arguments.peer_up_to else "not run")
            rows = TfidfTransformer().fit_transform(X)
            peer, seconds = timed(BisectingKMeans(k, random_state=0).fit, rows)
            cells.append(f"{seconds:.1f} s, {bits(peer.labels_, k):.3f}")
        print(f"| {k:,} | {' | '.join(cells)} |", flush=True)
