"""The default search beside the best of many restarts of sib-clustering, on one thread."""

from argparse import ArgumentParser, Namespace

import numpy as np
import sib
from sklearn.metrics import adjusted_mutual_info_score

import narrows
from benchmarks.inputs import add_input, load, timed


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("-k", type=int, default=20)
    parser.add_argument("--peer-restarts", type=int, default=10)


def measure(arguments: Namespace) -> None:
    X, truth = load(arguments)
    k = arguments.k
    restarts = arguments.peer_restarts
    narrows.SIB(2, n_init=2).fit(X[:99])  # Compile, or load the compiled code, off the clock.
    contenders = {
        f"sib-clustering, best of {restarts}": [sib.SIB(k, 0, 1, restarts)],
        "narrows, one restart": [narrows.SIB(k, seed, 1, 1) for seed in range(10)],
        "narrows, 10 restarts": [narrows.SIB(k, seed, 1, 10) for seed in range(5)],
    }
    print("| Program | Seconds | I(T;Y): least, median | Seeds above the peer | Median AMI |")
    print("|---|---|---|---|---|")
    bar = None
    for name, models in contenders.items():
        seconds = np.mean([timed(model.fit, X)[1] for model in models])
        bits = np.array([model.score_ for model in models])
        bar = bar or bits[0]
        ami = [adjusted_mutual_info_score(truth, m.labels_) if truth else np.nan for m in models]
        print(
            f"| {name} | {seconds:.3f} | {bits.min():.4f}, {np.median(bits):.4f} "
            f"| {(bits > bar).sum()} of {len(bits)} | {np.median(ami):.3f} |",
            flush=True,
        )
