"""A problem is all that a method is given: matrices, parameters, a k and a seed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from pydantic import Field

from narrows.errors import InputError
from narrows.matrix.blocked import Matrix
from narrows.matrix.kinds import MAIN
from narrows.model.checkpoint import Checkpoint, CheckpointStore
from narrows.model.settings import Settings
from narrows.wording import counted

P = TypeVar("P", bound=Settings)

MIN_SIZE = "min_size"  # the parameter of `MinSizeParams`


class RowWeightParams(Settings):
    """The parameters of a method that reads counts as a joint distribution.

    `for_words` holds the defaults for rows that are words. The contexts of a rare word are mostly
    noise, so such rows are weighted by their counts.
    """

    for_words: ClassVar[dict[str, Any]] = {"uniform_prior": False}

    uniform_prior: bool = Field(
        True, description="whether every row has the same weight, rather than its total count"
    )


class MinSizeParams(Settings):
    """The parameters of a method that can keep its clusters above a size."""

    min_size: int = Field(1, ge=1, description="the fewest rows in a leaf, which `min_size` sets")


class KColumnsParams(Settings):
    """The parameters of a method that also clusters the columns or a second view."""

    k_columns: int | None = Field(
        None,
        ge=1,
        description="the other side's number of clusters, which `k_columns` sets; by default k",
    )


class WorkerPool(Protocol):
    """The workers over which one fit is split. Each of them can read the problem's matrix."""

    def size(self) -> int: ...

    def run(
        self, function: Callable[..., Any], calls: Mapping[int, tuple[Any, ...]], parts: int
    ) -> list[Any]:
        """Call `function(matrix, *arguments)` for some parts, and return the results.

        `calls` maps the numbers of those parts, of `parts` in all, to their arguments. Each part
        runs on the worker where it last ran.
        """

    def each(self, function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Call `function(matrix, *arguments)` in a task for each of `calls`, on any worker."""


@dataclass(frozen=True)
class Problem(Generic[P]):
    """All that a method is given. True labels are included only if the method needs them.

    Neither `checkpoints` nor `pool` changes a result.
    """

    matrices: Mapping[str, Matrix]
    params: P
    k: int
    seed: int
    checkpoints: CheckpointStore | None = None
    pool: WorkerPool | None = None

    @property
    def matrix(self) -> Matrix:
        return self.matrices[MAIN]

    def checkpoint(self, *name: object) -> Checkpoint:
        """Return the checkpoint of the loop that `name` identifies, under this problem's seed."""
        return Checkpoint(self.checkpoints, (self.seed, *name))


def overcluster_k(k: int) -> int:
    """Return the number of clusters to fit when over-clustering, before merging down to k."""
    return k + min(max(k // 2, 4), 64)


def rows_to_cluster(matrix: Matrix) -> int:
    """Count the rows that get a cluster. Empty rows count only as vectors, which may be zero."""
    return matrix.shape[0] if matrix.kind == "vectors" else len(matrix.filled_rows())


def check_k(k: int, filled_rows: int) -> None:
    """Raise an InputError if there are fewer rows to cluster than k."""
    if k > filled_rows:
        rows = counted(filled_rows, "row that is", "rows that are")
        raise InputError(
            f"k = {k} is more than the {rows} not empty "
            f"(n_samples={filled_rows}). Ask for at most that many clusters."
        )
