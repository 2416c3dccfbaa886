"""Writing to a terminal, where users' text must not act as control codes."""

import logging
import sys
from collections.abc import Iterable

from narrows.flows.cli.flags import as_flags
from narrows.wording import harmless


def show(lines: Iterable[str]) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        print(harmless(line).encode(encoding, "replace").decode(encoding))


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # sys.stderr is looked up each time, because a progress bar replaces it while it runs.
        for line in as_flags(record.getMessage()).split("\n"):
            print(harmless(line), file=sys.stderr, flush=True)


def send_messages_to_stderr() -> None:
    logger = logging.getLogger("narrows")
    logger.handlers = [_Messages()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
