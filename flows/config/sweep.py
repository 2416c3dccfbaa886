"""The config of a sweep. Every key is also a flag of `narrows run`."""

import os
import re
import tomllib
from collections.abc import Iterable
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from narrows.errors import InputError
from narrows.flows.config.compute import TLS_FILES, ComputeOptions, ExecutorOptions
from narrows.io.annotate.codebook import as_records, is_codebook_file
from narrows.io.locate.urls import without_secrets
from narrows.io.options import AUTO, ReadOptions, is_vector_file
from narrows.model.graph import GraphOptions
from narrows.model.settings import Settings
from narrows.model.sweep import RECOMBINE

DEFAULT_K = range(2, 21)
MAX_K = 100_000
_K_RULE = f"give whole numbers from 1 to {MAX_K:,}, as in 20, 2..20 or 5,10,20"
IN_MEMORY = "data from Python"  # This stands in for the path of an input that is in memory.
# These settings name files that describe the rows or columns of one particular input.
SIDE_FILES = ("labels", "second_view", "constraints", "row_names", "column_names")
PATHS = (
    "input",
    "output",
    "stop_words",
    "word_classes",
    "job_folder",
    *SIDE_FILES,
    *TLS_FILES,
    "landmarks",
    "embeddings",
    "embed",
    "codebook",
)


class Places(Settings):
    """The input to read and the store to write."""

    input: str = Field(min_length=1, description="the file, folder, archive, glob or URL to read")
    output: str = Field(min_length=1, description="the store, a new folder or an existing store")

    @field_validator("input", "output", mode="before")
    @classmethod
    def _path_as_text(cls, value: Any) -> Any:
        return os.fspath(value) if isinstance(value, os.PathLike) else value


class SweepOptions(Places):
    """The settings that say which runs a sweep consists of."""

    methods: tuple[str, ...] = Field(
        ("sib",), min_length=1, description="the methods to run, as `narrows methods` lists them"
    )
    k: tuple[int, ...] | Literal["auto"] | None = Field(
        None,
        description="the numbers of clusters, or auto to find the one that predicts held-out rows "
        "best; by default 2..20, as far as the rows allow, and auto for tree",
    )
    min_size: int | None = Field(None, ge=1, description="the fewest rows in a leaf of a tree")
    k_columns: tuple[int, ...] | None = Field(
        None, description="the numbers of clusters of the columns or the second view; by default k"
    )
    restarts: int = Field(10, ge=1, le=100_000, description="the number of restarts at each k")
    recombine: int = Field(
        RECOMBINE,
        ge=0,
        description="how many of the best restarts at each k are crossed; with 0, the best is only "
        "polished",
    )
    select: Literal["best", "consensus", "stable"] | None = Field(
        None,
        description="which partition is kept at each k: that with the best objective, that on "
        "which the restarts agree, or that at the level of a tree where they agree best; by "
        "default the best, and the consensus for a tree that finds k",
    )
    themes: bool = Field(False, description="whether to group and name the leaves of a tree")
    refit: bool = Field(
        False,
        description="whether to fit a store's themes again, on this input; those that match keep "
        "their ids, and the names that people gave",
    )
    codebook: str | list[dict[str, Any]] | None = Field(
        None,
        description="the themes that you already have: a table with the column name, and "
        "optionally description, parent and examples; or a column in which some rows are labelled",
    )
    discover: bool = Field(
        True, description="whether further themes are found beside those of the codebook"
    )
    held_out: bool | None = Field(
        None,
        description="whether to refit each k without some rows and score it on them "
        "(cross-validation), which is needed to recommend a k; by default, if there are several k",
    )
    seed: int = Field(0, description="the seed from which each run's seed is derived")
    params: dict[str, dict[str, Any]] = Field({}, description="the methods' own parameters")

    @field_validator("methods", mode="before", json_schema_input_type=str | list[str])
    @classmethod
    def _method_list(cls, value: Any) -> Any:
        names = [value] if isinstance(value, str) else value
        if isinstance(names, list | tuple) and all(isinstance(name, str) for name in names):
            return tuple(dict.fromkeys(part.strip() for name in names for part in name.split(",")))
        return value

    @field_validator(
        "k", "k_columns", mode="before", json_schema_input_type=int | str | list[int | str] | None
    )
    @classmethod
    def _k_list(cls, value: Any, info: ValidationInfo) -> tuple[int, ...] | str | None:
        if info.field_name == "k" and isinstance(value, str) and value.strip().lower() == AUTO:
            return AUTO
        return None if value is None else parse_k(value)

    @field_validator("codebook", mode="before")
    @classmethod
    def _path_or_records(cls, value: Any) -> Any:
        return os.fspath(value) if isinstance(value, os.PathLike) else as_records(value)

    @property
    def given_ks(self) -> tuple[int, ...]:
        """The k that were given as numbers, if any."""
        return self.k if isinstance(self.k, tuple) else ()


