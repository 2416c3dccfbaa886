"""One pass of sequential IB with side information, which maximises I(C;Y+) - gamma I(C;Y-)."""

from typing import NamedTuple

import numpy as np

from narrows.kernels.arrays import Block, Floats, Labels
from narrows.kernels.draws import uniform
from narrows.kernels.elementary import xlogx
from narrows.kernels.jit import inline, kernel
from narrows.kernels.joint import label_at, weight
from narrows.kernels.sib_pass import MIN_GAIN
from narrows.kernels.simd import LANES, load, store
from narrows.kernels.softmax import NEVER, draw, softmax


class Side(NamedTuple):
    """A block of one of the two matrices, and the sums of that matrix's clusters."""

    block: Block
    scale: Floats
    row_mass: Floats
    table: Floats  # (features, width)
    terms: Floats  # t ln t for each cell t of the table
    mass: Floats  # (width,)
    factor: float  # 1 for the wanted matrix, and -gamma for the unwanted one


@inline
def _add_row(side: Side, i: int, c: int, sign: float) -> None:
    block = side.block
    for j in range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1])):
        y = block.indices[j]
        side.table[y, c] += sign * weight(block.data[j], side.scale[i])
        side.terms[y, c] = xlogx(side.table[y, c])
    side.mass[c] += sign * side.row_mass[i]


@inline
def _add_scores(side: Side, i: int, own: int, scores: Floats) -> None:
    """Add to `scores` each cluster's gain from taking row i, once the row is out of `own`.

    The second half of `scores` is scratch space that is all 0 before and after the call.
    """
    block, width = side.block, len(scores) // 2
    inside = scores[width:]
    inside[own] = 1.0
    for c in range(0, width, LANES):
        # For the row's own cluster the gain is f(t) - f(t - x), which flips both signs.
        sign = 1.0 - 2.0 * load(inside, c, LANES)
        current = load(side.mass, c, LANES)
        gain = xlogx(current) - xlogx(current + sign * side.row_mass[i])
        for j in range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1])):
            at, x = block.indices[j] * width + c, weight(block.data[j], side.scale[i])
            gain = gain + (
                xlogx(load(side.table, at, LANES) + sign * x) - load(side.terms, at, LANES)
            )
        store(scores, c, load(scores, c, LANES) + gain * sign * side.factor)
    inside[own] = 0.0


@kernel
def side_pass(
    wanted: Side, unwanted: Side, labels: Labels, sizes: Floats, beta: float, seed: int,
    scratch: Floats, gaps: Floats,
) -> int:  # fmt: skip
    """Reassign each row in turn, and return the number of rows that moved.

    A cluster is drawn with a probability proportional to exp(beta gain / row mass). If beta is 0,
    the best cluster is taken instead. A row that is alone in its cluster stays.

    `scratch` holds 2 * width zeros. For the first rows, `gaps` receives each cluster's gain per
    unit of mass, less that of the best cluster.
    """
    k, moved, scores = len(sizes), 0, scratch[: len(scratch) // 2]
    for i in range(len(labels)):
        own, mass = label_at(labels, i), wanted.row_mass[i]
        if own < 0 or sizes[own] == 1:
            continue
        for c in range(len(scores)):
            scores[c] = 0.0
        _add_scores(wanted, i, own, scratch)
        _add_scores(unwanted, i, own, scratch)
        best = own
        for c in range(k):
            if scores[c] > scores[best] + MIN_GAIN:
                best = c
        top = scores[best]
        for c in range(len(scores)):
            gap = (scores[c] - top) / mass
            scores[c] = gap * beta if c < k else NEVER
            if i < len(gaps):
                gaps[i, c] = gap if c < k else NEVER
        if beta:
            softmax(scores)
            best = draw(scores, k, uniform(seed, i))
        if best != own:
            for c, sign in (own, -1.0), (best, 1.0):
                _add_row(wanted, i, c, sign)
                _add_row(unwanted, i, c, sign)
                sizes[c] += sign
            labels[i] = best
            moved += 1
    return moved
