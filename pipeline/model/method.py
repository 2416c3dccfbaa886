"""The record that declares a method. Planning, validation, docs and tests all read it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.draws import permutation
from narrows.model.checkpoint import Checkpoint, Keeper
from narrows.model.errors import InputError
from narrows.model.graph import GraphSpec
from narrows.model.kinds import CONSTRAINTS, MAIN, Kind
from narrows.model.matrix import Matrix
from narrows.model.result import Result
from narrows.model.settings import Settings

P = TypeVar("P", bound=Settings)


class Objective(NamedTuple):
    name: str
    unit: str
    maximise: bool
    without_beta: str = ""  # its name when beta is infinite

    def worded(self, params: Mapping[str, Any]) -> str:
        has_beta = params.get("beta") or params.get("inv_beta")
        name = self.name if has_beta else self.without_beta or self.name
        if params.get("objective") == "bayes":
            name = "log Bayes factor per observation"
        return f"{name}, in {self.unit}" if self.unit else name

    def rank(self, value: float) -> float:
        """A sort key under which the best comes first."""
        return -value if self.maximise else value


class Footprint(NamedTuple):
    """The bytes that a fit holds at its peak, besides the matrix's blocks."""

    row: int
    row_cluster: int
    column_cluster: int
    column: int = 0
    group_column_cluster: int = 0
    entry: int = 0  # of the matrix, if it is held whole
    cell: int = 0  # of rows x columns
    pair: int = 0  # of rows x rows


class Figure(NamedTuple):
    """How a column of the table of k is shown."""

    title: str
    decimals: int


class SecondCount(Settings):
    """The parameters of a method that --k-columns sweeps."""

    k_columns: int | None = Field(
        None,
        ge=1,
        description="the other side's number of clusters, which --k-columns sets; by default k",
    )


class Crew(Protocol):
    """The workers over which one fit is split. Each of them can read the problem's matrix."""

    def size(self) -> int: ...

    def run(
        self, function: Callable[..., Any], calls: Mapping[int, tuple[Any, ...]], parts: int
    ) -> list[Any]:
        """`function(matrix, *arguments)` for some of the parts, each where it last ran."""


@dataclass(frozen=True)
class Problem(Generic[P]):
    """All that a method is given. True labels are in it only if the method needs them."""

    matrices: Mapping[str, Matrix]
    params: P
    k: int
    seed: int
    # Neither changes a result.
    keeper: Keeper | None = None
    crew: Crew | None = None

    @property
    def matrix(self) -> Matrix:
        return self.matrices[MAIN]

    def checkpoint(self, *name: object) -> Checkpoint:
        return Checkpoint(self.keeper, (self.seed, *name))


@dataclass(frozen=True, kw_only=True)
class Method(Generic[P]):
    name: str
    summary: str
    version: int  # Raise it when the same problem would give other labels.
    params: type[P]
    needs: tuple[Kind, ...]  # the kinds of input that it takes
    objective: Objective
    portable: bool  # Are the labels the same on every type of CPU?
    fit: Callable[[Problem[P]], Result]
    if_swollen: tuple[str, ...]  # what to try when one cluster takes most of the rows
    footprint: Footprint | Callable[[P], Footprint]
    polish: Callable[[Problem[P], Labels], Result] | None = None  # to where no single move gains
    # Label new rows: (rows,), or (rows, partitions) for each of the result's partitions of rows.
    assign: Callable[[Problem[P], Result, Matrix], Labels] | None = None
    # One run that yields each of some ascending k. Its result at one k is that of `fit`.
    fit_path: Callable[[Problem[P], Sequence[int]], Iterator[tuple[int, Result]]] | None = None
    # From a partition with more than k clusters to a good one with k. It goes with `polish`.
    condense: Callable[[Problem[P], Labels], Result] | None = None
    # The graph that it needs beside the input, if any. It may refuse settings that cannot apply.
    graph: Callable[[P, Kind], GraphSpec | None] = lambda params, kind: None
    effort: float = 1  # the time of a fit, or of a path for each of its k, in greedy sib restarts
    # Where each row is compared with every other: the further time, in passes over the matrix
    # for one cluster, given the parameters and the number of rows.
    pair_effort: Callable[[Mapping[str, Any], int], float] = lambda params, rows: 0
    seeded: bool = True  # If not, one restart is all that a sweep makes.
    needs_also: tuple[str, ...] = ()  # a matrix or annotation: the first of these that there is
    takes_also: tuple[str, ...] = ()  # and any of these
    declines: Callable[[P], tuple[str, ...]] = lambda params: ()  # but for these
    check: Callable[[Problem[P]], None] = lambda problem: None  # refuses, before any run
    # The bits gained on each row that was not fitted, where the rows' own columns are no test.
    held_out: Callable[[Result, Mapping[str, Matrix], NDArray[np.bool_]], Floats] | None = None
    margin: str | None = None  # the partition or annotation that its clusters are tabled against
    several_partitions: bool = False  # of the rows
    finds_k: Callable[[P], bool] = lambda params: False  # Then it is run once, with k = 0.
    of_clusters: tuple[str, ...] = ()  # the result's arrays that are columns of the cluster table
    tables: tuple[str, ...] = ()  # the result's, which `export --what` writes
    # The figures of the result, or of `appraise`, that are columns of the table of k.
    figures: Mapping[str, Figure] = field(default_factory=dict)
    # Figures that are too slow to compute for every restart.
    appraise: Callable[[Problem[P], Labels], dict[str, Any]] = lambda problem, labels: {}
    splits: bool = False  # Can a fit use a crew?

    def recombines(self, inputs: Collection[str]) -> bool:
        """Merging the cells of two partitions would not keep to constraints."""
        return self.polish is not None and not any(name in inputs for name in CONSTRAINTS)

    def fit_each(self, problem: Problem[P], ks: Sequence[int]) -> Iterator[tuple[int, Result]]:
        if self.fit_path:
            return self.fit_path(problem, ks)
        return ((k, self.fit(replace(problem, k=k))) for k in ks)


def at_one_k(
    fit_path: Callable[[Problem[P], Sequence[int]], Iterator[tuple[int, Result]]],
) -> Callable[[Problem[P]], Result]:
    return lambda problem: next(fit_path(problem, [problem.k]))[1]


def overshoot(k: int) -> int:
    """The number of clusters from which to merge down to k."""
    return k + min(max(k // 2, 4), 64)


def rows_to_cluster(matrix: Matrix) -> int:
    """A vector of zeros is a point like any other."""
    return matrix.shape[0] if matrix.kind == "vectors" else len(matrix.filled_rows())


def check_k(k: int, filled_rows: int) -> None:
    if k > filled_rows:
        raise InputError(
            f"k = {k} is more than the {filled_rows:,} rows that are not empty "
            f"(n_samples={filled_rows}). Ask for at most that many clusters."
        )


def deal(included: NDArray[np.bool_], k: int, seed: int) -> Labels:
    """Deal some rows into k clusters of equal size. The others get -1."""
    labels = np.full(len(included), -1, np.int32)
    labels[included] = permutation(int(included.sum()), seed) % k
    return labels


def random_partition(matrix: Matrix, k: int, seed: int) -> Labels:
    """Of the rows that are not empty."""
    return deal(np.diff(matrix.indptr) > 0, k, seed)
