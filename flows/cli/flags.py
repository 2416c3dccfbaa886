"""Settings as command-line flags: in the parser, and in the messages that name them."""

import argparse
import ast
import re
import shlex
from collections.abc import Collection, Iterable
from typing import Any

from narrows.flows.config.sweep import Config
from narrows.io.options import INPUT_GROUPS
from narrows.model.settings import Settings

# The flags of the settings that are not simply --their-name.
_FLAGS = {
    "input": ["input"],
    "more_inputs": ["--more-input"],
    "output": ["-o", "--output"],
    "methods": ["-m", "--method"],
    "k": ["-k"],
    "params": ["--set"],
    "job_options": ["--job-option"],
}
# What argparse needs to know of a setting, where that does not follow from its type.
_KEYWORDS: dict[str, dict[str, Any]] = {
    "input": {"nargs": "?", "metavar": "INPUT"},
    "more_inputs": {"action": "append", "metavar": "INPUT", "dest": "more_inputs"},
    "output": {"metavar": "STORE"},
    "methods": {"action": "append", "metavar": "METHOD", "dest": "methods"},
    "k": {"metavar": "2..20|5,10,20|auto"},
    "k_columns": {"metavar": "5,10,20"},
    "params": {"action": "append", "metavar": "METHOD.PARAM=VALUE", "dest": "set"},
    "job_options": {"action": "append", "metavar": "KEY=VALUE", "dest": "job_options"},
    "shard": {"metavar": "I/N"},
}
_SETTINGS = {*Config.model_fields, "method", "sweep", "overwrite", "dry_run"}


def flags_of(name: str) -> list[str]:
    return _FLAGS.get(name, [f"--{name.replace('_', '-')}"])


def _keywords(settings: type[Settings], name: str) -> dict[str, Any]:
    annotation = settings.model_fields[name].annotation
    if name in _KEYWORDS:
        return _KEYWORDS[name]
    if annotation in (bool, bool | None):
        return {"action": argparse.BooleanOptionalAction}
    if annotation in (int, int | None):
        return {"metavar": "N"}
    return {"metavar": "|".join(settings.choices(name)) or name.rpartition("_")[2].upper()}


def add_settings(
    parser: argparse.ArgumentParser,
    title: str,
    settings: type[Settings],
    only: Iterable[str] | None = None,
    without: Collection[str] = (),
    show_defaults: bool = True,
) -> None:
    """Add a titled group with a flag for each field of `settings`, or for some of them."""
    group = parser.add_argument_group(title)
    for name in only or [name for name in settings.model_fields if name not in without]:
        field = settings.model_fields[name]
        text, default = str(field.description), field.default
        if isinstance(default, tuple):
            default = ",".join(map(str, default))
        if show_defaults and isinstance(default, str | int | float) and default != "":
            text += f" (default: {default})"
        group.add_argument(*flags_of(name), help=as_flags(text), **_keywords(settings, name))


def add_input(parser: argparse.ArgumentParser, without: Collection[str] = ()) -> None:
    """Add the flags that say how to read an input."""
    for title, settings in INPUT_GROUPS.items():
        add_settings(parser, title, settings, without=without)


def _as_flag(match: re.Match[str]) -> str:
    name, written = match.groups()
    if name not in _SETTINGS:
        return match[0]
    flag = "-m" if name == "method" else flags_of(name)[0]
    try:
        value = ast.literal_eval(written or "None")
    except (ValueError, SyntaxError):
        return match[0]
    if isinstance(value, dict):
        pairs = [(f"{m}.{key}", v) for m, own in value.items() for key, v in own.items()]
        return " ".join(f"{flag} {key}={str(v).lower()}" for key, v in pairs)
    if value is False:
        return flag.replace("--", "--no-")
    return flag if value is None or value is True else f"{flag} {shlex.quote(str(value))}"


def as_flags(message: str) -> str:
    """Respell the settings that a message names, for someone who uses the command line.

    The library writes a setting in backquotes, as a Python caller would give it. So `text_column`
    becomes --text-column, `kind='vectors'` becomes --kind vectors, and `quotes=False` --no-quotes.
    """
    return re.sub(r"`(\w+)(?:=([^`]+))?`", _as_flag, message)
