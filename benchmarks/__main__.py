import argparse
import os
import pkgutil
import platform
import sys
from importlib import import_module

from threadpoolctl import threadpool_limits

import benchmarks
import narrows

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
commands = parser.add_subparsers(required=True)
for found in pkgutil.iter_modules(benchmarks.__path__):
    if found.name in ("__main__", "inputs", "task_graph", "step_record"):
        continue
    module = import_module(f"benchmarks.{found.name}")
    command = commands.add_parser(
        module.__name__.rpartition(".")[2].replace("_", "-"), help=module.__doc__
    )
    module.add_arguments(command)
    command.set_defaults(measure=module.measure)
arguments = parser.parse_args()

print(f"narrows {narrows.__version__}, Python {platform.python_version()}, {os.cpu_count()} CPUs")
try:
    with threadpool_limits(1):
        arguments.measure(arguments)
except narrows.InputError as error:
    sys.exit(str(error))
