"""How well sweeps with different seeds agree, under each way to select."""

from argparse import ArgumentParser, Namespace
from itertools import combinations
from statistics import mean
from tempfile import TemporaryDirectory

from sklearn.metrics import adjusted_rand_score

import narrows
from benchmarks.inputs import add_input, stage_seconds
from narrows.flows.config.sweep import Config


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("-k", type=int, required=True)
    parser.add_argument("-m", "--method", default="sib")
    parser.add_argument("--seeds", type=int, default=4)


def measure(arguments: Namespace) -> None:
    print("| Select | Mean ARI between seeds | The lowest | Mean AMI |")
    print("|---|---|---|---|")
    with TemporaryDirectory() as store:
        settings = {"input": arguments.input, "output": store, "methods": arguments.method}
        settings |= {"k": arguments.k, "label_column": arguments.label_column or "label"}
        for select in "best", "consensus":
            partitions, scores = [], []
            for seed in range(arguments.seeds):
                stage_seconds(Config.parse(settings | {"select": select, "seed": seed}))
                partitions.append(narrows.open_store(store).labels())
                scores.append(narrows.open_store(store).levels()["ami"].iloc[-1])
            pairs = [adjusted_rand_score(*pair) for pair in combinations(partitions, 2)]
            print(f"| {select} | {mean(pairs):.3f} | {min(pairs):.3f} | {mean(scores):.3f} |")
