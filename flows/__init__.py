"""Running sweeps: the config, the stages on Dask, the Prefect flows and the command line."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from narrows.flows.deployments import scheduled_rerun, scheduled_sweep
    from narrows.flows.prefect_flow import rerun, sweep

__all__ = ["rerun", "scheduled_rerun", "scheduled_sweep", "sweep"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'narrows.flows' has no attribute {name!r}")
    module = "deployments" if name.startswith("scheduled") else "prefect_flow"
    return getattr(import_module(f"narrows.flows.{module}"), name)  # It takes seconds.
