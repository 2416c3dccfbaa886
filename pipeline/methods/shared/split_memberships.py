"""Memberships that are spread over a worker pool, in parts that are runs of blocks.

A pass sends a (features, width) table to each part and gets one back. A worker keeps its rows'
memberships under a token. They depend only on the parameters of the last E-step, so when a worker
is lost or joins, they are recomputed bit for bit.
"""

import secrets
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from narrows.kernels.arrays import Float32Array
from narrows.kernels.soft_step import Probe
from narrows.matrix.blocked import Matrix
from narrows.methods.shared import memberships
from narrows.methods.shared.memberships import Arrays, EStepParams, LocalMembers, RowWeights
from narrows.model.problem import Step, WorkerPool

PARTS = 4  # Each worker gets at least this many parts, so that the work divides evenly.
# Memberships are rebuilt from the rows' weights and either their values or their last E-step.
_Origin = tuple[RowWeights, Float32Array | EStepParams]
_Pieces = list[tuple[range, Any]]  # the results of some consecutive runs of blocks
# A worker keeps here the memberships that it holds for each matrix, by their token and blocks.
_HELD: WeakKeyDictionary[Matrix, dict[tuple[str, range], _Origin]] = WeakKeyDictionary()


class _Visit(NamedTuple):
    """A request to run one method on the memberships of a part."""

    action: Callable[..., Any]  # a method of `LocalMembers`
    arguments: tuple[Any, ...]
    width: int
    before: str  # the token of the memberships before the action
    after: str  # their token after it
    live_tokens: frozenset[str]  # Memberships under any other token can be dropped.

    @property
    def is_summed(self) -> bool:
        return self.action is not LocalMembers.array


def _visit(matrix: Matrix, blocks: range, visit: _Visit, origin: _Origin | None = None) -> Any:
    """Run a request on a worker. Return None if the worker lacks the part and needs `origin`."""
    held = _HELD.setdefault(matrix, {})
    for key in [key for key in list(held) if key[0] not in visit.live_tokens]:
        held.pop(key, None)
    origin = origin or held.get((visit.before, blocks))
    if origin is None:
        return None
    members = _rebuild(matrix, blocks, origin)
    members.widen(visit.width)
    result = visit.action(members, *visit.arguments)
    held[visit.after, blocks] = members.weights, members.values
    return result


def _collected(terms: list[_Pieces | None], is_summed: bool) -> _Pieces | None:
    """Join some results, and add those that `tree_sum` would add next. None means a lost part."""
    pieces: _Pieces = []
    for term in terms:
        if term is None:
            return None
        for blocks, result in term:
            while is_summed and pieces and _are_siblings(pieces[-1][0], blocks):
                earlier, sums = pieces.pop()
                blocks = range(earlier.start, blocks.stop)
                result = tuple(map(np.add, sums, result))
            pieces.append((blocks, result))
    return pieces


def _are_siblings(first: range, second: range) -> bool:
    return len(first) == len(second) and first.start % (2 * len(first)) == 0


def visit_parts(
    matrix: Matrix, visit: _Visit, origins: dict[range, _Origin | None]
) -> _Pieces | None:
    pieces: _Pieces | None = []
    for blocks, origin in origins.items():
        result = _visit(matrix, blocks, visit, origin)
        if result is None:
            return None
        pieces = _collected([pieces, [(blocks, result)]], visit.is_summed)
    return pieces


def _rebuild(matrix: Matrix, blocks: range, origin: _Origin) -> LocalMembers:
    weights, source = origin
    if not isinstance(source, EStepParams):
        return LocalMembers(matrix, blocks, weights, source.copy())
    blank = np.zeros((len(weights.mass), len(source.bias)), np.float32)
    members = LocalMembers(matrix, blocks, weights, blank)
    members.step(source)
    return members


class SplitMembers:
    """The same operations as `LocalMembers` has, on rows that the workers of a pool hold."""

    _alive: ClassVar[WeakSet["SplitMembers"]] = WeakSet()

    def __init__(
        self, pool: WorkerPool, matrix: Matrix, weights: RowWeights, values: Float32Array
    ) -> None:
        self._pool, self._matrix, self._weights = pool, matrix, weights
        self._origin: Float32Array | EStepParams = values
        self._width, self._token = values.shape[1], secrets.token_hex(8)
        self._alive.add(self)

    def _parts(self) -> list[range]:
        """Divide the blocks into runs whose length is a power of two, as `tree_sum` requires."""
        blocks = len(self._matrix.bounds) - 1
        length = 2 ** max(0, (blocks // (PARTS * self._pool.size())).bit_length() - 1)
        return [range(start, min(start + length, blocks)) for start in range(0, blocks, length)]

    def _origin_of(self, part: range) -> _Origin:
        rows = slice(self._matrix.bounds[part.start], self._matrix.bounds[part.stop])
        origin = self._origin if isinstance(self._origin, EStepParams) else self._origin[rows]
        return RowWeights(*(array[rows] for array in self._weights)), origin

    def _on_all(self, visit: _Visit, with_origins: bool) -> _Pieces | None:
        """Each worker gets one task. If it had a queue of several, others would steal from it."""
        parts = self._parts()
        shares = np.array_split(np.arange(len(parts)), min(len(parts), self._pool.size()))
        calls = []
        for share in shares:
            own = [parts[number] for number in share]
            calls.append(({part: self._origin_of(part) if with_origins else None for part in own},))
        table_bytes = 8 * self._matrix.shape[1] * self._width
        add = partial(_collected, is_summed=visit.is_summed)
        step: Step[_Pieces | None] = Step(visit_parts, visit, add, table_bytes)
        return self._pool.total(step, calls)

    def _run(self, after: str, action: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Return the results of `action` in the order of the rows, and call the rest `after`."""
        live_tokens = frozenset(members._token for members in self._alive) | {after}
        visit = _Visit(action, arguments, self._width, self._token, after, live_tokens)
        pieces = self._on_all(visit, with_origins=False) or self._on_all(visit, with_origins=True)
        assert pieces
        self._token = after
        return [result for _, result in pieces]

    def step(self, e_step: EStepParams) -> Arrays:
        sums = self._run(secrets.token_hex(8), LocalMembers.step, e_step)
        self._origin = e_step
        return memberships.from_the_last(sums)

    def spread(self, probe: Probe) -> Arrays:
        return memberships.from_the_last(self._run(self._token, LocalMembers.spread, probe))

    def widen(self, width: int) -> None:
        self._width = width

    def copy(self) -> Self:
        duplicate = copy(self)
        self._alive.add(duplicate)
        return duplicate

    def array(self) -> Float32Array:
        return np.concatenate(self._run(self._token, LocalMembers.array))
