"""Where a long fit leaves its state, so that another attempt can go on from there.

A fit is deterministic, so any saved state is one that the next attempt would reach too. Each loop
that may be long has a checkpoint of its own, and an attempt repeats what came after each.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

State = dict[str, Any]  # arrays and JSON values


class CheckpointStore(Protocol):
    def load(self, name: tuple[object, ...]) -> State | None: ...

    def save_if_due(
        self, name: tuple[object, ...], state: Callable[[], State], is_end: bool
    ) -> None: ...


class Checkpoint(NamedTuple):
    """With no keeper, nothing is saved."""

    checkpoints: CheckpointStore | None = None
    name: tuple[object, ...] = ()

    def within(self, *name: object) -> "Checkpoint":
        return Checkpoint(self.checkpoints, self.name + name)

    def load(self) -> State | None:
        return None if self.checkpoints is None else self.checkpoints.load(self.name)

    def save_if_due(self, state: Callable[[], State], is_end: bool = False) -> None:
        """It is saved if a save is due or, at an end, if the task has been long enough for one."""
        if self.checkpoints is not None:
            self.checkpoints.save_if_due(self.name, state, is_end)


NO_CHECKPOINT = Checkpoint()
