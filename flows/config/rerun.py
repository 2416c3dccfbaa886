"""A stored sweep's config, made ready to run again on the same input or on a new one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from narrows.errors import InputError
from narrows.flows.config.sweep import Config
from narrows.io.locate.files import file_digest
from narrows.io.options import FileOptions, ReadOptions
from narrows.methods.registry import find_method
from narrows.query.reader import SweepReader

_OF_OLD_INPUT = (
    "format",
    "labels",
    "second_view",
    "constraints",
    "row_names",
    "column_names",
    "header_line",
    "delimiter",
    "input_sweep",
)


class StoredInput(NamedTuple):
    """The data set of an earlier sweep, as the input of another."""

    store: str
    dataset: str
    identity: dict[str, Any]  # of the input that it was read from


class Repeat(NamedTuple):
    config: Config
    stored: StoredInput | None  # the data to copy, if no input was named
    notes: list[str]


def repeat(store: str, sweep: str | None, given: Mapping[str, Any]) -> Repeat:
    """`given` has the output and may have an input, how to read it, and where to compute."""
    reader, notes = SweepReader(store, sweep), []
    old, identity = reader.provenance["config"], reader.provenance["input"]
    # Every parameter is spelt out, in case a default has changed since.
    exact = old | {
        "params": {
            method_config.method: method_config.params for method_config in reader.sweep.configs
        }
    }
    for method_config in reader.sweep.configs:
        if (version := find_method(method_config.method).version) != method_config.version:
            notes.append(
                f"{method_config.method} was at version {method_config.version} and is now at {version}, so its "
                "labels may differ."
            )
    if given.get("input") is None:
        if flags := sorted(given.keys() & ReadOptions.model_fields.keys()):
            raise InputError(f"`{flags[0]}` applies only to an INPUT. Name one.")
        if (file := Path(old["input"])).is_file() and file_digest(file) != identity["sha256"]:
            notes.append(
                f"{file} has changed. This uses the stored data; name the file to read it."
            )
        config = Config.parse(exact | {k: v for k, v in given.items() if v is not None})
        return Repeat(config, StoredInput(reader.store.url, reader.sweep.dataset, identity), notes)

    if reader.dataset.tokeniser and identity.get("settings", {}).get("format") != "narrows":
        # The file, or scikit-learn's list, may have changed.
        exact["stop_words"] = reader.dataset.tokeniser["stop_words"]
    if Path(given["input"]).expanduser().resolve() != Path(old["input"]).resolve():
        left = [key for key in _OF_OLD_INPUT if old.get(key) is not None and key not in given]
        notes += [f"Left out `{key}` {old[key]}, which was for the old input." for key in left]
        exact |= (
            {"more_inputs": ()}
            | dict.fromkeys(_OF_OLD_INPUT)
            | ({"label_column": None} if old["labels"] else {})
        )
    cleared = {key: None for key in FileOptions.model_fields if given.get(key) == ""}
    return Repeat(Config.parse(exact | dict(given) | cleared), None, notes)
