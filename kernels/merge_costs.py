"""The exact cost of merging a row into each cluster, for labelling rows that were not fitted."""

import numpy as np

from narrows.kernels.arrays import Block, Floats
from narrows.kernels.elementary import xlogx
from narrows.kernels.jit import kernel
from narrows.kernels.simd import LANES, load, store, zeros


@kernel
def row_merge_costs(
    block: Block, scale: Floats, table: Floats, mass: Floats, keep: float, out: Floats
) -> None:
    """out[x, c] = keep g(p(x), p(c)) - sum_y g(p(x, y), p(c, y)), in nats.

    g(a, b) = f(a + b) - f(a) - f(b) with f(t) = t ln t, and `keep` is 1 - 1/beta. `table` is
    (features, width), `mass` (width,) and `out` (rows, width), where width is whole vectors.
    """
    width = len(mass)
    for i in range(len(scale)):
        entries = range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1]))
        row_mass, row_xlogx = 0.0, 0.0
        for j in entries:
            row_mass += block.data[j] * scale[i]
            row_xlogx += xlogx(block.data[j] * scale[i])
        for c in range(0, width, LANES):
            shared = zeros(table, LANES)
            for j in entries:
                held = load(table, block.indices[j] * width + c, LANES)
                shared = shared + (xlogx(held + block.data[j] * scale[i]) - xlogx(held))
            held = load(mass, c, LANES)
            whole = xlogx(held + row_mass) - xlogx(held) - xlogx(row_mass)
            store(out, i * width + c, whole * keep - (shared - row_xlogx))
