"""The command `-m tree -k auto` against true labels."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import narrows
from benchmarks.process import command_seconds
from narrows.query.reader import SweepReader


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", help="corpora, each as FILE or FILE:LABEL_COLUMN")
    parser.add_argument("--seeds", type=int, default=3)


def _scores(store: Path) -> tuple[int, float, float, float]:
    """Return the leaves with their AMI and ARI, and the AMI of the cut at the number of classes."""
    results = narrows.open_store(store)
    leaves = results.levels().iloc[-1]
    classes = len(set(SweepReader(store).dataset.annotation("label")))
    cut = results.table("levels", k=min(classes, int(leaves["k"]))).iloc[0]
    return leaves["k"], leaves["ami"], leaves["ari"], cut["ami"]


def measure(arguments: Namespace) -> None:
    print("| Corpus | Leaves | AMI | ARI | AMI at the true k | Seconds |")
    print("|---|---|---|---|---|---|")
    with TemporaryDirectory() as folder:
        for number, given in enumerate(arguments.inputs):
            file, _, column = given.partition(":")
            run = "run", file, "--label-column", column or "label", "-m", "tree", "--no-prefect"
            if number == 0:  # Compile off the clock.
                command_seconds(*run, "-o", Path(folder, "warm"), "--restarts", 2)
            rows = []
            for seed in range(arguments.seeds):
                store = Path(folder, f"{number}-{seed}")
                seconds = command_seconds(*run, "-o", store, "-k", "auto", "--seed", seed)
                rows.append((*_scores(store), seconds))
            spans = zip(zip(*rows, strict=True), (0, 3, 2, 3, 0), strict=True)
            cells = [f"{min(v):.{places}f} to {max(v):.{places}f}" for v, places in spans]
            print(f"| {Path(file).name.partition('.')[0]} | {' | '.join(cells)} |", flush=True)
