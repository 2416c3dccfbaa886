"""The log of a flow run, which reaches Prefect's API and the terminal of `serve` or a worker."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from prefect.logging.handlers import APILogHandler

from narrows.errors import NarrowsError
from narrows.io.locate.urls import text_without_secrets
from narrows.wording import escape_controls

_PREFECT_LOGGERS = "prefect.flow_runs", "prefect.task_runs", "prefect.engine"


def _escape(record: logging.LogRecord) -> bool:
    """Escape control codes in a record, for this handler and for those that get it next."""
    record.msg = "\n".join(map(escape_controls, record.getMessage().split("\n")))
    record.args = ()
    return True


def _redact(record: logging.LogRecord) -> bool:
    """Remove the secrets of any URL in a record's message."""
    record.msg = text_without_secrets(record.getMessage())
    record.args = ()
    return True


def _is_not_an_expected_traceback(record: logging.LogRecord) -> bool:
    """Reject the traceback of an expected error. The run's final state gives its message."""
    return not (record.exc_info and isinstance(record.exc_info[1], NarrowsError))


@contextmanager
def logging_to_prefect() -> Iterator[None]:
    """Send the log of narrows to the current flow run."""
    # These filters stay, since Prefect logs a failure after the flow's function has ended.
    for name in _PREFECT_LOGGERS:
        logging.getLogger(name).addFilter(_is_not_an_expected_traceback)
        logging.getLogger(name).addFilter(_redact)
    logger = logging.getLogger("narrows")
    handler = APILogHandler()
    handler.addFilter(_redact)
    handler.addFilter(_escape)
    level = logger.level
    logger.setLevel(level or logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
