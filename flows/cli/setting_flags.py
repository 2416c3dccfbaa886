"""The flags that are made from groups of settings, for the commands that take them."""

import argparse
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from narrows.flows.cli.flags import as_flags, flags_of
from narrows.flows.config.compute import ComputeOptions, ExecutorOptions
from narrows.flows.config.sweep import Config, Places, SweepOptions
from narrows.io.options import INPUT_GROUPS, LANGUAGE_CODES, FileOptions
from narrows.model.graph import GraphOptions
from narrows.model.settings import Settings
from narrows.taxonomy.language_model.settings import NamingOptions

# The settings that `run --help` shows first.
USUAL = (
    *("input", "output", "k", "methods", "restarts", "seed", "params"),
    *("text_column", "id_column", "label_column", "stop_words", "workers"),
)
USUAL_FOR_THEMES = (
    *("input", "output", "k", "refit", "min_size", "language", "keep_words", "drop_words"),
    *("codebook", "discover", "across"),
    *("embed", "embeddings", "text_column", "id_column", "workers"),
)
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
    "language": {"metavar": "NAME,...|auto"},
    "passages": {"action": argparse.BooleanOptionalAction},
    "codebook": {"metavar": "FILE_OR_COLUMN"},
    "across": {"metavar": "COLUMN"},
    "keep_words": {"metavar": "A,B"},
    "drop_words": {"metavar": "A,B"},
    "embed": {"nargs": "?", "const": True, "metavar": "MODEL"},
    "embeddings": {"metavar": "FILE_OR_COLUMN"},
    "llm_key_env": {"metavar": "VARIABLE"},
    "llm_instructions": {"metavar": "TEXT"},
    "llm_rate": {"metavar": "N"},
    "llm_timeout": {"metavar": "SECONDS"},
}


def _keywords(settings: type[Settings], name: str) -> dict[str, Any]:
    annotation = settings.model_fields[name].annotation
    if name in _KEYWORDS:
        return _KEYWORDS[name]
    if annotation in (bool, bool | None):
        return {"action": argparse.BooleanOptionalAction}
    if annotation in (int, int | None):
        return {"metavar": "N"}
    return {"metavar": "|".join(settings.choices(name)) or name.rpartition("_")[2].upper()}


def _add(
    parser: argparse.ArgumentParser,
    title: str,
    settings: type[Settings],
    only: Iterable[str] | None = None,
    without: Collection[str] = (),
    show_defaults: bool = True,
    replaced: Mapping[str, dict[str, str]] = {},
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
        keywords: dict[str, Any] = (
            {"help": as_flags(text)} | _keywords(settings, name) | replaced.get(name, {})
        )
        group.add_argument(*flags_of(name), **keywords)


def _add_input(parser: argparse.ArgumentParser, without: Collection[str] = ()) -> None:
    """Add the flags that say how to read an input."""
    for title, settings in INPUT_GROUPS.items():
        _add(parser, title, settings, without=without)


def _add_themes(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `run` that apply to a tree, with the defaults of the preset."""
    languages = f"of the texts: auto, or one or more of {', '.join(LANGUAGE_CODES)}"
    replaced = {
        "k": {"metavar": "K", "help": "the number of themes; by default narrows finds it"},
        "min_size": {"help": "the fewest rows in a theme; by default 5"},
        "language": {"help": f"{languages}; by default english, or with --embed auto"},
        "restarts": {"help": "how many independent fits vote; by default 7, or 10 with -k"},
    }
    _add(parser, "usual options", Config, only=USUAL_FOR_THEMES, replaced=replaced)
    _add(parser, "sweep", SweepOptions, only=("restarts", "seed", "params"), replaced=replaced)
    for title, settings in INPUT_GROUPS.items():
        _add(parser, title, settings, without=USUAL_FOR_THEMES, show_defaults=False)
    _add(parser, "compute", ComputeOptions, without=USUAL_FOR_THEMES)


def add_setting_flags(parser: argparse.ArgumentParser, command: str) -> None:
    """Add a command's groups of settings to its parser."""
    match command:
        case "themes":
            _add_themes(parser)
        case "run":
            _add(parser, "usual options", Config, only=USUAL)
            _add(parser, "sweep", SweepOptions, without=USUAL)
            _add_input(parser, without=USUAL)
            _add(parser, "compute", ComputeOptions, without=USUAL)
        case "similarity":
            _add(parser, "places", Places)
            _add(parser, "graph", GraphOptions)
            _add_input(parser)
            _add(parser, "compute", ExecutorOptions)
        case "demo":
            _add(parser, "compute", ComputeOptions, [*ExecutorOptions.model_fields, "prefect"])
        case "assign":
            _add(parser, "input", FileOptions, show_defaults=False)
            _add(parser, "compute, by default in this command", ExecutorOptions)
        case "update":
            _add(parser, "input, where it differs", FileOptions, show_defaults=False)
            _add(parser, "compute", ExecutorOptions)
        case "name":
            _add(parser, "language model", NamingOptions)
            _add(parser, "compute, for reading the rows", ExecutorOptions)
        case "rerun":
            _add(parser, "input, where it differs ('' clears)", FileOptions, show_defaults=False)
            _add(parser, "compute", ComputeOptions)
        case "serve" | "analogy":
            _add(parser, "compute", ExecutorOptions)
