"""The sweep as a Prefect flow: a task per stage, with plain Dask futures inside.

A Prefect task per run would cost 80 times as much as a Dask task, and would make every worker
a client of the Prefect API.
"""

from narrows.flows.prefect.environment import default_environment, prefect_home

default_environment()

import logging
from collections.abc import Callable
from functools import cache, partial
from os import PathLike
from typing import Any

from filelock import FileLock
from prefect import Flow, flow, get_client, task
from prefect.cache_policies import NO_CACHE
from prefect.settings import get_current_settings
from pydantic import SecretStr

from narrows.errors import InputError
from narrows.flows.config.methods import completed
from narrows.flows.config.rerun import StoredInput, repeat
from narrows.flows.config.sweep import IN_MEMORY, Config
from narrows.flows.prefect.artifacts import publish_summary, reporting
from narrows.flows.stages.order import run_sweep
from narrows.flows.stages.workspace import Workspace
from narrows.io.locate.urls import without_secrets
from narrows.io.source import Source

log = logging.getLogger(__name__)


@cache
def _as_task(stage: Callable[..., Any]) -> Any:
    """Make a Prefect task of a stage. The store alone says what is done, so nothing is cached."""
    return task(cache_policy=NO_CACHE, persist_result=False)(stage)


def run_stages(config: Config, source: Source | StoredInput | None = None) -> str:
    """Inside a flow."""
    with reporting():
        name = run_sweep(Workspace(config, source), _as_task)
    if not config.is_partial:
        publish_summary(config.output, name)
    return name


def repeat_stages(store: str, sweep: str | None, given: dict[str, Any]) -> str:
    config, stored, notes = repeat(store, sweep, given)
    with reporting():
        for note in notes:
            log.warning(note)
    return run_stages(config, stored)


def _revealed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _revealed(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [*map(_revealed, value)]
    return value.get_secret_value() if isinstance(value, SecretStr) else value


def _is_named(input: Any) -> bool:
    return isinstance(input, str | PathLike | SecretStr)


class _SweepFlow(Flow[..., str]):
    """Prefect would send every cell of a list or a DataFrame to its API, as a parameter."""

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        hidden = {} if _is_named(parameters.get("input", "")) else {"input": IN_MEMORY}
        return super().serialize_parameters(parameters | hidden)

    def with_options(self, **options: Any) -> Flow[..., str]:
        changed = super().with_options(**options)  # always of the base class
        changed.__class__ = _SweepFlow
        return changed


@partial(_SweepFlow, name="narrows-sweep", validate_parameters=False)
def sweep(
    input: Any,
    output: str,
    methods: list[str] | None = None,
    k: int | str | list[int] | None = None,
    restarts: int = 10,
    seed: int = 0,
    **settings: Any,
) -> str:
    """Cluster `input` into the store `output`, and return the sweep's id.

    `input` is a path, a glob, a URL, a list of texts, a DataFrame, AnnData, or a scipy, pydata
    `sparse`, NumPy or Dask matrix.
    `settings` are the other keys of the config, such as `label_column` or `scheduler`.
    Prefect records a flow's parameters, so give a URL with a password as a `pydantic.SecretStr`.
    """
    is_named = _is_named(input)
    given: dict[str, Any] = {
        "input": input if is_named else IN_MEMORY,
        "output": output,
        "k": k,
        "restarts": restarts,
        "seed": seed,
    }
    if methods is not None:
        given["methods"] = methods
    config = completed(Config.parse(_revealed(given | settings)))
    return run_stages(config, None if is_named else Source(IN_MEMORY, config, values=input))


@flow(name="narrows-rerun", validate_parameters=False)
def rerun(
    store: str, output: str, input: str | None = None, sweep: str | None = None, **settings: Any
) -> str:
    """Repeat a sweep of `store` into `output`, on `input` or else on its stored data.

    `settings` say how to read the input, or where to compute. Returns the new sweep's id.
    """
    return repeat_stages(store, sweep, _revealed({"input": input, "output": output, **settings}))


def holds_secret(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(map(holds_secret, value))
    return isinstance(value, str) and without_secrets(value) != value


def reach_api(remedy: str) -> None:
    api = get_current_settings().api.url
    if api is None:
        log.info("Starting Prefect's temporary server.")
    prefect_home().mkdir(parents=True, exist_ok=True)
    # Two temporary servers that start at once on a fresh home race to migrate its database.
    with FileLock(prefect_home() / "narrows-start.lock"), get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise InputError(f"Cannot reach the Prefect API: {error}. {remedy}")


def _hidden(value: Any) -> Any:
    if isinstance(value, list):
        return [*map(_hidden, value)]
    return SecretStr(value) if holds_secret(value) else value


def run_as_flow(which: Callable[..., str], parameters: dict[str, Any]) -> str:
    reach_api("Check PREFECT_API_URL, or add `prefect=False`.")
    return which(**{k: _hidden(v) for k, v in parameters.items()})
