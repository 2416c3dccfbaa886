"""The import path of the scheduled flows, which users' Prefect deployments have stored."""

from narrows.flows.prefect.deployments import scheduled_rerun, scheduled_sweep

__all__ = ["scheduled_rerun", "scheduled_sweep"]
