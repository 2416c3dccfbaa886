"""Which failed flow runs Prefect tries again, and when."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prefect.context import FlowRunContext
from prefect.settings import get_current_settings

from narrows.errors import InputError


def retry_options(retries: int = 0, delay: float = 0) -> dict[str, Any]:
    """Return a flow's retry options: Prefect's settings where the user made any, or else these."""
    settings = get_current_settings().flows
    if "default_retries" in settings.model_fields_set:
        retries = settings.default_retries
    if "default_retry_delay_seconds" in settings.model_fields_set:
        given = settings.default_retry_delay_seconds
        delay = max(given, default=0) if isinstance(given, list) else given
    # The setting may be a list of floats, but Prefect's API keeps one whole number for a flow.
    return {"retries": retries, "retry_delay_seconds": round(delay)}


@contextmanager
def no_retry_of_mistakes() -> Iterator[None]:
    """Cancel the current flow run's retries if the block fails by a mistake of the user's."""
    try:
        yield
    except InputError:
        context = FlowRunContext.get()
        if context and context.flow_run and context.flow_run.empirical_policy.retries:
            policy = context.flow_run.empirical_policy.model_copy(update={"retries": 0})
            context.client.update_flow_run(context.flow_run.id, empirical_policy=policy)
        raise