class Config(ComputeOptions, ReadOptions, SweepOptions):
    """All the settings of a sweep: what to read, what to fit and where to compute."""

    @model_validator(mode="before")
    @classmethod
    def _no_part_of_a_text(cls, values: Any) -> Any:
        """Someone who says to keep no text does not want the start of each kept either."""
        if isinstance(values, dict) and values.get("keep_text") is False:
            return {"snippets": False} | values
        return values

    @model_validator(mode="before")
    @classmethod
    def _themes_cut_long_texts(cls, values: Any) -> Any:
        is_for_themes = isinstance(values, dict) and values.get("themes")
        return {"passages": AUTO} | values if is_for_themes else values

    @model_validator(mode="after")
    def _needs_themes(self) -> Self:
        for name in self.changed_among(["clean", "passages", "codebook"]):
            if not self.themes:
                raise ValueError(f"`{name}` applies to named themes. Add `themes=True`")
        if not (self.discover or self.codebook):
            raise ValueError("with `discover=False`, give a `codebook`")
        return self

    def recorded(self) -> dict[str, Any]:
        """Return the settings that the store records, with absolute paths and no credentials."""
        values = self.model_dump(
            mode="json", exclude={"output", "refit", *ComputeOptions.model_fields}
        )
        for key in PATHS:
            if isinstance(values.get(key), str):
                values[key] = without_secrets(values[key])
        values["more_inputs"] = [*map(without_secrets, self.more_inputs)]
        return _resolve_paths(values, Path.cwd())


class SimilarityConfig(ExecutorOptions, ReadOptions, GraphOptions, Places):
    """The flags of `narrows similarity`."""

    @field_validator("clean", "passages")
    @classmethod
    def _no_cleaning(cls, clean: bool) -> bool:
        if clean:
            raise ValueError("it applies only to named themes")
        return clean


def parse_k(value: Any) -> tuple[int, ...]:
    """Parse 20, "2..20", "5,10,20", "2..5,10" or a list of these into sorted, distinct numbers."""
    parts = value.split(",") if isinstance(value, str) else value
    ks: set[int] = set()
    for part in parts if isinstance(parts, Iterable) else [parts]:
        written = str(part) if isinstance(part, str | Integral) else ""
        match = re.fullmatch(r"\s*(\d{1,9})\s*(?:(?:\.\.|-)\s*(\d{1,9})\s*)?", written)
        if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]) <= MAX_K:
            raise ValueError(_K_RULE)
        ks.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    if not ks:
        raise ValueError(_K_RULE)
    return tuple(sorted(ks))


def _is_local_path(key: str, value: str, folder: Path) -> bool:
    """Say whether a setting's value is a path, as opposed to a URL, a keyword or another name."""
    match key:
        case "stop_words" if value in ("english", "none"):
            return False
        case "embeddings" if not is_vector_file(value):
            return False
        case "codebook" if not is_codebook_file(value):
            return False
        case "embed":
            return (folder / Path(value).expanduser()).is_dir()
    return value != IN_MEMORY and "://" not in value


def _resolve_paths(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Return a copy of the settings in which relative paths are resolved against `folder`."""
    resolved = dict(values)
    if isinstance(more := values.get("more_inputs"), list | tuple):
        resolved["more_inputs"] = [_resolve_paths({"input": p}, folder)["input"] for p in more]
    for key in PATHS:
        value = values.get(key)
        if value and isinstance(value, str) and _is_local_path(key, value, folder):
            resolved[key] = str(folder / Path(value).expanduser())
    return resolved


def read_config(path: Path) -> dict[str, Any]:
    """Read a TOML config. Its paths are relative to the file, so that it works from any folder."""
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the config {path}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8, which TOML requires. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        hint = 'Text needs quotes, as in k = "2..20".'
        raise InputError(f"{path} is not valid TOML: {error}. {hint}") from None
    values = {key.replace("-", "_"): value for key, value in values.items()}
    return _resolve_paths(values, path.absolute().parent)
