"""The command `-m tree -k auto` against true labels, beside release 1's default sweep."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import narrows
from benchmarks.release import RELEASE_1, command_seconds, unpack_release
from narrows.query.reader import SweepReader


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", help="corpora, each as FILE or FILE:LABEL_COLUMN")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--no-peer", action="store_true")


def _run(folder: Path, *flags: object) -> float:
    return command_seconds(folder, "run", *flags, "--no-prefect")


def _scores(store: Path) -> tuple[int, float, float, float]:
    """Return the leaves with their AMI and ARI, and the AMI of the cut at the number of classes."""
    results = narrows.open_store(store)
    leaves = results.levels().iloc[-1]
    classes = len(set(SweepReader(store).dataset.annotation("label")))
    cut = results.table("levels", k=min(classes, int(leaves["k"]))).iloc[0]
    return leaves["k"], leaves["ami"], leaves["ari"], cut["ami"]


def measure(arguments: Namespace) -> None:
    print("| Corpus | Leaves | AMI | ARI | AMI at the true k | Seconds | Release 1 |")
    print("|---|---|---|---|---|---|---|")
    with TemporaryDirectory() as name:
        folder, earlier = Path(name), Path(name, "earlier")
        unpack_release(RELEASE_1, earlier)
        for number, given in enumerate(arguments.inputs):
            file, _, column = given.partition(":")
            flags = Path(file).absolute(), "--label-column", column or "label"
            if number == 0:  # Compile off the clock.
                _run(folder, *flags, "-o", "warm", "-m", "tree", "--restarts", 2)
                if not arguments.no_peer:
                    _run(earlier, *flags, "-o", "warm", "-k", "2,3", "--restarts", 2)
            rows = []
            for seed in range(arguments.seeds):
                store = folder / f"{number}-{seed}"
                tree = "-m", "tree", "-k", "auto", "--seed", seed
                seconds = _run(folder, *flags, "-o", store, *tree)
                rows.append((*_scores(store), seconds))
            spans = zip(zip(*rows, strict=True), (0, 3, 2, 3, 0), strict=True)
            cells = [f"{min(v):.{places}f} to {max(v):.{places}f}" for v, places in spans]
            cells.append("" if arguments.no_peer else f"{_run(earlier, *flags, '-o', number):.0f}")
            print(f"| {Path(file).name.partition('.')[0]} | {' | '.join(cells)} |", flush=True)
