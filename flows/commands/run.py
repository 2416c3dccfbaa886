"""`narrows run`."""

import logging
import os
import shlex
import sys
from argparse import Namespace

from narrows.analysis.oddities import cautions
from narrows.analysis.tables import SweepTables
from narrows.flows.config import Config, settings_of
from narrows.flows.display import overview
from narrows.flows.doubts import doubt_the_table
from narrows.flows.dry_run import dry_run
from narrows.flows.prefect_setup import api_is_configured
from narrows.flows.recipes import completed
from narrows.flows.stages import prepare, run_sweep
from narrows.flows.terminal import show
from narrows.model.errors import InputError
from narrows.store.reports import find_report, report_path

log = logging.getLogger(__name__)


def build_config(arguments: Namespace) -> Config:
    values = settings_of(arguments)
    for key, usage in ("input", "narrows run INPUT -o STORE"), ("output", "-o STORE"):
        if key not in values and not values.keys() - Config.model_fields.keys():
            raise InputError(f"No {key} was named. Give it as in: {usage}")
    config = Config.parse(values)
    params = {method: dict(own) for method, own in config.params.items()}
    for assignment in arguments.set or []:
        target, equals, value = assignment.partition("=")
        method, dot, name = target.strip().partition(".")
        if not (equals and dot):
            raise InputError(f"--set {assignment}: write METHOD.PARAM=VALUE, as in sib.tol=0.01.")
        params.setdefault(method, {})[name] = value.strip()
    return completed(Config.parse(values | {"params": params}))


def uses_prefect(config: Config) -> bool:
    # Prefect would print a traceback for a mistake that the command explains. Its API gets all.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    return api_is_configured() if config.prefect is None else config.prefect


def run_and_show(config: Config) -> None:
    prepare(config)  # before Prefect's slow start
    if uses_prefect(config):
        from narrows.flows.prefect_flow import run_as_flow, sweep

        name = run_as_flow(sweep, config.model_dump(mode="json", exclude_unset=True))
    else:
        name = run_sweep(config)
    show_results(config, name)


def show_results(config: Config, sweep: str) -> None:
    if config.is_partial:
        shards = "the shards, and then " if config.prepare_only else "the other shards, and then "
        log.info("To finish sweep %s, run %sthe same command as a whole.", sweep, shards)
        return
    store = config.output
    tables = SweepTables(store, sweep)
    show(overview(tables))
    sys.stdout.flush()  # In a log of both streams, the hints then come last.
    doubt_the_table(config, tables.dataset)  # again, since it has scrolled away
    for method, summary in tables.summaries.items():
        for caution in cautions(tables.sweep.recipe(method), summary):
            log.warning("Warning: %s", caution)
    if report := find_report(tables.store, tables.sweep):
        log.info("The report: %s", report_path(report))
    first, *others = tables.sweep.methods
    k = tables.summaries[first].leaf_k
    export = ["narrows", "export", store, *["-m", first] * bool(others), "-k", str(k)]
    log.info("For each row's cluster: %s", shlex.join(export))


def execute(arguments: Namespace) -> None:
    if arguments.dry_run:
        show(dry_run(build_config(arguments)))
    else:
        run_and_show(build_config(arguments))
