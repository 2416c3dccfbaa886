"""What the benchmarks share: reading a data set, and timing a call or a sweep."""

import os
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from scipy.sparse import csr_matrix

import narrows
from narrows.flows.config.sweep import Config
from narrows.flows.config.themes import themes_config
from narrows.flows.library.sweep import prepare
from narrows.flows.stages.order import run_sweep
from narrows.flows.stages.workspace import Workspace
from narrows.io.options import ReadOptions
from narrows.io.source import Source
from narrows.methods.registry import find_method
from narrows.model.dataset import InputData, build_dataset
from narrows.model.keys import derive_seed
from narrows.model.problem import Problem
from narrows.model.result import ROWS, Partition, Result, to_input_order


def let_transformers_load() -> None:
    """transformers would take our folder `kernels` for a package of its own."""
    sys.modules["kernels"] = None
    os.environ["USE_HUB_KERNELS"] = "NO"


def add_input(parser: ArgumentParser) -> None:
    parser.add_argument("input", help="anything that `narrows run` reads")
    parser.add_argument("--label-column", help="the field of true labels, for the AMI")


def load(arguments: Namespace) -> tuple[csr_matrix, list[str] | None]:
    """A sorted csr_matrix with no stored zeros, which is all that some peers get right."""
    reading = Source(arguments.input, ReadOptions(label_column=arguments.label_column)).read()
    X = csr_matrix(reading.whole(arguments.input))
    print(f"{X.shape[0]:,} x {X.shape[1]:,}, {X.nnz:,} nonzeros")
    return X, list(reading.rows["label"]) if "label" in reading.rows else None


def labelled_texts(path: Path) -> pd.DataFrame:
    """Read JSON Lines, with a space for each _ or - in a label, so that it can be a name."""
    rows = pd.read_json(path, lines=True, dtype=False).drop(columns="id")
    if "label" in rows:
        rows["label"] = rows["label"].astype(str).str.replace("[_-]", " ", regex=True)
    return rows


def themes_in(store: Path, rows: Any, **settings: Any) -> narrows.Themes:
    """Fit themes in a store, from which a later fit takes the embeddings and the runs."""
    settings |= {"output": store, "cluster": "none"}
    workspace = Workspace(*prepare(rows, settings, themes_config))
    workspace.has_report = False
    run_sweep(workspace)
    return narrows.Themes.load(store)


def best_fit(name: str, X: Any, k: int, restarts: int = 1, seed: int = 0, **params: Any) -> Result:
    """The best restart of a method on counts, with its rows' labels in input order."""
    method = find_method(name)
    data = build_dataset(InputData(X), "X")
    problems = (
        Problem(data.matrices, method.params(**params), k, derive_seed(seed, r))
        for r in range(restarts)
    )
    best = min(
        map(method.fit, problems), key=lambda result: method.objective.rank(result.objective)
    )
    return replace(
        best,
        partitions=best.partitions | {ROWS: Partition(to_input_order(best.labels, data.position))},
    )


def stage_seconds(config: Config) -> dict[str, float]:
    """Run a sweep."""
    seconds = {}

    def run(stage: Callable[..., Any], *arguments: Any) -> Any:
        result, seconds[stage.__name__] = timed(stage, *arguments)
        return result

    run_sweep(Workspace(config), lambda stage: partial(run, stage))
    return seconds


def timed(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return function(*arguments, **keywords), time.perf_counter() - started
