"""The time of a whole narrows command, and the peak memory of its largest process."""

import subprocess
import sys
import time
from argparse import REMAINDER, ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

import psutil


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("command", nargs=REMAINDER, help="the arguments of narrows")


def measure(arguments: Namespace) -> None:
    started, peak = time.perf_counter(), 0
    command = subprocess.Popen([Path(sys.executable).with_name("narrows"), *arguments.command])
    while command.poll() is None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(command.pid)
            family = [parent, *parent.children(recursive=True)]
            peak = max(peak, *(process.memory_info().rss for process in family))
        time.sleep(0.02)
    print(
        f"exit {command.returncode}, {time.perf_counter() - started:.2f} s, "
        f"largest process {peak / 1e6:.0f} MB (resident, sampled every 20 ms)"
    )
