"""Pairwise clustering beside scikit-learn's spectral clustering, on one thread."""

from argparse import ArgumentParser, Namespace

import numpy as np
from sklearn.cluster import SpectralClustering
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_mutual_info_score

import narrows
from benchmarks.inputs import add_input, load, timed


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("-k", type=int, default=20)
    parser.add_argument("--restarts", type=int, default=4)
    parser.add_argument("--seeds", type=int, default=3)


def measure(arguments: Namespace) -> None:
    X, truth = load(arguments)
    k = arguments.k
    restarts = arguments.restarts
    rows = TfidfTransformer(sublinear_tf=True).fit_transform(X)
    graph = narrows.similarity(rows, top=30, symmetrise="union")
    ours = {"n_clusters": k, "n_jobs": 1, "n_init": restarts}
    # lobpcg, because the default solver factorises the graph and takes many minutes on it.
    spectral = SpectralClustering(k, affinity="precomputed", eigen_solver="lobpcg")
    contenders = {
        "narrows, all pairs": (narrows.PairwiseClustering(**ours), X, restarts),
        "narrows, top-30 graph": (
            narrows.PairwiseClustering(**ours, measure="precomputed"), graph, restarts,
        ),
        "spectral, top-30 graph": (spectral, graph, 1),
    }  # fmt: skip
    narrows.PairwiseClustering(2, top=10).fit(X[:200])  # Compile off the clock.
    metrics: dict[str, list[tuple[float, float, float]]] = {name: [] for name in contenders}
    for seed in range(arguments.seeds):
        for name, (model, data, fits) in contenders.items():
            labels, seconds = timed(model.set_params(random_state=seed).fit_predict, data)
            ami = adjusted_mutual_info_score(truth, labels) if truth else np.nan
            metrics[name].append((seconds / fits, ami, np.bincount(labels + 1).max() / len(labels)))
    print(f"| Program | Seconds / restarts | AMI over {arguments.seeds} seeds | Largest cluster |")
    print("|---|---|---|---|")
    for name, runs in metrics.items():
        seconds, ami, largest = np.transpose(runs)
        print(
            f"| {name} | {seconds.mean():.2f} | {ami.min():.3f} to {ami.max():.3f} "
            f"| {largest.max():.0%} |"
        )
