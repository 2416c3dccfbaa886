"""Terminal output, escaped so that text from the data cannot act as control codes."""

import logging
import sys
from collections.abc import Iterable

from narrows.flows.cli.flags import as_flags
from narrows.wording import escape_controls


def show(lines: Iterable[str]) -> None:
    """Print lines to standard output, replacing any character that it cannot encode."""
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        print(escape_controls(line).encode(encoding, "replace").decode(encoding))


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # sys.stderr is looked up each time, because a progress bar replaces it while it runs.
        for line in as_flags(record.getMessage()).split("\n"):
            print(escape_controls(line), file=sys.stderr, flush=True)


def send_messages_to_stderr() -> None:
    """Print the log of narrows to standard error, with settings spelt as flags."""
    logger = logging.getLogger("narrows")
    logger.handlers = [_StderrHandler()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
