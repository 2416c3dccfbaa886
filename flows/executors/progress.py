"""Progress on stderr: a bar in a terminal, and an occasional line in a log."""

import logging
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

log = logging.getLogger(__name__)

LOG_EVERY = 10.0  # seconds
# The listener is called with a title and the fraction done, at the same intervals as the log.
LISTENER: ContextVar[Callable[[str, float], None]] = ContextVar(
    "listener", default=lambda title, share: None
)
SHOWS_BAR = ContextVar("shows_bar", default=True)


def _bar(title: str) -> Any:
    from rich.console import Console  # slow to import
    from rich.progress import BarColumn, Progress, TextColumn

    columns = TextColumn(title), BarColumn(), TextColumn("{task.description}")
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)


@contextmanager
def progress(
    title: str, costs: list[float], least_seconds: float = 0.0
) -> Iterator[Callable[..., None]]:
    """Show the progress of items with the given relative costs, and estimate the time left.

    This yields a function to call when items end. It takes their total cost, their number if that
    is not 1, and the costs of any further items that have turned up. The end is logged
    only if the items took `least_seconds`.
    """
    costs, total, started = [*costs], sum(costs), time.monotonic()
    done, spent, logged = 0, 0.0, started
    first: tuple[float, float] | None = None  # when the first task ended, and its cost
    bar = _bar(title) if SHOWS_BAR.get() and sys.stderr.isatty() else None
    task = bar and bar.add_task(f"0/{len(costs)}", total=total)

    def advance(cost: float, items: int = 1, further: Sequence[float] = ()) -> None:
        nonlocal done, spent, logged, first, total
        costs.extend(further)
        total += sum(further)
        done, spent, now = done + items, spent + cost, time.monotonic()
        # The rate leaves out the first task, whose time includes starting up and compiling.
        first = first or (now, cost)
        state = f"{done}/{len(costs)}"
        if spent > first[1]:
            left = (now - first[0]) * max(0.0, total - spent) / (spent - first[1])
            state += f", {timedelta(seconds=round(left))} left"
        if bar:
            bar.update(task, total=total, completed=spent, description=state)
        if now - logged >= LOG_EVERY:
            if not bar:
                log.info("%s %s", title, state)
            LISTENER.get()(title, spent / total)
            logged = now

    with bar or nullcontext():
        yield advance
    LISTENER.get()(title, 1.0)
    seconds = time.monotonic() - started
    if seconds >= least_seconds:
        log.info("%s %d/%d, in %.1f s.", title, done, done, seconds)
