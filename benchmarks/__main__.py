import argparse
import os
import platform
import sys

from threadpoolctl import threadpool_limits

import narrows
from benchmarks import (
    aggregate,
    choice,
    curve,
    ib,
    ingest,
    neighbours,
    pairwise,
    process,
    scale,
    search,
    sib,
    throughput,
    whole,
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
commands = parser.add_subparsers(required=True)
MODULES = (
    sib,
    search,
    whole,
    ib,
    curve,
    pairwise,
    neighbours,
    choice,
    aggregate,
    ingest,
    scale,
    throughput,
    process,
)
for module in MODULES:
    command = commands.add_parser(module.__name__.rpartition(".")[2], help=module.__doc__)
    module.add_arguments(command)
    command.set_defaults(measure=module.measure)
arguments = parser.parse_args()

print(f"narrows {narrows.__version__}, Python {platform.python_version()}, {os.cpu_count()} CPUs")
try:
    with threadpool_limits(1):
        arguments.measure(arguments)
except narrows.InputError as error:
    sys.exit(str(error))
