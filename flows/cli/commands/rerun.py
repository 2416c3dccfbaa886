"""`narrows rerun`: run a stored sweep's exact config again."""

import logging
from argparse import Namespace

from narrows.errors import InputError
from narrows.flows.cli.commands.run import show_results, uses_prefect
from narrows.flows.cli.settings import given_settings
from narrows.flows.config.rerun import prepare_rerun
from narrows.flows.stages.order import run_sweep
from narrows.flows.stages.workspace import Workspace
from narrows.query.reader import SweepReader

log = logging.getLogger(__name__)


def execute(arguments: Namespace) -> None:
    try:
        _rerun(arguments)
    except InputError as error:
        flags = [f for f in ("label", "group", "id") if f"`{f}_column" in str(error)]
        hint = f" To do without the stored one, give --{flags[0]}-column ''." if flags else ""
        raise InputError(f"{error}{hint}") from None


def _rerun(arguments: Namespace) -> None:
    given = given_settings(arguments)
    config, stored, notes = prepare_rerun(arguments.store, arguments.sweep, given)
    workspace = Workspace(config, stored)
    if uses_prefect(config):
        from narrows.flows.prefect.flows import rerun, run_as_flow

        sweep = run_as_flow(rerun, {"store": arguments.store, "sweep": arguments.sweep, **given})
    else:
        for note in notes:
            log.warning(note)
        sweep = run_sweep(workspace)
    show_results(config, SweepReader(config.output, sweep))
