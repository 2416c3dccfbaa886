"""What must be settled before Prefect is imported."""

import os
from pathlib import Path

_DEFAULTS = {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
    # Its own 20 s is too short for the database migration on a fresh home.
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
}


def default_environment() -> None:
    """No reports home, and a temporary server where no API is set, unless the user says so."""
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)


def prefect_home() -> Path:
    return Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser()


def api_is_configured() -> bool:
    if os.environ.get("PREFECT_API_URL"):
        return True
    # Importing Prefect takes seconds, so it is asked only if one of its files may hold a URL.
    profiles = os.environ.get("PREFECT_PROFILES_PATH", prefect_home() / "profiles.toml")
    clues = {profiles: b"PREFECT_API_URL", ".env": b"PREFECT_API_URL"}
    clues |= {"prefect.toml": b"url", "pyproject.toml": b"tool.prefect"}
    if not any(os.access(f, os.R_OK) and Path(f).is_file() and clue in Path(f).read_bytes()
               for f, clue in clues.items()):  # fmt: skip
        return False
    default_environment()
    from prefect.settings import get_current_settings

    return bool(get_current_settings().api.url)
