"""The soft methods' clusters, and one step beside the two scipy products that it replaces."""

from argparse import ArgumentParser, Namespace

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.inputs import add_input, load, timed
from narrows.kernels.simd import padded
from narrows.matrix.joint import joint_of
from narrows.matrix.kinds import MAIN
from narrows.methods.registry import METHODS
from narrows.methods.shared.soft_clusters import SoftClusters, bottleneck_rule
from narrows.model.dataset import arrange
from narrows.model.problem import Problem
from narrows.model.result import to_input_order
from narrows.model.sweep import restart_seed


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("-k", type=int, default=20)
    parser.add_argument("--restarts", type=int, default=4)
    parser.add_argument("-m", "--methods", nargs="+", default=["ib"])


def measure(arguments: Namespace) -> None:
    X, truth = load(arguments)
    k = arguments.k
    matrix, position = arrange(X, "counts")
    q = np.random.default_rng(0).dirichlet(np.ones(k), X.shape[0])
    rule = bottleneck_rule(joint_of(matrix, True), use_shares=True)
    clusters = SoftClusters.of(matrix, rule, q.astype(np.float32), padded(k))
    profiles = np.ascontiguousarray(clusters.table[:, :k])
    contenders = {
        "narrows, a whole step": lambda: clusters.step(8.0),
        "scipy, X @ ln Q and X.T @ q alone": lambda: (X @ profiles, X.T @ q),
    }
    seconds = np.median([[timed(call)[1] for call in contenders.values()] for _ in range(31)], 0)
    for name, median in zip(contenders, seconds, strict=True):
        print(f"{name}: {1000 * median:.1f} ms (median of 31)")

    print("| Method | Seconds a restart | Best objective | Its AMI |\n|---|---|---|---|")
    for name in arguments.methods:
        method, runs = METHODS[name], []
        method.fit(Problem({MAIN: arrange(X[:200], "counts")[0]}, method.params(), 2, 0))  # compile
        for restart in range(arguments.restarts):
            seed = restart_seed(0, name, k, restart, path=True)
            runs.append(timed(method.fit, Problem({MAIN: matrix}, method.params(), k, seed)))
        best = max((result for result, _ in runs), key=lambda result: result.objective)
        labels = to_input_order(best.labels, position)
        ami = adjusted_mutual_info_score(truth, labels) if truth else np.nan
        print(
            f"| {name} | {np.mean([s for _, s in runs]):.1f} | {best.objective:.4f} | {ami:.3f} |"
        )
