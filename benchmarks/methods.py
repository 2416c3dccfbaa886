"""Every method that needs only counts, on four labelled data sets: AMI, time and peak memory."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import narrows
from benchmarks.process import watch
from narrows.methods.registry import METHODS

DATA = {
    "20 Newsgroups": ("20ng.jsonl.gz", 20, "--label-column", "label"),
    "bbc": ("bbc.jsonl.gz", 5, "--label-column", "label"),
    "re0": ("cluto/re0.mat", 13),
    "Blood cells": (
        "singlecell/pbmc4k_half",
        5,
        "--labels",
        "{}/singlecell/pbmc4k_half/labels.tsv",
    ),
}
VARIANTS = "kmeans --reduce 100", "leiden --set leiden.resolution=auto", "aib --set aib.start=rows"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="with " + ", ".join(d[0] for d in DATA.values()))
    parser.add_argument("--restarts", type=int, default=3)
    parser.add_argument("-m", "--method", action="append", help="only this row; may be repeated")


def _cell(store: Path, *arguments: object) -> str:
    used = watch("run", *arguments, "-o", store, "--cluster", "none", quiet=True)
    if used.code:
        return f"exit {used.code}"
    results = narrows.open_store(store)
    level = results.levels().iloc[-1]
    seconds = results.runs["seconds"].median()
    shown = float(f"{seconds:.2g}")
    found = f" (k={level['k']})" * bool(level["k"] != arguments[2])
    return f"{level['ami']:z.2f}{found}, {shown:g} s, {used.command / 1e9:.1f} GB"


def measure(arguments: Namespace) -> None:
    names = [
        name for name, m in METHODS.items() if "counts" in m.inputs.kinds and not m.inputs.required
    ]
    print("| Method |", " | ".join(f"{name}, k={d[1]}" for name, d in DATA.items()), "|")
    print("|---" * (len(DATA) + 1) + "|")
    with TemporaryDirectory() as folder:
        for method in arguments.method or [*names, *VARIANTS]:
            cells = (
                _cell(
                    Path(folder, name), arguments.folder / path, "-k", k, "-m", *method.split(),
                    "--restarts", arguments.restarts, *(f.format(arguments.folder) for f in flags),
                )
                for name, (path, k, *flags) in DATA.items()
            )  # fmt: skip
            print(f"| `{method}` |", " | ".join(cells), "|", flush=True)
