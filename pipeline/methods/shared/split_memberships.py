"""Memberships that lie with the workers of a crew, each of which takes some of the blocks.

A pass sends a features x width table to each part and gets one back. A worker keeps its rows'
memberships under a token. They follow from the last step's stance, so when a worker is lost or
joins, they are computed again to the same last bit.
"""

import secrets
from collections.abc import Callable
from copy import copy
from typing import Any, ClassVar, NamedTuple, Self
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from narrows.kernels.arrays import Float32Array, Floats
from narrows.matrix.blocked import Matrix
from narrows.methods.shared.memberships import (
    Arrays,
    EStepParams,
    LocalMembers,
    RowWeights,
    tree_sum,
)
from narrows.model.problem import WorkerPool

PARTS = 4  # for each worker, at least, so that whole parts share out evenly
# On a worker: the memberships that it holds for each matrix, by their token and their blocks.
_HELD: WeakKeyDictionary[Matrix, dict[tuple[str, range], tuple[RowWeights, Float32Array]]] = (
    WeakKeyDictionary()
)


class _Visit(NamedTuple):
    action: Callable[..., Any]  # a method of `LocalMembers`
    arguments: tuple[Any, ...]
    width: int
    before: str  # the token of the memberships
    after: str
    wanted: frozenset[str]  # The memberships of any other token may go.


def _visit(
    matrix: Matrix,
    blocks: range,
    visit: _Visit,
    origin: tuple[RowWeights, Float32Array | EStepParams] | None = None,
) -> Any:
    """On a worker. None if it needs the origin."""
    held = _HELD.setdefault(matrix, {})
    for key in [key for key in list(held) if key[0] not in visit.wanted]:
        held.pop(key, None)
    if origin:
        members = _rebuild(matrix, blocks, *origin)
    elif (found := held.get((visit.before, blocks))) is None:
        return None
    else:
        members = _rebuild(matrix, blocks, *found)
    members.widen(visit.width)
    result = visit.action(members, *visit.arguments)
    held[visit.after, blocks] = members.weights, members.values
    return result


def _rebuild(
    matrix: Matrix, blocks: range, weights: RowWeights, origin: Float32Array | EStepParams
) -> LocalMembers:
    if not isinstance(origin, EStepParams):
        return LocalMembers(matrix, blocks, weights, origin.copy())
    blank = np.zeros((len(weights.mass), len(origin.bias)), np.float32)
    members = LocalMembers(matrix, blocks, weights, blank)
    members.step(origin)
    return members


class SplitMembers:
    _alive: ClassVar[WeakSet["SplitMembers"]] = WeakSet()

    def __init__(
        self, pool: WorkerPool, matrix: Matrix, weights: RowWeights, values: Float32Array
    ) -> None:
        self._pool, self._matrix, self._weights = pool, matrix, weights
        self._origin: Float32Array | EStepParams = values
        self._width, self._token = values.shape[1], secrets.token_hex(8)
        self._alive.add(self)

    def _parts(self) -> list[range]:
        """Of a power of two blocks, which is what `tree_sum` allows."""
        blocks = len(self._matrix.bounds) - 1
        length = 2 ** max(0, (blocks // (PARTS * self._pool.size())).bit_length() - 1)
        return [range(start, min(start + length, blocks)) for start in range(0, blocks, length)]

    def _origin_of(self, part: range) -> tuple[RowWeights, Float32Array | EStepParams]:
        rows = slice(self._matrix.bounds[part.start], self._matrix.bounds[part.stop])
        origin = self._origin if isinstance(self._origin, EStepParams) else self._origin[rows]
        return RowWeights(*(array[rows] for array in self._weights)), origin

    def _each(self, after: str, action: Callable[..., Any], *arguments: Any) -> list[Any]:
        wanted = frozenset(members._token for members in self._alive) | {after}
        visit = _Visit(action, arguments, self._width, self._token, after, wanted)
        parts = self._parts()
        results = self._pool.run(_visit, {n: (p, visit) for n, p in enumerate(parts)}, len(parts))
        lost = {
            n: (p, visit, self._origin_of(p)) for n, p in enumerate(parts) if results[n] is None
        }
        for n, result in zip(lost, self._pool.run(_visit, lost, len(parts)), strict=True):
            results[n] = result
        self._token = after
        return results

    def step(self, e_step: EStepParams) -> Arrays:
        sums = tree_sum(self._each(secrets.token_hex(8), LocalMembers.step, e_step))
        self._origin = e_step
        return sums

    def spread(self, modes: Floats, limit: float) -> Arrays:
        return tree_sum(self._each(self._token, LocalMembers.spread, modes, limit))

    def widen(self, width: int) -> None:
        self._width = width

    def copy(self) -> Self:
        twin = copy(self)
        self._alive.add(twin)
        return twin

    def array(self) -> Float32Array:
        return np.concatenate(self._each(self._token, LocalMembers.array))
