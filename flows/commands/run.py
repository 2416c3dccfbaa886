"""`narrows run`."""

import logging
import os
import shlex
from argparse import Namespace
from pathlib import Path
from typing import Any

from narrows.analysis.oddities import cautions
from narrows.analysis.tables import SweepTables
from narrows.flows.config import Config, read_config
from narrows.flows.display import overview
from narrows.flows.prefect_setup import api_is_configured
from narrows.flows.stages import prepare, run_sweep
from narrows.flows.terminal import show
from narrows.model.errors import InputError
from narrows.model.settings import Settings

log = logging.getLogger(__name__)


def given_settings(arguments: Namespace, settings: type[Settings] = Config) -> dict[str, Any]:
    return {
        key: value
        for key, value in vars(arguments).items()
        if key in settings.model_fields and value is not None
    }


def build_config(arguments: Namespace) -> Config:
    values = read_config(Path(arguments.config)) if arguments.config else {}
    values |= given_settings(arguments)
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
    return Config.parse(values | {"params": params})


def run_and_show(config: Config) -> None:
    # Prefect would print a traceback for a mistake that the command explains. Its API gets all.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    prepare(config)  # before Prefect's slow start
    if api_is_configured() if config.prefect is None else config.prefect:
        from narrows.flows.prefect_flow import run_as_flow

        sweep = run_as_flow(config)
    else:
        sweep = run_sweep(config)
    tables = SweepTables(config.output, sweep)
    show(overview(tables.summaries))
    for method, summary in tables.summaries.items():
        for caution in cautions(method, summary):
            log.warning("Warning: %s", caution)
    which = ["-m", config.methods[0]] if len(config.methods) > 1 else []
    export = ["narrows", "export", config.output, *which, "-k", str(tables.sweep.ks[-1])]
    log.info("For each row's cluster: %s", shlex.join(export))


def execute(arguments: Namespace) -> None:
    run_and_show(build_config(arguments))
