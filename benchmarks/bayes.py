"""The Bayes factor beside information: the time of a pass, and the clusters of small samples."""

from argparse import ArgumentParser, Namespace
from statistics import median
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.inputs import add_input, best_fit, load, timed
from narrows.kernels.criterion import INFORMATION
from narrows.matrix.joint import joint_of
from narrows.matrix.kinds import MAIN
from narrows.methods.shared.bayes_factor import PriorParams, bayes_objective
from narrows.methods.shared.hard_clusters import QUICK, HardClusters
from narrows.methods.shared.starts import random_balanced_labels
from narrows.model.dataset import InputData, build_dataset

CONTENDERS = [("sib", {}), ("sib", {"uniform_prior": False}), ("bayes-sib", {})]


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--restarts", type=int, default=10)


def _passes(X: Any, k: int) -> None:
    matrix, times = build_dataset(InputData(X), "X").matrices[MAIN], {}
    posed = {
        "sib": (joint_of(matrix, True), INFORMATION),
        "bayes-sib": bayes_objective(matrix, PriorParams()),
    }
    for seed in range(6):
        for name, (joint, criterion) in posed.items():
            start = random_balanced_labels(joint.mass > 0, k, seed)
            clusters = HardClusters(joint, start, k, criterion)
            clusters.result()  # which sums the table
            times.setdefault(name, []).append(
                [timed(clusters.descend, QUICK, 1, 0)[1] for _ in range(10)]
            )
    for title, pick in ("first", lambda t: t[0]), ("tenth", lambda t: t[-1]), ("mean", np.mean):
        plain, bayes = (1000 * median(map(pick, runs[1:])) for runs in times.values())
        print(f"{title} pass: sib {plain:.1f} ms, bayes-sib {bayes:.1f} ms (x{bayes / plain:.2f})")


def measure(arguments: Namespace) -> None:
    X, truth = load(arguments)
    groups = np.unique(truth, return_inverse=True)[1]
    _passes(X, k := groups.max() + 1)
    print("Mean AMI of sib, sib with the count prior, and bayes-sib; then bayes-sib less sib")
    for size in 5, 10, 25, 100:
        scores = []
        for draw in range(arguments.draws):
            rng = np.random.default_rng([size, draw])
            rows = np.concatenate(
                [rng.choice(np.flatnonzero(groups == g), size, False) for g in range(k)]
            )
            sample = X[rows][:, X[rows].getnnz(axis=0) > 0]
            fits = (
                best_fit(name, sample, k, arguments.restarts, draw, **own)
                for name, own in CONTENDERS
            )
            scores.append([adjusted_mutual_info_score(groups[rows], fit.labels) for fit in fits])
        lead = np.array(scores) @ [-1, 0, 1]
        print(
            f"{size:3} a group: {np.mean(scores, axis=0).round(3)}, {lead.mean():+.3f} +- "
            f"{lead.std(ddof=1) / len(lead) ** 0.5:.3f}, ahead in {(lead > 0).sum()} of "
            f"{len(lead)}",
            flush=True,
        )
