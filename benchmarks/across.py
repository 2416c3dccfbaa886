"""Themes across the eras of the State of the Union addresses, beside sib's."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.preprocessing import normalize

import narrows
from benchmarks.inputs import stage_seconds
from narrows.flows.cli.commands.demo import corpus
from narrows.flows.config.sweep import Config
from narrows.matrix.classes import one_hot
from narrows.matrix.joint import information

METHODS, K = ("sib", "cross-partition", "side-ib"), 12


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0)


def measure(arguments: Namespace) -> None:
    records = [json.loads(line) for line in corpus().splitlines()]
    eras = np.array([(record["year"] - 1790) // 60 for record in records])
    with TemporaryDirectory() as folder:
        path = Path(folder, "sotu.jsonl")
        store = Path(folder, "store")
        path.write_text(
            "".join(
                json.dumps(r | {"era": int(e)}) + "\n" for r, e in zip(records, eras, strict=True)
            )
        )
        settings = {"methods": METHODS, "k": K, "group_column": "era", "seed": arguments.seed}
        stage_seconds(Config.parse({"input": path, "output": store} | settings))
        results = narrows.open_store(store)
        P = normalize(results.matrix.compute().tocsr(), "l1")
        seconds = results.runs.groupby("method")["seconds"].median()
        for method in METHODS:
            members = one_hot(results.labels(method), K)
            tables = [(members[eras == era].T @ P[eras == era]).toarray() for era in set(eras)]
            within = sum(table.sum() * information(table) for table in tables) / P.sum()
            print(
                f"{method}: AMI with the era {results.levels(method)['group_ami'].item():.3f}, "
                f"I(C;Y | era) {within:.3f} bits, {seconds[method]:.1f} s a restart"
            )
