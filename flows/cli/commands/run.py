"""`narrows run`: cluster an input into a store, doing only what the store lacks."""

import logging
import os
import shlex
import sys
from argparse import Namespace
from typing import Any

from narrows.errors import InputError
from narrows.flows.cli.flags import as_flags
from narrows.flows.cli.settings import settings_of
from narrows.flows.cli.terminal import show
from narrows.flows.config.input_warnings import warn_about_input
from narrows.flows.config.methods import with_implied_settings
from narrows.flows.config.sweep import Config
from narrows.flows.prefect.environment import api_is_configured
from narrows.flows.resources.dry_run import dry_run
from narrows.flows.stages.ingest import InputLoader
from narrows.flows.stages.order import run_sweep
from narrows.flows.stages.workspace import Workspace
from narrows.io.source import Source
from narrows.metrics.diagnostics import sweep_diagnostics
from narrows.query.reader import SweepReader
from narrows.report.text import overview
from narrows.store.summaries import report_path
from narrows.wording import log_notes

log = logging.getLogger(__name__)


def settings_with_params(arguments: Namespace) -> dict[str, Any]:
    """Combine the config file, the flags and the `--set` parameters."""
    values = settings_of(arguments)
    for key, usage in (
        ("input", f"narrows {arguments.command} INPUT -o STORE"),
        ("output", "-o STORE"),
    ):
        if key not in values and not values.keys() - Config.model_fields.keys():
            raise InputError(f"No {key} was named. Give it as in: {usage}")
    config = Config.parse({"themes": arguments.command == "themes"} | values)
    params = {method: dict(own) for method, own in config.params.items()}
    for assignment in arguments.set or []:
        target, equals, value = assignment.partition("=")
        method, dot, name = target.strip().partition(".")
        if not (equals and dot):
            raise InputError(f"--set {assignment}: write METHOD.PARAM=VALUE, as in sib.tol=0.01.")
        params.setdefault(method, {})[name] = value.strip()
    return values | {"params": params}


def build_config(arguments: Namespace) -> Config:
    return with_implied_settings(Config.parse(settings_with_params(arguments)))


def uses_prefect(config: Config) -> bool:
    """Return whether to run as a Prefect flow, and silence Prefect's console log.

    Prefect would print a traceback for a mistake that the command explains. Its API still receives
    the whole log.
    """
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    return api_is_configured() if config.prefect is None else config.prefect


def run_and_show(config: Config) -> None:
    """Run a sweep, as a Prefect flow if the config calls for one, and print its results."""
    workspace = Workspace(config)  # This finds mistakes before Prefect's slow start.
    if uses_prefect(config):
        from narrows.flows.prefect.flows import run_as_flow, sweep

        name = run_as_flow(sweep, config.model_dump(mode="json", exclude_unset=True))
        show_results(config, SweepReader(config.output, name))
    else:
        show_results(config, workspace.reader(run_sweep(workspace)))


def show_results(config: Config, reader: SweepReader) -> None:
    """Print a sweep's overview, its diagnostics, and what the user can do next."""
    if config.is_partial:
        shards = "the shards" if config.prepare_only else "the other shards"
        advice = "To finish sweep %s, run %s, and then the same command as a whole."
        log.info(advice, reader.sweep.id, shards)
        return
    show(overview(reader, as_flags))
    sys.stdout.flush()  # In a log of both streams, the hints then come last.
    # The first warning has scrolled away by now.
    warn_about_input(config, reader.dataset, reader.sweep.ks[-1])
    for method, summary in reader.summaries.items() if reader.is_as_fitted else ():
        for diagnostic in sweep_diagnostics(reader.sweep.config_of(method), summary):
            log.warning("Warning: %s", diagnostic)
    if report := reader.report:
        log.info("The report: %s", report_path(report))
    else:
        log.info("For the report: %s", shlex.join(["narrows", "report", config.output]))
    if reader.sweep.themes:
        command = shlex.join(["narrows", "export", config.output])
        log.info("To read and correct them: %s", shlex.join(["narrows", "explore", config.output]))
        log.info("For all the themes: %s --what themes", command)
        log.info("For each row's theme: %s", command)
        if reader.dataset.has_passages:
            log.info("For each document's shares of the themes: %s --what tags", command)
        return
    first, *others = reader.sweep.methods
    k = reader.summaries[first].leaf_k
    choice = ["-m", first] if others else []
    export = ["narrows", "export", config.output, *choice, "-k", str(k)]
    log.info("For each row's cluster: %s", shlex.join(export))


def run_or_estimate(config: Config, is_dry: bool) -> None:
    if is_dry:
        workspace = Workspace(config)
        assert isinstance(workspace.source, Source)
        loader = InputLoader(workspace.store, workspace.source)
        stored = loader.stored()
        data, notes = (
            (stored, loader.record["notes"]) if stored and loader.record else loader.read()
        )
        log_notes(log, notes)
        show(dry_run(workspace.store, workspace.config, data, workspace.executor))
    else:
        run_and_show(config)


def execute(arguments: Namespace) -> None:
    run_or_estimate(build_config(arguments), arguments.dry_run)
