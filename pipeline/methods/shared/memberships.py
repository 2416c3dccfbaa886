"""The memberships of a soft clustering, and the passes over the rows that update them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np

from narrows.kernels.arrays import Block, Float32Array, Floats, aligned_zeros
from narrows.kernels.soft_step import Probe, SoftRows, Sums, rough_step, soft_step, spread_modes
from narrows.matrix.blocked import Matrix

Arrays = tuple[Floats, ...]


class RowWeights(NamedTuple):
    """The constants of each row. `narrows.kernels.soft_step.SoftRows` describes them."""

    sharpness: Floats
    scale: Floats
    mass: Floats


class EStepParams(NamedTuple):
    """The parameters of an E-step, which alone determine the memberships that it gives."""

    log_profile: Any  # (features, width); in float32, it asks for a rough step
    bias: Floats  # (width,)
    beta: float


def tree_sum(terms: Iterable[Arrays]) -> Arrays:
    """Add tuples of arrays by pairwise summation: neighbours in pairs, then those sums in pairs.

    Any run of 2^j terms that starts at a multiple of 2^j can therefore be summed elsewhere first,
    without changing a bit of the result.
    """
    partial: list[Arrays] = []
    for count, sums in enumerate(terms, 1):
        for _ in range((count & -count).bit_length() - 1):
            sums = tuple(map(np.add, partial.pop(), sums))
        partial.append(sums)
    return from_the_last(partial)


def from_the_last(terms: list[Arrays]) -> Arrays:
    """Add the sums that `tree_sum` is left with, which are of ever fewer terms."""
    return reduce(lambda later, earlier: tuple(map(np.add, later, earlier)), reversed(terms))


@dataclass
class LocalMembers:
    """The memberships of the rows of some consecutive blocks, in this process."""

    matrix: Matrix
    blocks: range
    weights: RowWeights
    values: Float32Array  # (rows, width)

    def _rows(self) -> Iterator[tuple[Block, SoftRows]]:
        starts = self.matrix.bounds - self.matrix.bounds[self.blocks.start]
        for b in self.blocks:
            rows = (array[starts[b] : starts[b + 1]] for array in (*self.weights, self.values))
            yield self.matrix.block(b), SoftRows(*rows)  # type: ignore[arg-type]

    def step(self, e_step: EStepParams) -> Arrays:
        """Update the memberships, and return the three arrays of their `Sums`."""
        features, width = e_step.log_profile.shape

        def of_block(block: Block, rows: SoftRows) -> Arrays:
            dtype = e_step.log_profile.dtype
            sums = Sums(aligned_zeros(features, width, dtype), np.zeros(width), np.zeros(3))
            if dtype == np.float32:
                rough_step(block, rows, *e_step, sums, np.zeros(width), np.zeros(width, dtype))
            else:
                soft_step(block, rows, *e_step, sums, np.zeros(width))
            return sums.table.astype(np.float64, copy=False), *sums[1:]

        return tree_sum(of_block(*pair) for pair in self._rows())

    def spread(self, probe: Probe) -> Arrays:
        """Return the table and the energy that `spread_modes` accumulates over the rows."""

        def of_block(block: Block, rows: SoftRows) -> Arrays:
            table, energy = np.zeros(probe.modes.shape), np.zeros(len(probe.modes))
            spread_modes(block, rows, probe, table, energy)
            return table, energy

        return tree_sum(of_block(*pair) for pair in self._rows())

    def widen(self, width: int) -> None:
        self.values = np.pad(self.values, ((0, 0), (0, width - self.values.shape[1])))

    def copy(self) -> Self:
        return replace(self, values=self.values.copy())

    def array(self) -> Float32Array:
        return self.values
