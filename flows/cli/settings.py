"""Settings from the command line's flags, on top of those of a config file."""

import tomllib
from argparse import Namespace
from pathlib import Path
from typing import Any

from narrows.errors import InputError
from narrows.flows.config.compute import overridden_executor_keys
from narrows.flows.config.sweep import Config, read_config
from narrows.model.settings import Settings


def given_settings(arguments: Namespace, settings: type[Settings] = Config) -> dict[str, Any]:
    """Return the values of those `settings` that were given as flags."""
    given = {
        key: value
        for key, value in vars(arguments).items()
        if key in settings.model_fields and value is not None
    }
    if "job_options" in given:
        given["job_options"] = dict(map(_job_option, given["job_options"]))
    return given


def settings_of(arguments: Namespace) -> dict[str, Any]:
    """Return the settings of the config file, if one was named, overridden by the flags."""
    values = read_config(Path(arguments.config)) if arguments.config else {}
    given = given_settings(arguments)
    if given.keys() & {"cluster", "scheduler", "shard"}:
        for key in overridden_executor_keys(values, given):
            values.pop(key, None)
    if isinstance(values.get("job_options"), dict) and "job_options" in given:
        given["job_options"] = values["job_options"] | given["job_options"]
    return values | given


def _job_option(assignment: str) -> tuple[str, Any]:
    """Parse KEY=VALUE. The value is read as TOML if it is valid TOML, and otherwise as text."""
    key, equals, value = assignment.partition("=")
    if not equals:
        raise InputError(f"--job-option {assignment}: write KEY=VALUE, as in job_mem=8G.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value
