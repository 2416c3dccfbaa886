"""The time of a whole narrows command, and the peak memory of its processes."""

import subprocess
import sys
import time
from argparse import REMAINDER, ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Usage(NamedTuple):
    """Memory is resident, and sampled every 20 ms."""

    code: int
    seconds: float
    command: int
    worker: int  # the largest

    def __str__(self) -> str:
        return (
            f"exit {self.code}, {self.seconds:.1f} s, peak {self.command / 1e6:.0f} MB in the "
            f"command and {self.worker / 1e6:.0f} MB in a worker"
        )


def watch(*arguments: object, quiet: bool = False) -> Usage:
    started, own, other = time.perf_counter(), 0, 0
    words = [Path(sys.executable).with_name("narrows"), *map(str, arguments)]
    command = subprocess.Popen(words, stdout=subprocess.DEVNULL if quiet else None)
    family, turn = [], 0
    while command.poll() is None:
        with suppress(psutil.NoSuchProcess):
            parent, turn = psutil.Process(command.pid), turn + 1
            family = parent.children(recursive=True) if turn % 25 == 1 else family
            own = max(own, parent.memory_info().rss)
            other = max([other, *(process.memory_info().rss for process in family)])
        time.sleep(0.02)
    return Usage(command.returncode, time.perf_counter() - started, own, other)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("command", nargs=REMAINDER, help="the arguments of narrows")


def measure(arguments: Namespace) -> None:
    print(watch(*arguments.command))
