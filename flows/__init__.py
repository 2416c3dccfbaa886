"""Running sweeps: the config, the stages on Dask, the Prefect flow and the command line."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from narrows.flows.prefect_flow import sweep

__all__ = ["sweep"]


def __getattr__(name: str) -> Any:
    if name != "sweep":
        raise AttributeError(f"module 'narrows.flows' has no attribute {name!r}")
    from narrows.flows.prefect_flow import sweep  # Prefect takes seconds to import.

    return sweep
