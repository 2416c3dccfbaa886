"""The command line. It imports little, so that `--help` and mistakes answer at once."""

import argparse
import gc
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from narrows import __version__
from narrows.flows.config import ComputeOptions, Places, SweepOptions
from narrows.flows.forking import start_fork_server
from narrows.flows.terminal import send_messages_to_stderr
from narrows.io.options import ReadOptions
from narrows.model.errors import DamageError, NarrowsError
from narrows.model.graph import GraphOptions
from narrows.model.settings import Settings

log = logging.getLogger(__name__)

# Settings whose flag is not simply --their-name VALUE.
SPECIAL_FLAGS: dict[str, tuple[list[str], dict[str, Any]]] = {
    "input": (["input"], {"nargs": "?", "metavar": "INPUT"}),
    "output": (["-o", "--output"], {"metavar": "STORE"}),
    "methods": (["-m", "--method"], {"action": "append", "metavar": "METHOD", "dest": "methods"}),
    "k": (["-k"], {"metavar": "2..20|5,10,20"}),
    "params": (["--set"], {"action": "append", "metavar": "METHOD.PARAM=VALUE", "dest": "set"}),
}


def flags_of(name: str) -> list[str]:
    return SPECIAL_FLAGS[name][0] if name in SPECIAL_FLAGS else [f"--{name.replace('_', '-')}"]


def _add_settings(
    parser: argparse.ArgumentParser, title: str, settings: type[Settings], without: str = ""
) -> None:
    group = parser.add_argument_group(title)
    for name, field in settings.model_fields.items():
        if name == without:
            continue
        plain: dict[str, Any] = {"metavar": name.rpartition("_")[2].upper()}
        if field.annotation in (bool, bool | None):
            plain = {"action": argparse.BooleanOptionalAction}
        elif field.annotation in (int, int | None):
            plain = {"metavar": "N"}
        elif choices := settings.choices(name):
            plain = {"metavar": "|".join(choices)}
        keywords = SPECIAL_FLAGS[name][1] if name in SPECIAL_FLAGS else plain
        default = ", ".join(field.default) if isinstance(field.default, tuple) else field.default
        shown = f" (default: {default})" if isinstance(default, str | int | float) else ""
        group.add_argument(*flags_of(name), help=f"{field.description}{shown}", **keywords)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="narrows",
        description="Find the themes in large sparse co-occurrence data.",
        epilog="Start with: narrows run corpus.jsonl -o out",
    )
    parser.add_argument("--version", action="version", version=f"narrows {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str, reads_store: bool = False) -> argparse.ArgumentParser:
        # No abbreviations: a later flag would make one ambiguous, and break the script using it.
        added = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if reads_store:
            added.add_argument("store", metavar="STORE")
            added.add_argument("--sweep", metavar="ID", help="by default, the one last asked for")
        return added

    run = command("run", "Cluster an input into a store, doing only what the store lacks.")
    run.add_argument("--config", metavar="FILE.toml", help="settings; flags override them")
    _add_settings(run, "sweep", SweepOptions)
    _add_settings(run, "input", ReadOptions)
    _add_settings(run, "compute", ComputeOptions)

    graph = command("similarity", "Find each row's nearest neighbours, and export that graph.")
    graph.add_argument(
        "--export",
        metavar="FILE",
        help="a .csv, .jsonl, .parquet, .npz or .mtx file; by default, CSV on standard output",
    )
    graph.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")
    _add_settings(graph, "places", Places)
    _add_settings(graph, "graph", GraphOptions)
    _add_settings(graph, "input", ReadOptions)
    _add_settings(graph, "compute", ComputeOptions, without="prefect")

    demo = command("demo", "Cluster the paragraphs of the State of the Union addresses.")
    demo.add_argument("-o", "--output", metavar="STORE", default="narrows-demo")
    _add_settings(demo, "compute", ComputeOptions)

    status = command("status", "Say what a store holds and what is missing.", reads_store=True)
    status.add_argument("--json", action="store_true", help="print JSON")

    export = command("export", "Write a sweep's results as a table.", reads_store=True)
    export.add_argument("-m", "--method", help="needed if the sweep has several")
    export.add_argument(
        "-k", type=int, help="needed for labels, memberships and clusters, if it has several"
    )
    export.add_argument(
        "--what",
        choices=["labels", "memberships", "clusters", "hierarchy", "curve", "splits", "runs"],
        default="labels",
    )
    export.add_argument(
        "--format", choices=["csv", "jsonl", "parquet"], help="by default FILE's ending, else csv"
    )
    export.add_argument("-o", "--output", metavar="FILE", help="by default, standard output")
    export.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")

    methods = command("methods", "List the methods and their parameters.")
    methods.add_argument("--json", action="store_true", help="print JSON")
    return parser


def _load(arguments: argparse.Namespace) -> Any:
    if vars(arguments).get("scheduler", "") is None:
        start_fork_server()
    gc.disable()  # Imports make no garbage, but set off many searches for it.
    try:
        return import_module(f"narrows.flows.commands.{arguments.command}")
    finally:
        gc.enable()


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    send_messages_to_stderr()
    try:
        code = _load(arguments).execute(arguments)
        sys.stdout.flush()
        return int(code or 0)
    except DamageError as error:
        log.error("narrows: %s. Repeat the `narrows run` command to compute it again.", error)
        return error.exit_code
    except NarrowsError as error:
        log.error("narrows: %s", error)
        return error.exit_code
    except KeyboardInterrupt:
        log.error("narrows: stopped. Finished work is kept; the same command does the rest.")
        return 130
    except BrokenPipeError:  # as in `narrows export ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        log.error("narrows: %s. Finished work is kept.", error)
        return 1


def console() -> int:
    code = main()
    gc.freeze()  # Python would spend a second collecting what the system is about to take back.
    return code
