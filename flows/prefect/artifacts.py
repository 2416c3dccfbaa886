"""What a flow run shows in Prefect: the log, each stage's progress, and the summary."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    update_progress_artifact,
)
from prefect.logging.handlers import APILogHandler

from narrows.flows.executors.progress import LISTENER
from narrows.query.reader import SweepReader
from narrows.report.text import overview
from narrows.store.summaries import find_report, report_path
from narrows.wording import harmless

log = logging.getLogger(__name__)

SUMMARY_KEY = "narrows-summary"
MOST_LINES = 1000


@contextmanager
def reporting() -> Iterator[None]:
    bars: dict[str, Any] = {}

    def show(title: str, share: float) -> None:
        try:
            if title in bars:
                update_progress_artifact(bars[title], min(100.0, 100 * share), title)
            else:
                bars[title] = create_progress_artifact(min(100.0, 100 * share), description=title)
        except Exception as error:  # A sweep is worth more than its progress bar.
            log.debug("No progress reached Prefect: %s", error)

    logger = logging.getLogger("narrows")
    handler = APILogHandler()
    level, listening = logger.level, LISTENER.set(show)
    logger.setLevel(level or logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        LISTENER.reset(listening)


def publish_summary(store: str, sweep: str) -> None:
    reader = SweepReader(store, sweep)
    report = find_report(reader.store, reader.sweep)
    lines = [f"Input: {reader.provenance['config']['input']}"]
    lines += [f"Report: {report_path(report)}"] if report else []
    lines += ["", *overview(reader)]
    if len(lines) > MOST_LINES:
        lines[MOST_LINES // 2 : -MOST_LINES // 2] = ["(The report has the rest.)"]
    # An indented block, in which the users' terms are not Markdown.
    block = "\n".join(f"    {harmless(line)}" for line in lines)
    create_markdown_artifact(f"# Sweep {sweep}\n\n{block}\n", SUMMARY_KEY, f"Sweep {sweep}")
