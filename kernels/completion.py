"""How well a few clusters complete held-out rows, from one half of their columns to the other."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Block, Floats, Ints
from narrows.kernels.elementary import log
from narrows.kernels.jit import kernel
from narrows.kernels.simd import LANES, load, store, total, zeros
from narrows.kernels.softmax import softmax

HALVINGS = 2  # Each halving of the columns is used in both directions.


class Mixture(NamedTuple):
    """Clusters as distributions over the columns, relative to the distribution of the corpus."""

    lift: Floats  # (columns, width); 1 in the padding
    norms: Floats  # (HALVINGS, 2, width): the mean lift over each half, weighted as the corpus is
    log_shares: Floats  # (width,); NEVER in the padding
    sides: NDArray[np.uint8]  # (columns, HALVINGS): the half, 0 or 1, that each column is in
    unit: float  # the count that makes one independent observation


@kernel
def completion_gains(block: Block, rows: Ints, model: Mixture, odds: Floats, out: Floats) -> None:
    """Set `out` to the nats by which the mixture predicts each of `rows` better than the corpus.

    The columns in one half give the posterior over the clusters, which predicts those in the other.
    The gain is summed over the directions. `odds` is working space of the shape of `model.norms`.
    """
    width = len(model.log_shares)
    for place in range(len(rows)):
        i = rows[place]
        entries = range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1]))
        odds[:] = 0.0
        for j in entries:
            y, x = block.indices[j], block.data[j] / model.unit
            for c in range(0, width, LANES):
                evidence = log(load(model.lift, y * width + c, LANES)) * x
                for h in range(HALVINGS):
                    at = (2 * h + model.sides[y, h]) * width + c
                    store(odds, at, load(odds, at, LANES) + evidence)
        for h in range(HALVINGS):
            for side in range(2):
                shown = 0.0
                for j in entries:
                    shown += block.data[j] / model.unit * (model.sides[block.indices[j], h] == side)
                posterior = odds[h, side]
                for c in range(width):
                    posterior[c] += model.log_shares[c] - shown * log(model.norms[h, side, c])
                softmax(posterior)
                for c in range(width):
                    posterior[c] /= model.norms[h, 1 - side, c]
        gain = 0.0
        for j in entries:
            y = block.indices[j]
            for h in range(HALVINGS):
                at, sums = (2 * h + 1 - model.sides[y, h]) * width, zeros(odds, LANES)
                for c in range(0, width, LANES):
                    sums = sums + load(odds, at + c, LANES) * load(model.lift, y * width + c, LANES)
                gain += block.data[j] * log(total(sums))
        out[place] = gain
