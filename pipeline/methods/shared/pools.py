"""The order in which a pool adds up the parts of a fit, and the pool that is only one task."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from narrows.matrix.blocked import Matrix
from narrows.matrix.kinds import CONSTRAINTS, MAIN
from narrows.matrix.scratch.files import Arrays
from narrows.matrix.scratch.staging import HERE, Job, Load, Output
from narrows.model.problem import Problem, Shelf, Step, WorkerPool

T = TypeVar("T")

SHARED_NONZEROS = 2**23  # The fit of a larger matrix goes by parts, which workers can share.
SAMPLE_ROWS = 2**18  # The first rows, which are in random order, settle k and a consensus.
ADDED_BYTES = 2**26  # the most that one task adds up, unless two terms alone are more
MOST_TERMS = 16


def is_large(matrices: Mapping[str, Matrix], k: int = 0) -> bool:
    """Say whether a fit is worth sharing. Constraints would tie its parts together."""
    is_constrained = any(name in matrices for name in CONSTRAINTS)
    return matrices[MAIN].nonzeros > SHARED_NONZEROS and not is_constrained


def branches(parts: range, term_bytes: int) -> list[range]:
    """Divide some parts into the runs whose totals one task adds up."""
    most = min(MOST_TERMS, max(2, ADDED_BYTES // max(1, term_bytes)))
    length = 1
    while length * most < len(parts):
        length *= most
    return [parts[start : start + length] for start in range(0, len(parts), length)]


def joined(terms: list[list[T]]) -> list[T]:
    """Add up the results of a step whose parts each return a list."""
    return [item for term in terms for item in term]


class ScratchShelf:
    """A `Shelf` in this process's temporary files."""

    def keep(self, name: tuple[object, ...], job: Job) -> Output:
        [output] = HERE.run("", [job])
        return output

    def read(self, loads: Sequence[Load]) -> Iterator[Arrays]:
        return (load() for load in loads)


class OneTask:
    """A `WorkerPool` that makes its calls in turn, in this thread. The results are the same."""

    def __init__(self, matrix: Matrix, shelf: Shelf | None = None) -> None:
        self._matrix = matrix
        self.shelf = shelf or ScratchShelf()

    def size(self) -> int:
        return 1

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        return function(self._matrix, *arguments)

    def total(self, step: Step[T], calls: Sequence[tuple[Any, ...]]) -> T:
        def total_of(parts: range) -> T:
            if len(parts) == 1:
                return step.function(self._matrix, step.common, *calls[parts[0]])
            return step.add([*map(total_of, branches(parts, step.term_bytes))])

        return total_of(range(len(calls)))


def pool_of(problem: Problem[Any]) -> WorkerPool:
    return problem.pool or OneTask(problem.matrix)
