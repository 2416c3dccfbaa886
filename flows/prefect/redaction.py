"""Keeping the passwords and signatures of URLs out of all that Prefect records."""

import traceback
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from prefect import Flow
from prefect.context import FlowRunContext

from narrows.errors import InputError, NarrowsError
from narrows.io.locate.urls import text_without_secrets, without_secrets

A = ParamSpec("A")
R = TypeVar("R")


def redacted(value: Any) -> Any:
    """Return nested dicts and lists with each URL as `without_secrets` gives it."""
    if isinstance(value, Mapping):
        return {key: redacted(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [*map(redacted, value)]
    if isinstance(value, tuple):
        return tuple(map(redacted, value))
    return without_secrets(value) if isinstance(value, str) else value


def refuse_secrets(parameters: Mapping[str, Any]) -> None:
    """Raise InputError if a deployment's parameters hold a secret, since Prefect must keep them."""
    for name, value in parameters.items():
        if isinstance(value, Mapping):
            refuse_secrets(value)
        elif redacted(value) != value:
            raise InputError(
                f"The URL of {name} has a password or a query, which Prefect would store. "
                "Give credentials in the environment."
            )


def redact_current_run() -> None:
    """Overwrite any secret that a run got through Prefect's API, as from a deployment's form."""
    context = FlowRunContext.get()
    if context and context.flow_run:
        parameters = redacted(context.flow_run.parameters)
        if parameters != context.flow_run.parameters:
            context.client.update_flow_run(context.flow_run.id, parameters=parameters)


def raising_no_secrets(function: Callable[A, R]) -> Callable[A, R]:
    """Decorate a flow's or a task's function. Prefect keeps an error's message and traceback."""

    @wraps(function)
    def guarded(*args: A.args, **kwargs: A.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            whole = "".join(traceback.format_exception(error))
            if text_without_secrets(whole) == whole:
                raise
            if isinstance(error, NarrowsError):
                raise type(error)(text_without_secrets(str(error))) from None
            raise RuntimeError(text_without_secrets(whole)) from None

    return guarded


class DiscreetFlow(Flow[..., str]):
    """A flow that runs with its URLs as they were given, and records them without their secrets."""

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        return dict(redacted(super().serialize_parameters(parameters)))

    def with_options(self, **options: Any) -> Flow[..., str]:
        changed = super().with_options(**options)  # This always returns a plain Flow.
        changed.__class__ = type(self)
        return changed

    def _check_deployment(self, options: Mapping[str, Any]) -> None:
        refuse_secrets(Flow.serialize_parameters(self, options.get("parameters") or {}))

    # `serve` and `deploy` call one of these two.
    def to_deployment(self, *args: Any, **options: Any) -> Any:
        self._check_deployment(options)
        return super().to_deployment(*args, **options)

    async def ato_deployment(self, *args: Any, **options: Any) -> Any:
        self._check_deployment(options)
        return await super().ato_deployment(*args, **options)

    @classmethod
    def made_with(cls, **options: Any) -> Callable[[Callable[..., str]], Flow[..., str]]:
        """Return a decorator like `prefect.flow`, which makes a flow of this class."""
        return lambda function: cls(function, **options)
