"""One greedy restart beside sib-clustering, on one thread and with the same stop rule."""

from argparse import ArgumentParser, Namespace
from functools import partial

import numpy as np
import sib
from scipy.sparse import csr_matrix

import narrows
from benchmarks.inputs import add_input, load, timed
from narrows.flows.config.sweep import parse_k
from narrows.kernels.criterion import INFORMATION
from narrows.matrix.joint import joint_of
from narrows.methods.shared.hard_clusters import QUICK, HardClusters
from narrows.methods.shared.starts import random_balanced_labels
from narrows.model.dataset import arrange

CONTENDERS = {"sib-clustering": sib.SIB, "narrows": partial(narrows.SIB, search="greedy")}


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("-k", type=parse_k, default=(20,))
    parser.add_argument("--seeds", type=int, default=5)


def measure(arguments: Namespace) -> None:
    X, _ = load(arguments)
    print(f"mean of {arguments.seeds} seeds")
    for build in CONTENDERS.values():  # Compile, or load the compiled code, off the clock.
        build(2, n_init=1, n_jobs=1, max_iter=1).fit(X)
    print("| k | Program | Seconds | Passes | I(T;Y) | Times faster | I(T;Y) against the peer |")
    print("|---|---|---|---|---|---|---|")
    for k in arguments.k:
        metrics: dict[str, list[tuple[float, int, float]]] = {name: [] for name in CONTENDERS}
        for seed in range(arguments.seeds):
            for name, build in CONTENDERS.items():  # in turns, so that both meet the same noise
                model = build(k, random_state=seed, n_init=1, n_jobs=1, max_iter=15, tol=0.02)
                seconds = timed(model.fit, X)[1]
                metrics[name].append((seconds, model.n_iter_, model.score_))
        peer_seconds, _, peer_bits = np.mean(metrics["sib-clustering"], axis=0)
        for name, rows in metrics.items():
            seconds, passes, bits = np.mean(rows, axis=0)
            print(
                f"| {k} | {name} | {seconds:.3f} | {passes:.1f} | {bits:.4f} "
                f"| {peer_seconds / seconds:.1f} | {bits / peer_bits - 1:+.2%} |",
                flush=True,
            )
    for k in arguments.k:
        ours, floor = _pass_and_floor(X, k)
        print(f"k={k}: a late pass {ours:.1f} ms; scipy's float32 X @ dense {floor:.1f} ms")


def _pass_and_floor(X: csr_matrix, k: int) -> list[float]:
    matrix = arrange(X, "counts")[0]
    joint = joint_of(matrix, uniform_prior=True)
    start = random_balanced_labels(joint.mass > 0, k, seed=0)
    clusters = HardClusters(joint, start, k, INFORMATION)
    clusters.descend(QUICK, 15, 0.02)
    single = X.astype(np.float32)
    dense = np.ones((X.shape[1], k), np.float32)
    turns = [
        (timed(clusters.descend, QUICK, 1, 0)[1], timed(single.dot, dense)[1]) for _ in range(9)
    ]
    return list(1000 * np.median(turns, axis=0))
