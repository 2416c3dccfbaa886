"""`narrows.sweep`: the stages of the Prefect flow, called directly."""

import logging
from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any

from narrows.flows.config.methods import with_implied_settings
from narrows.flows.config.sweep import IN_MEMORY, Config
from narrows.flows.stages.order import run_sweep
from narrows.flows.stages.workspace import Workspace
from narrows.io.source import Source, split_vectors
from narrows.report.text import result_warnings
from narrows.results import Results
from narrows.wording import log_notes


def _plain_config(values: Mapping[str, Any]) -> Config:
    return with_implied_settings(Config.parse(values))


def prepare(
    input: Any,
    settings: Mapping[str, Any],
    configure: Callable[[Mapping[str, Any]], Config] = _plain_config,
) -> tuple[Config, Source]:
    """Return the config and the source for an input that is a path or a URL, or else data."""
    settings, vectors = split_vectors(settings)
    is_location = isinstance(input, str | PathLike)
    config = configure(settings | {"input": input if is_location else IN_MEMORY})
    return config, Source(
        config.input, config, values=None if is_location else input, vectors=vectors
    )


def sweep(input: Any, output: str | PathLike[str], **settings: Any) -> Results:
    """Cluster `input` into the store `output`, without Prefect, and return the results.

    `input` is a path, a glob, a URL, a list of texts, a DataFrame, AnnData or a matrix. `settings`
    are the keys of the config, such as `k`, `methods` or `label_column`. A small job runs in this
    process. A larger one starts workers, so a script needs the `__main__` guard.
    """
    workspace = Workspace(*prepare(input, settings | {"output": output}))
    reader = workspace.reader(run_sweep(workspace))
    log_notes(logging.getLogger(__name__), result_warnings(reader))
    return Results(reader)
