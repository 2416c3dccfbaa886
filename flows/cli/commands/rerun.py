"""`narrows rerun`."""

import logging
from argparse import Namespace
from typing import Any

from narrows.errors import InputError
from narrows.flows.cli.commands.run import show_results, uses_prefect
from narrows.flows.cli.settings import given_settings
from narrows.flows.config.rerun import repeat
from narrows.flows.stages.order import run_sweep
from narrows.flows.stages.workspace import Workspace

log = logging.getLogger(__name__)


def execute(arguments: Namespace) -> None:
    try:
        _rerun(arguments, given_settings(arguments))
    except InputError as error:
        flags = [f for f in ("label", "group", "id") if f"`{f}_column" in str(error)]
        hint = f" To do without the stored one, give --{flags[0]}-column ''." if flags else ""
        raise InputError(f"{error}{hint}") from None


def _rerun(arguments: Namespace, given: dict[str, Any]) -> None:
    config, stored, notes = repeat(arguments.store, arguments.sweep, given)
    workspace = Workspace(config, stored)
    if uses_prefect(config):
        from narrows.flows.prefect.flows import rerun, run_as_flow

        sweep = run_as_flow(rerun, {"store": arguments.store, "sweep": arguments.sweep, **given})
    else:
        for note in notes:
            log.warning(note)
        sweep = run_sweep(workspace)
    show_results(config, sweep)
