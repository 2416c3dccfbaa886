"""Fits that the main process leads, by handing their steps to the workers and waiting for them."""

from collections.abc import Iterator, Sequence
from queue import SimpleQueue
from threading import Thread

from narrows.flows.executors.executor import FATAL, Call
from narrows.flows.executors.progress import progress


def lead(title: str, calls: Sequence[Call], at_once: int) -> Iterator[tuple[int, Exception]]:
    """Make the calls in this process, `at_once` at a time. Yield each failure's index and error.

    An error in `FATAL` is raised instead. The threads are daemons, so that an interrupt need not
    wait for a step.
    """
    ended: SimpleQueue[tuple[int, BaseException | None]] = SimpleQueue()

    def make(number: int) -> None:
        try:
            calls[number].function(*calls[number].arguments)
        except BaseException as error:
            ended.put((number, error))
        else:
            ended.put((number, None))

    waiting = [Thread(target=make, args=(n,), daemon=True) for n in reversed(range(len(calls)))]
    with progress(title, [call.cost for call in calls]) as advance:
        for _ in range(min(max(1, at_once), len(calls))):
            waiting.pop().start()
        for _ in calls:
            number, error = ended.get()
            if isinstance(error, Exception) and not isinstance(error, FATAL):
                yield number, error
            elif error:
                raise error
            advance(calls[number].cost)
            if waiting:
                waiting.pop().start()
