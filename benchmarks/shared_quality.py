"""The I(T;Y) of fits that go by parts, against that of single tasks with the same seeds.

A real corpus is seldom large enough to be shared, so it is cut into many small blocks and shared
all the same. That is the harder case: the sample is smaller, and each part knows less.
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from itertools import pairwise
from unittest.mock import patch

import numpy as np

from narrows.io.options import ReadOptions
from narrows.io.source import Source
from narrows.matrix.blocked import Matrix, as_block, rows_of
from narrows.matrix.kinds import MAIN
from narrows.methods.registry import find_method
from narrows.methods.sequential.sharing import parts
from narrows.methods.shared import pools
from narrows.model.dataset import build_dataset
from narrows.model.problem import Problem


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", help="a corpus, or Debian's gcide.dict.dz")
    parser.add_argument("--fits", nargs="+", default=["sib:20", "tree:20", "tree:400"])
    parser.add_argument("--blocks", type=int, default=64)
    parser.add_argument("--seeds", type=int, default=5)


def in_blocks(matrix: Matrix, count: int) -> Matrix:
    whole = as_block(matrix.whole())
    bounds = np.arange(count + 1) * matrix.shape[0] // count
    blocks = [rows_of(whole, start, stop) for start, stop in pairwise(bounds)]
    return replace(matrix, bounds=bounds, read=blocks.__getitem__, name="in blocks")


def _mean_information(matrix: Matrix, name: str, k: int, seeds: int) -> float:
    method = find_method(name)
    problems = (Problem({MAIN: matrix}, method.params(), k, seed) for seed in range(seeds))
    return float(np.mean([method.fit(problem).metrics["ity"] for problem in problems]))


def measure(arguments: Namespace) -> None:
    is_dictionary = arguments.input.endswith(".dz")
    options = ReadOptions(encoding="latin-1", paragraphs=True) if is_dictionary else ReadOptions()
    matrix = build_dataset(Source(arguments.input, options).read(), "corpus").matrices[MAIN]
    divided = in_blocks(matrix, arguments.blocks)
    print(f"{matrix.shape[0]:,} rows and {matrix.nonzeros:,} nonzeros")
    print("| Method | k | One task | Shared | Share |\n|---|---|---|---|---|")
    for fit in arguments.fits:
        name, k = fit.split(":")
        single = _mean_information(matrix, name, int(k), arguments.seeds)
        with (
            patch.object(pools, "SHARED_NONZEROS", 0),
            patch.object(parts, "NONZEROS_PER_CELL", 1e-9),  # Each block is then a part.
        ):
            shared = _mean_information(divided, name, int(k), arguments.seeds)
        print(f"| {name} | {k} | {single:.4f} | {shared:.4f} | {shared / single:.2%} |", flush=True)
