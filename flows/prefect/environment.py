"""The environment to set before Prefect is imported, and checks that avoid importing it."""

import os
from pathlib import Path

_DEFAULTS = {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
    # Prefect's default of 20 s is too short for the database migration on a fresh home.
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
}


def default_environment() -> None:
    """Turn telemetry off and allow a temporary server, unless the user has set those variables."""
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)


def prefect_home() -> Path:
    return Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser()


def api_is_configured() -> bool:
    """Return whether Prefect has the URL of an API.

    Importing Prefect takes seconds, so it is asked only if one of its files may hold a URL.
    """
    if os.environ.get("PREFECT_API_URL"):
        return True
    profiles = os.environ.get("PREFECT_PROFILES_PATH", prefect_home() / "profiles.toml")
    markers = {profiles: b"PREFECT_API_URL", ".env": b"PREFECT_API_URL"}
    markers |= {"prefect.toml": b"url", "pyproject.toml": b"tool.prefect"}
    readable = (file for file in markers if os.access(file, os.R_OK) and Path(file).is_file())
    if not any(markers[file] in Path(file).read_bytes() for file in readable):
        return False
    default_environment()
    from prefect.settings import get_current_settings

    return bool(get_current_settings().api.url)
