"""Restarts of `ib` beside those of release 1, on one thread and in turns."""

from argparse import ArgumentParser, Namespace

import numpy as np

from benchmarks.inputs import add_input, load
from benchmarks.release import RELEASE_1, fitters


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("-k", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=20)


def measure(arguments: Namespace) -> None:
    from sklearn.metrics import adjusted_mutual_info_score

    X, truth = load(arguments)
    with fitters(X, RELEASE_1) as both:
        turns = [
            [fit("InformationBottleneck", arguments.k, seed) for fit in both]
            for seed in [0, *range(arguments.seeds)]
        ][1:]  # The first turn compiles the kernels.
    print("| | Seconds | Mean I(T;Y) | Best | Mean AMI |\n|---|---|---|---|---|")
    for name, fits in zip(("Release 1", "Now"), zip(*turns, strict=True), strict=True):
        seconds, scores, labels = zip(*fits, strict=True)
        ami = [adjusted_mutual_info_score(truth, own) if truth else np.nan for own in labels]
        means = [
            f"{np.mean(v):.4f} ± {np.std(v, ddof=1) / len(v) ** 0.5:.4f}" for v in (scores, ami)
        ]
        print(
            f"| {name} | {np.median(seconds):.2f} | {means[0]} | {max(scores):.4f} | {means[1]} |"
        )
