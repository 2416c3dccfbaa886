"""Settings as command-line flags: in the parser, and in the messages that name them."""

import argparse
import ast
import re
import shlex
from collections.abc import Collection
from typing import Any

from narrows.flows.config.sweep import Config
from narrows.io.options import INPUT_GROUPS
from narrows.model.settings import Settings

# Settings whose flag is not simply --their-name VALUE.
SPECIAL_FLAGS: dict[str, tuple[list[str], dict[str, Any]]] = {
    "input": (["input"], {"nargs": "?", "metavar": "INPUT"}),
    "more_inputs": (
        ["--more-input"],
        {"action": "append", "metavar": "INPUT", "dest": "more_inputs"},
    ),
    "output": (["-o", "--output"], {"metavar": "STORE"}),
    "methods": (["-m", "--method"], {"action": "append", "metavar": "METHOD", "dest": "methods"}),
    "k": (["-k"], {"metavar": "2..20|5,10,20"}),
    "k_columns": (["--k-columns"], {"metavar": "5,10,20"}),
    "params": (["--set"], {"action": "append", "metavar": "METHOD.PARAM=VALUE", "dest": "set"}),
    "job_options": (
        ["--job-option"],
        {"action": "append", "metavar": "KEY=VALUE", "dest": "job_options"},
    ),
    "shard": (["--shard"], {"metavar": "I/N"}),
}

_SETTINGS = {*Config.model_fields, "method", "sweep", "overwrite", "dry_run"}


def flags_of(name: str) -> list[str]:
    return SPECIAL_FLAGS[name][0] if name in SPECIAL_FLAGS else [f"--{name.replace('_', '-')}"]


def add_settings(
    parser: argparse.ArgumentParser,
    title: str,
    settings: type[Settings],
    only: Collection[str] | None = None,
    defaults: bool = True,
) -> None:
    group = parser.add_argument_group(title)
    for name, field in settings.model_fields.items():
        if only is not None and name not in only:
            continue
        plain: dict[str, Any] = {"metavar": name.rpartition("_")[2].upper()}
        if field.annotation in (bool, bool | None):
            plain = {"action": argparse.BooleanOptionalAction}
        elif field.annotation in (int, int | None):
            plain = {"metavar": "N"}
        elif choices := settings.choices(name):
            plain = {"metavar": "|".join(choices)}
        keywords = SPECIAL_FLAGS[name][1] if name in SPECIAL_FLAGS else plain
        default = (
            ",".join(map(str, field.default)) if isinstance(field.default, tuple) else field.default
        )
        shown = (
            f" (default: {default})"
            if isinstance(default, str | int | float) and default != ""
            else ""
        )
        shown *= defaults
        group.add_argument(
            *flags_of(name), help=as_flags(f"{field.description}{shown}"), **keywords
        )


def add_input(parser: argparse.ArgumentParser) -> None:
    for title, settings in INPUT_GROUPS.items():
        add_settings(parser, title, settings)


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
