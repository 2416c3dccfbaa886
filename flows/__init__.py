"""The code that runs sweeps: the config, the stages, the Prefect flows and the command line."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from narrows.flows.prefect.deployments import scheduled_rerun, scheduled_sweep, scheduled_update
    from narrows.flows.prefect.flows import rerun, sweep

__all__ = ["rerun", "scheduled_rerun", "scheduled_sweep", "scheduled_update", "sweep"]


def __getattr__(name: str) -> Any:
    """Import a flow on first use, because importing Prefect takes seconds."""
    if name not in __all__:
        raise AttributeError(f"module 'narrows.flows' has no attribute {name!r}")
    module = "deployments" if name.startswith("scheduled") else "flows"
    return getattr(import_module(f"narrows.flows.prefect.{module}"), name)
