"""What a flow run shows in Prefect beside its log: each stage's progress, and the summary."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prefect import artifacts

from narrows.flows.executors.progress import LISTENER
from narrows.io.locate.urls import text_without_secrets
from narrows.query.reader import SweepReader
from narrows.report.text import overview
from narrows.store.summaries import report_path
from narrows.wording import escape_controls

log = logging.getLogger(__name__)

SUMMARY_KEY = "narrows-summary"
MAX_LINES = 1000


@contextmanager
def showing_progress() -> Iterator[None]:
    """Send the progress of each stage to the current flow run."""
    bars: dict[str, Any] = {}

    def show(title: str, share: float) -> None:
        percent = min(100.0, 100 * share)
        try:
            if title in bars:
                artifacts.update_progress_artifact(bars[title], percent, title)
            else:
                bars[title] = artifacts.create_progress_artifact(percent, description=title)
        except Exception as error:  # A failed progress update must not stop the sweep.
            log.debug("No progress reached Prefect: %s", error)

    token = LISTENER.set(show)
    try:
        yield
    finally:
        LISTENER.reset(token)


def publish_summary(store: str, sweep: str) -> None:
    """Attach the text overview of a sweep to the current flow run, as a Markdown artifact."""
    reader = SweepReader(store, sweep)
    lines = [f"Input: {reader.provenance['config']['input']}"]
    if report := reader.report:
        lines.append(f"Report: {report_path(report)}")
    publish_lines(f"Sweep {sweep}", [*lines, "", *overview(reader)])


def publish_lines(title: str, lines: list[str]) -> None:
    if len(lines) > MAX_LINES:
        lines[MAX_LINES // 2 : -MAX_LINES // 2] = ["(The report has the rest.)"]
    # Indenting makes a code block, so that terms from the data are not rendered as Markdown.
    block = "\n".join(f"    {escape_controls(text_without_secrets(line))}" for line in lines)
    artifacts.create_markdown_artifact(f"# {title}\n\n{block}\n", SUMMARY_KEY, title)
