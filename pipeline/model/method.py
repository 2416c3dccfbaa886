"""The record that declares a method. Planning, validation, docs and tests all read it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Floats, Labels
from narrows.matrix.blocked import Matrix
from narrows.matrix.kinds import CONSTRAINTS, Kind
from narrows.model.graph import GraphSpec
from narrows.model.problem import P, Problem
from narrows.model.result import Result
from narrows.model.settings import Settings


class Objective(NamedTuple):
    """The quantity by which a method's restarts are ranked.

    `special_name(params)` returns another name if the objective takes another form under those
    parameters.
    """

    name: str
    unit: str
    maximise: bool
    special_name: Callable[[Any], str | None] = lambda params: None

    def describe(self, params: Settings) -> str:
        """Return the objective's name and unit in words."""
        name = self.special_name(params) or self.name
        return f"{name}, in {self.unit}" if self.unit else name

    def rank(self, value: float) -> float:
        """Return a sort key under which the best value comes first."""
        return -value if self.maximise else value


class MemoryUse(NamedTuple):
    """The bytes that a fit holds at its peak, besides the matrix's blocks.

    Each field is a number of bytes per unit: `row_cluster` is multiplied by rows x k, and so on.
    """

    row: int
    row_cluster: int
    column_cluster: int
    column: int = 0
    group_column_cluster: int = 0
    nonzero: int = 0  # if the matrix is held whole
    table_cell: int = 0  # per cell of a sparse table, which has at most one for each nonzero
    cell: int = 0  # per element of a dense rows x columns array
    pair: int = 0  # per element of a dense rows x rows array


class Metric(NamedTuple):
    """How a column of the table of k is shown, and what else it is used for.

    A metric with either `role` ranks the numbers of column clusters. One that is evidence, in bits,
    also recommends a k.
    """

    title: str
    decimals: int
    role: Literal["evidence", "validation score"] | None = None


@dataclass(frozen=True)
class PathFit(Generic[P]):
    """A fit that yields a result at each of several ascending values of k in a single run."""

    at_each: Callable[[Problem[P], Sequence[int]], Iterator[tuple[int, Result]]]

    def __call__(self, problem: Problem[P]) -> Result:
        return next(self.at_each(problem, [problem.k]))[1]


@dataclass(frozen=True)
class Inputs(Generic[P]):
    """The inputs that a method takes. Further inputs are named as in `narrows.matrix.kinds`.

    Attributes
    ----------
    kinds
        The kinds of main matrix that the method accepts.
    required
        The method needs one of these inputs, and receives the first that exists.
    optional, unused
        It receives each optional input that exists, unless `unused(params)` lists it.
    graph
        Returns the neighbour graph that it needs, if any. It may refuse settings that cannot apply.
    needs_graph
        Says whether it reads that graph after all, once the matrix is known.
    check
        Raises an InputError for unsuitable input, before any run starts.
    warnings
        Yields warnings about a dense table, once for all methods of a sweep that share it.
    """

    kinds: tuple[Kind, ...]
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    unused: Callable[[P], tuple[str, ...]] = lambda params: ()
    graph: Callable[[P, Kind], GraphSpec | None] = lambda params, kind: None
    needs_graph: Callable[[P, Matrix], bool] = lambda params, matrix: True
    check: Callable[[Problem[P]], None] = lambda problem: None
    warnings: Callable[[Mapping[str, P], Matrix, Sequence[str]], Iterable[str]] | None = None


@dataclass(frozen=True)
class Costs(Generic[P]):
    """The time and memory that a fit takes, for scheduling and for the dry run.

    `effort` is the time of one fit, or of a path per value of k, in units of one greedy sib
    restart. `pair_effort(params, rows)` is the further time to compare every pair of rows, in units
    of one pass over the data for one cluster.
    """

    effort: float
    memory: MemoryUse | Callable[[P], MemoryUse]
    pair_effort: Callable[[P, int], float] = lambda params, rows: 0
    # Says whether the workers can share one fit of some matrices at a k.
    shares: Callable[[Mapping[str, Matrix], int], bool] = lambda matrices, k: False
    splits: bool = False  # whether they can share one of any size, with the same result
    widest: int | None = None  # If a fit goes in levels, each fits at most this many clusters.


@dataclass(frozen=True)
class Outputs(Generic[P]):
    """What a result holds besides its labels, and what to tell the user if it is degenerate.

    `extra_metrics` computes the metrics that are too slow for every restart, from the labels that
    are kept. `held_out` replaces the usual held-out score: given a refit, the whole matrices and a
    mask of the fitted rows, it returns the bits gained on each row that was not fitted.

    `of_labels` returns the whole result for given labels, such as a consensus. A method with `cut`
    returns a `Dendrogram` among its arrays, and `cut` gives the result at any smaller k. It is
    fitted only at the largest k, and finds k itself if it is given 0.
    """

    if_dominant: tuple[str, ...]  # what to try if one cluster takes most of the rows
    if_too_few: str = "k too large"  # the likely cause of fewer clusters than were asked for
    metrics: Mapping[str, Metric] = field(default_factory=dict)  # the columns of the table of k
    extra_metrics: Callable[[Problem[P], Labels], dict[str, Any]] = lambda problem, labels: {}
    held_out: Callable[[Result, Mapping[str, Matrix], NDArray[np.bool_]], Floats] | None = None
    tables: tuple[str, ...] = ()  # the result's tables that can be exported
    cluster_columns: tuple[str, ...] = ()  # the result's arrays that have a value for each cluster
    margin: str | None = None  # the partition or annotation to cross-tabulate the clusters with
    several_partitions: bool = False  # whether it partitions the rows in more than one way
    finds_k: Callable[[P], bool] = lambda params: False  # If so, it is run once, with k = 0.
    of_labels: Callable[[Problem[P], Labels], Result] | None = None
    cut: Callable[[Result, int], Result] | None = None


@dataclass(frozen=True)
class Refine(Generic[P]):
    """How a method improves given labels. With these, its restarts can be recombined."""

    polish: Callable[[Problem[P], Labels], Result]  # Moves rows until no single move gains.
    merge_to_k: Callable[[Problem[P], Labels], Result]  # Starts from more than k clusters.


@dataclass(frozen=True, kw_only=True)
class Method(Generic[P]):
    """All that planning, validation, the docs and the contract tests know of a method.

    `assign` labels new rows. It returns shape (rows,), or (rows, partitions) if the method makes
    several partitions.
    """

    name: str
    summary: str
    version: int  # Raise it when the same problem would give other labels.
    params: type[P]
    objective: Objective
    fit: Callable[[Problem[P]], Result]
    inputs: Inputs[P]
    cost: Costs[P]
    outputs: Outputs[P]
    portable: bool = False  # whether the labels are the same on every type of CPU
    seeded: bool = True  # A method that uses no seed gets only one restart.
    refine: Refine[P] | None = None
    assign: Callable[[Problem[P], Result, Matrix], Labels] | None = None

    @property
    def fits_a_path(self) -> bool:
        return isinstance(self.fit, PathFit)

    def recombines(self, inputs: Collection[str]) -> bool:
        """Say whether restarts are recombined. They are not if that could break constraints."""
        return self.refine is not None and not any(name in inputs for name in CONSTRAINTS)

    def fit_each(self, problem: Problem[P], ks: Sequence[int]) -> Iterator[tuple[int, Result]]:
        """Yield the result at each of some ascending values of k."""
        if isinstance(self.fit, PathFit):
            return self.fit.at_each(problem, ks)
        return ((k, self.fit(replace(problem, k=k))) for k in ks)
