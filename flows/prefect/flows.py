"""The sweep as a Prefect flow: a task per stage, with plain Dask futures inside.

A Prefect task per run would cost 80 times as much as a Dask task, and would make every worker
a client of the Prefect API.
"""

from narrows.flows.prefect.environment import default_environment, prefect_home

default_environment()

import logging
from collections.abc import Callable
from functools import cache, wraps
from os import PathLike
from typing import Any, ParamSpec

import httpx
from filelock import FileLock
from prefect import get_client, task
from prefect.cache_policies import NO_CACHE
from prefect.settings import get_current_settings
from pydantic import SecretStr

from narrows.errors import InputError, TransientError
from narrows.flows.config.rerun import StoredInput, prepare_rerun
from narrows.flows.config.sweep import IN_MEMORY, Config
from narrows.flows.library.sweep import prepare
from narrows.flows.prefect.artifacts import publish_summary, showing_progress
from narrows.flows.prefect.redaction import DiscreetFlow, raising_no_secrets, redact_current_run
from narrows.flows.prefect.retries import no_retry_of_mistakes, retry_options
from narrows.flows.prefect.run_log import logging_to_prefect
from narrows.flows.prefect.server_watcher import watch_temporary_server
from narrows.flows.stages.order import run_sweep
from narrows.flows.stages.workspace import Workspace
from narrows.io.locate.urls import text_without_secrets, without_secrets
from narrows.io.source import Source, split_vectors

log = logging.getLogger(__name__)

A = ParamSpec("A")


@cache
def as_task(stage: Callable[..., Any]) -> Any:
    """Make a Prefect task of a stage. The store alone says what is done, so nothing is cached."""
    return task(cache_policy=NO_CACHE, persist_result=False)(raising_no_secrets(stage))


def flow_body(function: Callable[A, str]) -> Callable[A, str]:
    """Decorate the function of one of the flows of narrows.

    This is not a `contextmanager`, which holds a generator. `serve` must pickle the flow.
    """

    @wraps(function)
    def body(*args: A.args, **kwargs: A.kwargs) -> str:
        if get_current_settings().api.url is None:
            watch_temporary_server()
        redact_current_run()
        with logging_to_prefect(), showing_progress(), no_retry_of_mistakes():
            return raising_no_secrets(function)(*args, **kwargs)

    return body


def run_stages(config: Config, source: Source | StoredInput | None = None) -> str:
    """Run a sweep's stages as tasks of the current flow, and return the sweep's id."""
    name = run_sweep(Workspace(config, source), as_task)
    if not config.is_partial:
        publish_summary(config.output, name)
    return name


def rerun_stages(store: str, sweep: str | None, given: dict[str, Any]) -> str:
    """Run a stored sweep again within the current flow, and return the new sweep's id."""
    config, stored, notes = prepare_rerun(store, sweep, given)
    for note in notes:
        log.warning(note)
    return run_stages(config, stored)


def _reveal(value: Any) -> Any:
    """Replace each `SecretStr` in nested dicts and lists with its text."""
    if isinstance(value, dict):
        return {key: _reveal(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [*map(_reveal, value)]
    return value.get_secret_value() if isinstance(value, SecretStr) else value


def _is_location(input: Any) -> bool:
    """Return whether an input is a path or URL, as opposed to data in memory."""
    return isinstance(input, str | PathLike | SecretStr)


class _SweepFlow(DiscreetFlow):
    """A flow that keeps in-memory input out of its recorded parameters.

    Prefect would otherwise send every cell of a list or a DataFrame to its API.
    """

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        hidden: dict[str, Any] = (
            {} if _is_location(parameters.get("input", "")) else {"input": IN_MEMORY}
        )
        settings, vectors = split_vectors(parameters.get("settings", {}))
        if vectors is not None:
            hidden["settings"] = settings | {"embeddings": IN_MEMORY}
        return super().serialize_parameters(parameters | hidden)


@_SweepFlow.made_with(name="narrows-sweep", validate_parameters=False, **retry_options())
@flow_body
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
    Prefect records a URL without its password and query, and nothing of a `pydantic.SecretStr`.
    """
    given: dict[str, Any] = {"output": output, "k": k, "restarts": restarts, "seed": seed}
    if methods is not None:
        given["methods"] = methods
    place = input.get_secret_value() if isinstance(input, SecretStr) else input
    return run_stages(*prepare(place, _reveal(given | settings)))


@DiscreetFlow.made_with(name="narrows-rerun", validate_parameters=False, **retry_options())
@flow_body
def rerun(
    store: str, output: str, input: str | None = None, sweep: str | None = None, **settings: Any
) -> str:
    """Repeat a sweep of `store` into `output`, on `input` or else on its stored data.

    `settings` say how to read the input, or where to compute. Returns the new sweep's id.
    """
    return rerun_stages(store, sweep, _reveal({"input": input, "output": output, **settings}))


def _api_error(error: Exception, remedy: str) -> Exception:
    """Explain a failed request. It is the user's mistake if the URL or the key is wrong."""
    is_mistake = isinstance(error, httpx.UnsupportedProtocol | httpx.InvalidURL)
    if isinstance(error, httpx.HTTPStatusError):
        is_mistake = error.response.status_code in (401, 403, 404)
    url = without_secrets(get_current_settings().api.url or "its temporary server")
    reason = text_without_secrets(str(error)).partition("\n")[0] or type(error).__name__
    message = f"Cannot reach the Prefect API at {url}: {reason}. {remedy}"
    return InputError(message) if is_mistake else TransientError(message)


def reach_api(remedy: str) -> None:
    """Connect to Prefect's API, or start its temporary server."""
    if get_current_settings().api.url is None:
        log.info("Starting Prefect's temporary server.")
        watch_temporary_server()
    prefect_home().mkdir(parents=True, exist_ok=True)
    # Two temporary servers that start at once on a fresh home race to migrate its database.
    with FileLock(prefect_home() / "narrows-start.lock"):
        try:
            client = get_client(sync_client=True)
        except RuntimeError as error:
            raise TransientError(f"Prefect's temporary server did not start. {error}") from None
        with client:
            if failure := client.api_healthcheck():
                raise _api_error(failure, remedy)


def run_as_flow(sweep_flow: Callable[..., str], parameters: dict[str, Any]) -> str:
    """Call a flow for the command line, and return the sweep's id."""
    remedy = "Check PREFECT_API_URL, or add `prefect=False`."
    reach_api(remedy)
    try:
        return sweep_flow(**parameters)
    except httpx.HTTPError as error:
        raise _api_error(error, remedy) from None
