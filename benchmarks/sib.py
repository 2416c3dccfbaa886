"""One greedy restart beside sib-clustering, on one thread and with the same stop rule."""

import time
from argparse import ArgumentParser, Namespace
from functools import partial

import numpy as np
import sib

import narrows
from benchmarks.inputs import add_input, load
from narrows.flows.config import parse_k

CONTENDERS = {"sib-clustering": sib.SIB, "narrows": partial(narrows.SIB, search="greedy")}


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("-k", type=parse_k, default=(20,))
    parser.add_argument("--seeds", type=int, default=5)


def measure(arguments: Namespace) -> None:
    X, _ = load(arguments)
    print(f"mean of {arguments.seeds} seeds")
    for build in CONTENDERS.values():  # Compile, or load the compiled code, off the clock.
        build(2, n_init=1, n_jobs=1, max_iter=1).fit(X)
    print("| k | Program | Seconds | Passes | I(T;Y) | Times faster | I(T;Y) against the peer |")
    print("|---|---|---|---|---|---|---|")
    for k in arguments.k:
        figures: dict[str, list[tuple[float, int, float]]] = {name: [] for name in CONTENDERS}
        for seed in range(arguments.seeds):
            for name, build in CONTENDERS.items():  # in turns, so that both meet the same noise
                model = build(k, random_state=seed, n_init=1, n_jobs=1, max_iter=15, tol=0.02)
                started = time.perf_counter()
                model.fit(X)
                figures[name].append((time.perf_counter() - started, model.n_iter_, model.score_))
        peer_seconds, _, peer_bits = np.mean(figures["sib-clustering"], axis=0)
        for name, rows in figures.items():
            seconds, passes, bits = np.mean(rows, axis=0)
            print(
                f"| {k} | {name} | {seconds:.3f} | {passes:.1f} | {bits:.4f} "
                f"| {peer_seconds / seconds:.1f} | {bits / peer_bits - 1:+.2%} |",
                flush=True,
            )
