"""One sIB restart beside the same restart of an earlier release, on one thread and in turns."""

import compileall
import io
import json
import os
import subprocess
import sys
import tarfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy.sparse import save_npz

from benchmarks.inputs import add_input, load, timed

RELEASE_1 = "c1bbb35"
PACKAGES = {"pipeline": "narrows", "flows": "narrows/flows", "kernels": "narrows/kernels"}

COMMAND = "import sys; from narrows.flows.cli import console; sys.exit(console())"
# For each line of its input, this fits one restart and prints its seconds, score and labels.
FITTER = """
import json, sys, time, narrows, scipy.sparse
X = scipy.sparse.load_npz(sys.argv[1])
for line in sys.stdin:
    name, k, seed, params = json.loads(line)
    model = getattr(narrows, name)(k, random_state=seed, n_init=1, n_jobs=1, **params)
    started = time.perf_counter()
    model.fit(X)
    fit = time.perf_counter() - started, model.score_, model.labels_.tolist()
    print(json.dumps(fit), flush=True)
"""


def add_arguments(parser: ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("-k", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--commit", default=RELEASE_1, help="by default, that of release 1")


def unpack_release(commit: str, folder: Path) -> None:
    """Put a commit's source in a folder, from which it imports with today's dependencies."""
    for source, package in PACKAGES.items():
        command = "git", "archive", f"--prefix={package}/", f"{commit}:{source}"
        with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(command))) as archive:
            archive.extractall(folder, filter="data")
    compileall.compile_dir(folder, quiet=1)


def command_seconds(folder: Path, *words: object) -> float:
    """Return the seconds of a command. It imports the narrows in `folder`, if there is one."""
    command = sys.executable, "-c", COMMAND, *map(str, words)
    where = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(folder)}}
    return timed(subprocess.run, command, check=True, capture_output=True, **where)[1]


def _fit(fitter: subprocess.Popen[str], name: str, k: int, seed: int, **params: Any) -> Any:
    print(json.dumps([name, k, seed, params]), file=fitter.stdin, flush=True)
    return json.loads(fitter.stdout.readline())


@contextmanager
def fitters(X: Any, commit: str) -> Iterator[list[Callable[..., Any]]]:
    """Yield two functions that fit one restart of an estimator: a commit's, and today's."""
    with TemporaryDirectory() as folder, ExitStack() as stack:
        matrix, earlier = Path(folder, "X.npz"), Path(folder, "earlier")
        save_npz(matrix, X)
        unpack_release(commit, earlier)
        command = sys.executable, "-c", FITTER, matrix
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        options["env"] = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        yield [
            partial(_fit, stack.enter_context(subprocess.Popen(command, cwd=cwd, **options)))
            for cwd in (earlier, folder)
        ]


def measure(arguments: Namespace) -> None:
    with fitters(load(arguments)[0], arguments.commit) as both:
        print("| Search | Seconds before | Seconds now | Median ratio | Same labels |")
        print("|---|---|---|---|---|")
        for search in "anneal", "greedy":
            turns = [
                [fit("SIB", arguments.k, seed, search=search) for fit in both]
                for seed in range(arguments.seeds + 1)
            ][1:]  # The first turn compiles the kernels.
            seconds = np.array([[fit[0] for fit in turn] for turn in turns])
            before, after = np.median(seconds, axis=0)
            ratio = np.median(seconds[:, 1] / seconds[:, 0])
            same = sum(first[2] == second[2] for first, second in turns)
            print(
                f"| {search} | {before:.3f} | {after:.3f} | {ratio:.3f} | {same} of {len(turns)} |"
            )
