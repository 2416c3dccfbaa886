"""The phases of a search, which a checkpoint lets it go on with after an interruption."""

from collections.abc import Callable, Iterator
from functools import partial

from narrows.model.checkpoint import Checkpoint, State


class Phases:
    """Counts the phases of one search. `saved` is the state from which it must resume, if any."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._phase = 0
        self.saved = checkpoint.load()

    def _placed(self, state: Callable[[], State], number: int) -> State:
        return state() | {"place": (self._phase, number)}

    def remaining(self, count: int, state: Callable[[], State]) -> Iterator[int]:
        """Yield the passes of the next phase, skipping those that the saved state covers."""
        self._phase += 1
        phase, first = self.saved["place"] if self.saved else (0, 0)
        if self._phase >= phase:
            for number in range(first if self._phase == phase else 0, count):
                self._checkpoint.save_if_due(partial(self._placed, state, number))
                yield number
