"""What seeding a few true labels adds, beside the same sweep without them."""

import csv
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.sparse import save_npz
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import narrows
from benchmarks.inputs import add_input, load, stage_seconds
from narrows.flows.config.sweep import Config

METHODS = ("sib", "kmeans")


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("--share", type=float, default=0.02)
    parser.add_argument("--draws", type=int, default=3)


def measure(arguments: Namespace) -> None:
    X, names = load(arguments)
    truth, rng = np.array(names), np.random.default_rng(0)
    with TemporaryDirectory() as folder:
        matrix, store, table = (Path(folder, name) for name in ("m.npz", "store", "seeds.csv"))
        save_npz(matrix, X)
        settings = {"input": matrix, "output": store, "methods": METHODS, "k": len(set(truth))}
        for draw in range(arguments.draws + 1):
            seeded = rng.permutation(len(truth)) < arguments.share * len(truth) * bool(draw)
            with table.open("w", newline="") as file:
                csv.writer(file).writerows(
                    (row, truth[row], "seed") for row in np.flatnonzero(seeded)
                )
            stage_seconds(Config.parse(settings | ({"constraints": str(table)} if draw else {})))
            for method in METHODS:
                labels = narrows.open_store(store).labels(method)
                assert adjusted_rand_score(truth[seeded], labels[seeded]) == 1
                ami = adjusted_mutual_info_score(truth[~seeded], labels[~seeded])
                print(
                    f"{method}, {seeded.sum()} seeds: AMI {ami:.3f} on the other rows", flush=True
                )
