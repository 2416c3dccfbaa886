"""The time and the quality of single restarts of `ib`, on one thread."""

from argparse import ArgumentParser, Namespace

import numpy as np

import narrows
from benchmarks.inputs import add_input, load, timed


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("-k", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=20)


def _mean_and_error(values: list[float]) -> str:
    return f"{np.mean(values):.4f} ± {np.std(values, ddof=1) / len(values) ** 0.5:.4f}"


def measure(arguments: Namespace) -> None:
    from sklearn.metrics import adjusted_mutual_info_score

    X, truth = load(arguments)
    model = narrows.InformationBottleneck(arguments.k, n_init=1, n_jobs=1)
    model.fit(X)  # Compile off the clock.
    seconds, scores, amis = [], [], []
    for seed in range(arguments.seeds):
        model.set_params(random_state=seed)
        seconds.append(timed(model.fit, X)[1])
        scores.append(model.score_)
        amis.append(adjusted_mutual_info_score(truth, model.labels_) if truth else np.nan)
    print(f"Median seconds: {np.median(seconds):.2f}")
    print(f"Mean I(T;Y): {_mean_and_error(scores)}, and at best {max(scores):.4f}")
    print(f"Mean AMI: {_mean_and_error(amis)}")
