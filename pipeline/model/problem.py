"""A problem is all that a method is given: matrices, parameters, a k and a seed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from pydantic import Field

from narrows.errors import InputError
from narrows.matrix.blocked import Matrix
from narrows.matrix.kinds import MAIN
from narrows.matrix.scratch.files import Arrays
from narrows.matrix.scratch.staging import Job, Load, Output
from narrows.model.checkpoint import Checkpoint, CheckpointStore
from narrows.model.settings import Settings
from narrows.wording import counted

P = TypeVar("P", bound=Settings)
T = TypeVar("T")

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


@dataclass(frozen=True)
class Step(Generic[T]):
    """One step of a shared fit: the same function on each of its parts, and the total of those."""

    function: Callable[..., T]  # takes the matrix, `common` and the arguments of a part
    common: Any
    add: Callable[[list[T]], T]  # takes the results or totals of some consecutive parts
    term_bytes: int = 0  # the size of a result, which limits how many are added at once
    costs: Sequence[float] = ()  # each part's relative time, if the parts are not runs of blocks


class Shelf(Protocol):
    """Where a step leaves arrays for later steps, on any worker."""

    def keep(self, name: tuple[object, ...], job: Job) -> Output:
        """Run a job and keep its arrays, unless an earlier attempt has."""

    def read(self, loads: Sequence[Load]) -> Iterator[Arrays]:
        """Yield what each loader gives, and hold only a few of those at a time."""


class WorkerPool(Protocol):
    """The workers that share one fit. Each of them can read the problem's matrix."""

    shelf: Shelf

    def size(self) -> int: ...

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Return `function(matrix, *arguments)`, from any worker."""

    def total(self, step: Step[T], calls: Sequence[tuple[Any, ...]]) -> T:
        """Take a step, given the arguments of each part. A part runs where it ran last time.

        The results are added by a tree whose shape does not depend on the workers.
        """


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
