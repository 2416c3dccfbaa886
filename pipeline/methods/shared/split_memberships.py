"""Memberships that are spread over a worker pool, in parts that are runs of blocks.

A pass sends a (features, width) table to each part and gets one back. A worker keeps its rows'
memberships under a token. They depend only on the parameters of the last E-step, so when a worker
is lost or joins, they are recomputed bit for bit.
"""

import secrets
from collections.abc import Callable
from copy import copy
from typing import Any, ClassVar, NamedTuple, Self
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from narrows.kernels.arrays import Float32Array
from narrows.kernels.soft_step import Probe
from narrows.matrix.blocked import Matrix
from narrows.methods.shared import memberships
from narrows.methods.shared.memberships import Arrays, EStepParams, LocalMembers, RowWeights
from narrows.model.problem import WorkerPool

PARTS = 4  # Each worker gets at least this many parts, so that the work divides evenly.
# Memberships are rebuilt from the rows' weights and either their values or their last E-step.
_Origin = tuple[RowWeights, Float32Array | EStepParams]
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

    def _run_on_parts(self, after: str, action: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Return the result of `action` on each part, and relabel the memberships as `after`."""
        live_tokens = frozenset(members._token for members in self._alive) | {after}
        visit = _Visit(action, arguments, self._width, self._token, after, live_tokens)
        parts = self._parts()
        results = self._pool.run(_visit, {n: (p, visit) for n, p in enumerate(parts)}, len(parts))
        missing = [n for n, result in enumerate(results) if result is None]
        lost = {n: (parts[n], visit, self._origin_of(parts[n])) for n in missing}
        for n, result in zip(lost, self._pool.run(_visit, lost, len(parts)), strict=True):
            results[n] = result
        self._token = after
        return results

    def step(self, e_step: EStepParams) -> Arrays:
        sums = self._run_on_parts(secrets.token_hex(8), LocalMembers.step, e_step)
        self._origin = e_step
        return memberships.tree_sum(sums)

    def spread(self, probe: Probe) -> Arrays:
        sums = self._run_on_parts(self._token, LocalMembers.spread, probe)
        return memberships.tree_sum(sums)

    def widen(self, width: int) -> None:
        self._width = width

    def copy(self) -> Self:
        duplicate = copy(self)
        self._alive.add(duplicate)
        return duplicate

    def array(self) -> Float32Array:
        return np.concatenate(self._run_on_parts(self._token, LocalMembers.array))
