"""`narrows rerun`."""

import logging
from argparse import Namespace
from typing import Any

from narrows.flows.commands.run import show_results, uses_prefect
from narrows.flows.config import given_settings
from narrows.flows.repeat import repeat
from narrows.flows.stages import prepare, run_sweep
from narrows.model.errors import InputError

log = logging.getLogger(__name__)


def execute(arguments: Namespace) -> None:
    try:
        _rerun(arguments, given_settings(arguments))
    except InputError as error:
        flags = [f for f in ("label", "group", "id") if f"--{f}-column" in str(error)]
        hint = f" To do without the stored one, give --{flags[0]}-column ''." if flags else ""
        raise InputError(f"{error}{hint}") from None


def _rerun(arguments: Namespace, given: dict[str, Any]) -> None:
    config, stored, notes = repeat(arguments.store, arguments.sweep, given)
    prepare(config, stored)
    if uses_prefect(config):
        from narrows.flows.prefect_flow import rerun, run_as_flow

        sweep = run_as_flow(rerun, {"store": arguments.store, "sweep": arguments.sweep, **given})
    else:
        for note in notes:
            log.warning(note)
        sweep = run_sweep(config, given=stored)
    show_results(config, sweep)
