"""The parts of a large matrix, and what each must know of the whole to weigh its own rows."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import Joint, Prior, prior_for, scaled_joint
from narrows.matrix.kinds import MAIN
from narrows.matrix.statistics import Census
from narrows.matrix.subset import of_block
from narrows.methods.shared import pools
from narrows.model.problem import Step, WorkerPool

# A small cluster is cheap to join. If all the parts move at once they flood it, and then flee it.
ROWS_PER_CLUSTER = 400
SAMPLE_PER_CELL = 8  # the nonzeros of a sample, for each cell of the table of clusters
MOST_PARTS = 128  # Each is a task in every pass, and sends a whole table.
NONZEROS_PER_CELL = 0.5  # A part is large enough to be worth the table that it gets and sends.


def parts_of(matrix: Matrix, k: int) -> list[range]:
    """Divide the blocks into runs, for a fit of k clusters. This does not depend on the workers."""
    blocks = len(matrix.bounds) - 1
    worthwhile = matrix.nonzeros / (NONZEROS_PER_CELL * k * matrix.shape[1])
    length = math.ceil(blocks / min(MOST_PARTS, max(1.0, worthwhile)))
    return [range(start, min(start + length, blocks)) for start in range(0, blocks, length)]


def rows_in(matrix: Matrix, part: range) -> slice:
    return slice(int(matrix.bounds[part.start]), int(matrix.bounds[part.stop]))


def weighted(matrix: Matrix, prior: Prior) -> Joint:
    """Return some rows as a piece of a larger joint distribution, whose prior is given."""
    return scaled_joint(matrix, prior, prior.scale(matrix))


def joints_in(matrix: Matrix, part: range, prior: Prior) -> Iterator[tuple[slice, Joint]]:
    """Yield each block of a part, preceded by the slice of the part's rows that it covers."""
    first = matrix.span(part.start).start
    for number in part:
        span = matrix.span(number)
        joint = weighted(of_block(matrix, number), prior)
        yield slice(span.start - first, span.stop - first), joint


def goes_by_parts(matrices: Mapping[str, Matrix], k: int) -> bool:
    """Say whether a fit of k clusters is made of passes in which all the parts move at once."""
    return pools.is_large(matrices) and k <= most_clusters(matrices[MAIN])


def most_clusters(matrix: Matrix) -> int:
    return matrix.shape[0] // ROWS_PER_CLUSTER


class Sharing(NamedTuple):
    """A matrix that is divided among the workers of a pool."""

    matrix: Matrix
    pool: WorkerPool
    parts: list[range]
    filled_rows: list[int]  # of each part
    census: Census
    prior: Prior

    @property
    def rows(self) -> int:
        return int(self.matrix.bounds[self.parts[-1].stop])

    @property
    def is_large(self) -> bool:
        """Whether its parts, which may be only the first of the matrix, are worth sharing."""
        return int(self.matrix.pointers[self.rows]) > pools.SHARED_NONZEROS


def leading_parts(sharing: Sharing, k: int) -> Sharing | None:
    """Return the first few parts, if at most half of all are enough to find k clusters."""
    matrix = sharing.matrix
    share_of_nonzeros = SAMPLE_PER_CELL * k * matrix.shape[1] / matrix.nonzeros
    wanted = max(ROWS_PER_CLUSTER * k, share_of_nonzeros * sharing.census.rows)
    count = 1 + int(np.searchsorted(np.cumsum(sharing.filled_rows), wanted))
    if 2 * count > len(sharing.parts):
        return None
    return sharing._replace(parts=sharing.parts[:count], filled_rows=sharing.filled_rows[:count])


def count_part(matrix: Matrix, common: None, part: range) -> list[Census]:
    if not matrix.cache.could_hold(matrix.nonzeros):
        matrix.expect_passes()
    return [Census.total([Census.of(matrix.block(number)) for number in part])]


def share(matrix: Matrix, pool: WorkerPool, k: int, uniform_prior: bool) -> Sharing:
    """Divide a matrix for a fit of about k clusters, and count the rows of each part."""
    parts = parts_of(matrix, k)
    by_part = pool.total(Step(count_part, None, pools.joined), [(part,) for part in parts])
    census = Census.total(by_part)
    prior = prior_for(census.rows if uniform_prior else census.counts, uniform_prior)
    return Sharing(matrix, pool, parts, [part.rows for part in by_part], census, prior)
