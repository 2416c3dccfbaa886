"""Held-out information of Voronoi cells, beside k-means: fitted on even rows, scored on odd."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import narrows
from benchmarks.inputs import timed

K = 10


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="with letter.csv, landsat.csv and mfeat/")
    parser.add_argument("--seeds", type=int, default=3)


def _k_means(X: Any) -> Any:
    return (
        make_pipeline(StandardScaler(), KMeans(K, n_init=10, random_state=0))
        .fit(X[::2])
        .predict(X[1::2])
    )


def _show(title: str, estimator: Any, X: Any, y: Any, seeds: int) -> None:
    scores = []
    for seed in range(seeds):
        seconds = timed(estimator.set_params(random_state=seed).fit, X[::2], y[::2])[1]
        scores.append(estimator.score(X[1::2], y[1::2]))
    print(f"  {title}: {min(scores):.3f} to {max(scores):.3f} bits, {seconds:.1f} s", flush=True)


def measure(arguments: Namespace) -> None:
    for name, label in ("letter", "lettr"), ("landsat", "classes"):
        table = pd.read_csv(arguments.folder / f"{name}.csv")
        y, X = table.pop(label).to_numpy(), table.to_numpy()
        print(f"{name}: k-means {mutual_info_score(y[1::2], _k_means(X)) / np.log(2):.3f} bits")
        for objective in "bayes", "information":
            _show(
                objective,
                narrows.DiscriminativeClustering(K, objective=objective),
                X,
                y,
                arguments.seeds,
            )
    X, Y = (
        pd.read_csv(arguments.folder / f"mfeat/mfeat-{view}.csv").to_numpy()[:, :-1]
        for view in ("fou", "kar")
    )
    print(f"mfeat: k-means {mutual_info_score(_k_means(X), _k_means(Y)) / np.log(2):.3f} bits")
    _show("associative", narrows.AssociativeClustering(K), X, Y, arguments.seeds)
