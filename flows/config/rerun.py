"""A stored sweep's config, made ready to run again on the same input or on a new one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from narrows.errors import InputError, NarrowsError
from narrows.flows.config.sweep import SIDE_FILES, Config
from narrows.io.input_files import InputFiles
from narrows.io.locate.urls import is_url
from narrows.io.options import FileOptions, ReadOptions, is_vector_file
from narrows.io.words.settings import inherited_settings
from narrows.methods.registry import find_method
from narrows.model.problem import MIN_SIZE
from narrows.query.reader import SweepReader

# These settings describe one particular input, so they are not carried over to another.
_DIALECT = "header_line", "skip_rows", "delimiter", "quote_char", "escape_char"
_PARTS = "sheet", "genome", "variable", "index_base", "input_sweep"
_INPUT_SPECIFIC = ("format", *SIDE_FILES, *_DIALECT, *_PARTS)


class StoredInput(NamedTuple):
    """The data set of an earlier sweep, as the input of another."""

    store: str
    dataset: str
    identity: dict[str, Any]  # the digest and read settings of the original input


class Rerun(NamedTuple):
    """The config with which to run a stored sweep again, and warnings for the user."""

    config: Config
    stored: StoredInput | None  # the data to copy, if no input was named
    notes: list[str]


def _has_changed(config: Mapping[str, Any], identity: Mapping[str, Any]) -> bool:
    """Return whether a stored sweep's input is still on this machine, with other content."""
    names = config["input"], *config.get("more_inputs", ())
    if not identity["sha256"] or any(map(is_url, names)):
        return False
    kept = ReadOptions.model_fields.keys() - {*SIDE_FILES, "stop_words", "embeddings"}
    try:
        options = ReadOptions.parse({key: config[key] for key in kept & config.keys()})
        return bool(InputFiles(names[0], options, {}).identity()["sha256"] != identity["sha256"])
    except NarrowsError:
        return False


def prepare_rerun(store: str, sweep: str | None, given: Mapping[str, Any]) -> Rerun:
    """Merge a stored sweep's config with the settings in `given`.

    `given` holds the output. It may also hold a new input, how to read it, and where to compute.
    """
    reader, notes = SweepReader(store, sweep), []
    old, identity = reader.provenance["config"], reader.provenance["input"]
    # Every parameter is spelt out, in case a default has changed since the sweep was stored.
    exact = old | {"params": {stored.method: stored.params for stored in reader.sweep.configs}}
    if reader.sweep.codebook and reader.sweep.codebook["codes"]:  # Its file may have changed.
        exact["codebook"] = reader.sweep.codebook["codes"]
    if reader.sweep.sample:
        [(method, params)] = exact["params"].items()
        exact["params"] = {method: params | {MIN_SIZE: reader.min_size}}
    for stored in reader.sweep.configs:
        if (version := find_method(stored.method).version) != stored.version:
            change = f"was at version {stored.version} and is now at {version}"
            notes.append(f"{stored.method} {change}, so its labels may differ.")
    if given.get("input") is None:
        if flags := sorted(given.keys() & ReadOptions.model_fields.keys()):
            raise InputError(f"`{flags[0]}` applies only to an INPUT. Name one.")
        if _has_changed(old, identity):
            notes.append(
                f"{old['input']} has changed. This uses the stored data; name it to read it."
            )
        config = Config.parse(exact | {k: v for k, v in given.items() if v is not None})
        return Rerun(config, StoredInput(reader.store.url, reader.sweep.dataset, identity), notes)

    if reader.dataset.tokeniser and identity.get("settings", {}).get("format") != "narrows":
        # Use the stored stop words, because their file or scikit-learn's list may have changed.
        exact["stop_words"] = reader.dataset.tokeniser["stop_words"]
        exact["function_words"] = reader.dataset.tokeniser.get("function_words", True)
        exact["word_rules"] = inherited_settings(reader.dataset.tokeniser)["word_rules"]
    if reader.dataset.landmarks and identity.get("settings", {}).get("format") != "narrows":
        exact |= {"landmarks": reader.store.url, "landmarks_sweep": reader.sweep.id}
    if given.get("embed") or given.get("embeddings"):
        exact |= {"embed": None, "embeddings": None}
    if Path(given["input"]).expanduser().resolve() != Path(old["input"]).resolve():
        dropped = [key for key in _INPUT_SPECIFIC if old.get(key) is not None and key not in given]
        notes += [f"Left out `{key}` {old[key]}, which was for the old input." for key in dropped]
        exact |= {"more_inputs": ()} | dict.fromkeys(_INPUT_SPECIFIC)
        if is_vector_file(exact.get("embeddings")):
            exact["embeddings"] = None
        if old["labels"]:
            exact["label_column"] = None
    cleared = {key: None for key in FileOptions.model_fields if given.get(key) == ""}
    return Rerun(Config.parse(exact | dict(given) | cleared), None, notes)
