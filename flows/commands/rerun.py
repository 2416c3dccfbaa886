"""`narrows rerun`."""

import logging
from argparse import Namespace

from narrows.flows.commands.run import show_results, uses_prefect
from narrows.flows.config import given_settings
from narrows.flows.repeat import repeat
from narrows.flows.stages import prepare, run_sweep

log = logging.getLogger(__name__)


def execute(arguments: Namespace) -> None:
    given = given_settings(arguments)
    config, stored, notes = repeat(arguments.store, arguments.sweep, given)
    prepare(config, stored)
    if uses_prefect(config):
        from narrows.flows.prefect_flow import rerun, run_as_flow

        sweep = run_as_flow(rerun, {"store": arguments.store, "sweep": arguments.sweep, **given})
    else:
        for note in notes:
            log.warning(note)
        sweep = run_sweep(config, stored=stored)
    show_results(config.output, sweep)
