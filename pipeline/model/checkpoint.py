"""Checkpoints, in which a long fit saves its state so that another attempt can resume from it.

A fit is deterministic, so any saved state is one that the next attempt would reach too. Each loop
that may be long has its own checkpoint, and an attempt repeats only the work done after each save.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

State = dict[str, Any]  # arrays and JSON values


class CheckpointStore(Protocol):
    """The storage for one task's checkpoints, which also decides when a save is due."""

    def load(self, name: tuple[object, ...]) -> State | None: ...

    def save_if_due(
        self, name: tuple[object, ...], state: Callable[[], State], is_end: bool
    ) -> None: ...


class Checkpoint(NamedTuple):
    """The named checkpoint of one loop. Without a checkpoint store, nothing is saved."""

    checkpoints: CheckpointStore | None = None
    name: tuple[object, ...] = ()

    def within(self, *name: object) -> "Checkpoint":
        """Return the checkpoint of an inner loop."""
        return Checkpoint(self.checkpoints, self.name + name)

    def load(self) -> State | None:
        """Return the last state that was saved, or None if there is none."""
        return None if self.checkpoints is None else self.checkpoints.load(self.name)

    def save_if_due(self, state: Callable[[], State], is_end: bool = False) -> None:
        """Save `state()` if a save is due.

        The end of a loop, marked by `is_end`, is also saved if the task has already made a save.
        """
        if self.checkpoints is not None:
            self.checkpoints.save_if_due(self.name, state, is_end)


NO_CHECKPOINT = Checkpoint()
