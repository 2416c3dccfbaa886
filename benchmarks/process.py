"""The time of a whole narrows command, and the peak memory of its processes."""

import subprocess
import sys
import time
from argparse import REMAINDER, ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.inputs import timed

NARROWS = Path(sys.executable).with_name("narrows")


class Usage(NamedTuple):
    """Memory is resident, and sampled every 20 ms."""

    code: int
    seconds: float
    command: int
    worker: int  # the largest
    command_cpu: float
    other_cpu: float

    def __str__(self) -> str:
        return (
            f"exit {self.code}, {self.seconds:.1f} s, peak {self.command / 1e6:.0f} MB in the "
            f"command and {self.worker / 1e6:.0f} MB in a worker; the command used "
            f"{self.command_cpu / (self.command_cpu + self.other_cpu):.1%} of "
            f"{self.command_cpu + self.other_cpu:.0f} s of CPU time"
        )


def watch(*arguments: object, quiet: bool = False, program: Sequence[object] = (NARROWS,)) -> Usage:
    started, own, other = time.perf_counter(), 0, 0
    words = [*map(str, (*program, *arguments))]
    command = subprocess.Popen(words, stdout=subprocess.DEVNULL if quiet else None)
    family, turn, cpu = [], 0, {}
    while command.poll() is None:
        with suppress(psutil.NoSuchProcess):
            parent, turn = psutil.Process(command.pid), turn + 1
            family = parent.children(recursive=True) if turn % 25 == 1 else family
            own = max(own, parent.memory_info().rss)
            other = max([other, *(process.memory_info().rss for process in family)])
            cpu |= {process.pid: sum(process.cpu_times()[:2]) for process in (parent, *family)}
        time.sleep(0.02)
    seconds, own_cpu = time.perf_counter() - started, cpu.pop(command.pid)
    return Usage(command.returncode, seconds, own, other, own_cpu, sum(cpu.values()))


def command_seconds(*arguments: object, folder: Path | None = None) -> float:
    """Return the seconds of a narrows command, which runs in `folder` if that is given."""
    words = [str(word) for word in (NARROWS, *arguments)]
    return timed(subprocess.run, words, check=True, capture_output=True, cwd=folder)[1]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("command", nargs=REMAINDER, help="the arguments of narrows")


def measure(arguments: Namespace) -> None:
    print(watch(*arguments.command))
