"""Driving the command line from tests."""

import csv
import glob
import io
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scipy.sparse import csr_array, save_npz

NARROWS = str(Path(sys.executable).with_name("narrows"))
ROOT = Path(__file__).parents[2]
STARTED = []


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    def ok(self):
        assert self.code == 0, self.err
        return self

    def refused(self, *phrases):
        assert (self.code, self.out) == (2, ""), self.err
        assert "Traceback" not in self.err
        for phrase in phrases:
            assert str(phrase) in self.err

    def rows(self):
        return list(csv.DictReader(io.StringIO(self.ok().out, newline="")))

    def json(self):
        return json.loads(self.out)


def start(*command, cwd=None, **environment):
    process = subprocess.Popen(
        [str(part) for part in command],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        start_new_session=True,
    )
    STARTED.append(process)
    return process


def kill(process):
    if process.returncode is None:  # Until it is waited for, its id is no other's.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def finish(process):
    out, err = process.communicate(timeout=240)
    return Outcome(process.returncode, out, err)


def call(*command, **options):
    return finish(start(*command, **options))


def killed_after(changes, *arguments):
    """Run a command that gets SIGKILL at a change to its store, and say whether it came to that."""
    outcome = call(sys.executable, ROOT / "tests/support/dying.py", changes, *arguments)
    assert outcome.code in (0, 2, -signal.SIGKILL), outcome.err
    return outcome.code < 0


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def listed(folder, pattern):
    """Safe while a command runs: `Path.glob` raises if a folder vanishes as it is listed."""
    return [Path(folder, name) for name in glob.glob(pattern, root_dir=folder)]  # noqa: PTH207


def finished_runs(store):
    return sorted(listed(store, "runs/*/zarr.json"))


def write_matrix(stem, X, columns=None):
    """Returns the arguments that read it."""
    save_npz(stem.with_suffix(".npz"), csr_array(X))
    if columns is None:
        return (stem.with_suffix(".npz"),)
    stem.with_suffix(".names").write_text("\n".join(columns), encoding="utf-8")
    return stem.with_suffix(".npz"), "--column-names", stem.with_suffix(".names")
