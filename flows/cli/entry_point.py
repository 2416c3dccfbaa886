"""The command's entry point. It imports little, so that `--help` and usage errors are quick."""

import argparse
import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

from narrows.errors import DamageError, NarrowsError
from narrows.flows.cli.arguments import parse_arguments
from narrows.flows.cli.terminal import send_messages_to_stderr

log = logging.getLogger(__name__)


def _load_command(arguments: argparse.Namespace) -> Any:
    """Import a command's module. If it asks for embedded workers, start the fork server first."""
    given = vars(arguments)
    computes = given.get("workers") and arguments.command != "serve"
    if computes and not any(map(given.get, ("scheduler", "cluster", "shard", "dry_run"))):
        from narrows.flows.executors.fork_server import start_fork_server

        start_fork_server()
    gc.disable()  # Imports create no garbage, but trigger many collections.
    try:
        return import_module(f"narrows.flows.cli.commands.{arguments.command}")
    finally:
        gc.enable()


def _remedy(arguments: argparse.Namespace) -> str:
    """Say how to go on after damage, as far as the store can still tell."""
    from narrows.store.legacy import read_history
    from narrows.store.root import Store
    from narrows.store.upkeep.soundness import remedy

    place = vars(arguments).get("store") or vars(arguments).get("output")
    with suppress(NarrowsError, OSError):
        if place:
            return remedy(read_history(Store(place)))
    return "Repeat the command that made the store, to compute it again."


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code. Expected errors are logged without a traceback."""
    arguments = parse_arguments(argv)
    send_messages_to_stderr()
    try:
        code = _load_command(arguments).execute(arguments)
        sys.stdout.flush()
        return int(code or 0)
    except DamageError as error:
        log.error("narrows: %s. %s", error, _remedy(arguments))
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
    except MemoryError:
        log.error("narrows: this machine ran out of memory. Finished work is kept.")
        return 1
    except OSError as error:
        log.error("narrows: %s. Finished work is kept; the same command does the rest.", error)
        return 1


def console() -> int:
    """Run `main` as the `narrows` program.

    SIGTERM and SIGHUP act like Ctrl-C, so that the workers' jobs are also cancelled when a queue
    or a container stops the command.
    """
    for stop in signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM):  # Windows has no SIGHUP.
        if signal.getsignal(stop) == signal.SIG_DFL:  # Under nohup, SIGHUP stays ignored.
            signal.signal(stop, signal.default_int_handler)
    code = main()
    gc.freeze()  # Python would spend a second collecting what the system is about to take back.
    return code
