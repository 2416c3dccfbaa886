"""`narrows serve`: serve a config as a Prefect deployment, whose runs this process starts."""

from narrows.flows.prefect.environment import api_is_configured, default_environment

default_environment()

import logging
from argparse import Namespace
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from prefect.client.schemas.schedules import CronSchedule
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from narrows.errors import InputError
from narrows.flows.cli.settings import settings_of
from narrows.flows.config.compute import ComputeOptions, ExecutorOptions
from narrows.flows.config.methods import wanted_graphs, with_implied_settings
from narrows.flows.config.rerun import prepare_rerun
from narrows.flows.config.sweep import Config, Places
from narrows.flows.prefect.deployments import scheduled_rerun, scheduled_sweep, scheduled_update
from narrows.flows.prefect.flows import reach_api
from narrows.flows.prefect.redaction import refuse_secrets
from narrows.flows.stages.keeping.revising import require_head
from narrows.io.options import FileOptions
from narrows.model.settings import Settings
from narrows.store.legacy import read_history
from narrows.store.root import Store
from narrows.store.sweeps import open_sweep

log = logging.getLogger(__name__)

_START_A_SERVER = "Start one with `prefect server start`, and set PREFECT_API_URL to its address."


def _sweep_parameters(values: dict[str, Any]) -> dict[str, Any]:
    """Validate the settings, and return them as the parameters of `scheduled_sweep`."""
    config = with_implied_settings(Config.parse(values))
    wanted_graphs(config)  # This validates the methods and their parameters.
    return {"config": config.model_dump(mode="json", exclude_unset=True)}


def _rerun_parameters(values: dict[str, Any], store: Store, sweep: str | None) -> dict[str, Any]:
    """Validate the settings, and return them as the parameters of `scheduled_rerun`."""
    groups: dict[str, type[Settings]] = {"reading": FileOptions, "compute": ComputeOptions}
    known = {*Places.model_fields, *FileOptions.model_fields, *ComputeOptions.model_fields}
    if others := sorted(values.keys() & Config.model_fields.keys() - known):
        remedy = "Take it out of the config."
        raise InputError(f"With --rerun, {others[0]} comes from the store. {remedy}")
    places = Places.parse({key: values[key] for key in Places.model_fields if key in values})
    # Pin the sweep by its id, since the default changes if the new sweeps go into the same store.
    name = open_sweep(store, sweep).sweep.id
    config = prepare_rerun(store.url, name, values).config.model_dump(mode="json")
    parts = {
        part: {key: config[key] for key in group.model_fields if key in values}
        for part, group in groups.items()
    }
    return {"store": store.url, "sweep": name, **places.model_dump(), **parts}


def _update_parameters(values: dict[str, Any], sweep: str | None) -> dict[str, Any]:
    """Validate the settings, and return them as the parameters of `scheduled_update`."""
    groups: dict[str, type[Settings]] = {"reading": FileOptions, "compute": ExecutorOptions}
    known = {*Places.model_fields, *FileOptions.model_fields, *ExecutorOptions.model_fields}
    if others := sorted(values.keys() - known):
        raise InputError(f"With --update, {others[0]} has no effect. Take it out of the config.")
    places = Places.parse({key: values[key] for key in Places.model_fields if key in values})
    store = Store(places.output)
    head = require_head(read_history(store), sweep)
    parts = {
        part: group.parse({key: values[key] for key in group.model_fields if key in values})
        for part, group in groups.items()
    }
    given = {part: own.model_dump(mode="json", exclude_unset=True) for part, own in parts.items()}
    return {"store": store.url, "sweep": head.sweep, "input": places.input, **given}


def _schedule(cron: str | None, timezone: str) -> Any:
    if cron is None:
        return None
    try:
        ZoneInfo(timezone)
    except (KeyError, ValueError, OSError):
        remedy = "Give one such as Europe/Helsinki."
        raise InputError(f"--timezone {timezone!r} is unknown. {remedy}") from None
    try:
        CronSchedule(cron=cron)
    except ValueError:
        raise InputError(
            f"--cron {cron!r} is no schedule. Give minute, hour, day, month and weekday in quotes, "
            "as in '0 2 * * *' for 02:00 each day."
        ) from None
    return Cron(cron, timezone=timezone)


def execute(arguments: Namespace) -> None:
    values = settings_of(arguments)
    refuse_secrets(values | {"rerun": arguments.rerun})
    if arguments.rerun and arguments.update:
        raise InputError("Give either --rerun or --update.")
    if arguments.sweep and not (arguments.rerun or arguments.update):
        raise InputError("--sweep names a sweep of the store that --rerun names. Give that too.")
    flow: Any = scheduled_rerun if arguments.rerun else scheduled_sweep
    if arguments.update:
        flow, parameters = scheduled_update, _update_parameters(values, arguments.sweep)
    elif arguments.rerun:
        parameters = _rerun_parameters(values, Store(arguments.rerun), arguments.sweep)
    else:
        parameters = _sweep_parameters(values)
    Store(values["output"])  # This refuses an unusable output before anything is scheduled.
    schedule = _schedule(arguments.cron, arguments.timezone)
    name = arguments.name or Path(arguments.config).stem
    if set(name) & set("/%&><"):
        raise InputError(
            f"Prefect allows none of / % & > < in the name {name!r}. Give another --name."
        )
    if not api_is_configured():
        raise InputError(f"A schedule needs a Prefect server. {_START_A_SERVER}")
    reach_api(_START_A_SERVER)
    when = f"at '{arguments.cron}' ({arguments.timezone})" if schedule else "on demand"
    log.info("Serving %s/%s %s. Ctrl-C pauses its schedule.", flow.name, name, when)
    flow.serve(
        name,
        schedule=schedule,
        parameters=parameters,
        limit=1,  # A run that is due waits for the one before, and then finds its work done.
        entrypoint_type=EntrypointType.MODULE_PATH,
        print_starting_message=False,
    )
