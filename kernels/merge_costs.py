"""The exact cost of merging two rows or clusters.

With the F of `criterion.py` and g(a, b) = F(a + b) - F(a) - F(b) + F(0), the cost is

    (1 - 1/beta) g(t_a, t_b) - sum_y g(t_ay, t_by)        (nats times weight)

Only the features that both have contribute to the sum.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Block, Floats, Ints
from narrows.kernels.criterion import Criterion, cell_term, margin_term
from narrows.kernels.jit import kernel
from narrows.kernels.simd import LANES, load, store, total, zeros


@kernel
def row_merge_costs(
    block: Block, scale: Floats, table: Floats, mass: Floats, criterion: Criterion, out: Floats
) -> None:
    """Set `out`, of shape (rows, width), to the cost of merging each row with each cluster.

    `table` holds the clusters' weights, (features, width), and `mass` their totals, (width,).
    """
    width, keep = len(mass), 1 - criterion.inv_beta
    no_cell, no_margin = cell_term(0.0, criterion), margin_term(0.0, criterion)
    for i in range(len(scale)):
        entries = range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1]))
        row_mass, row_terms = 0.0, 0.0
        for j in entries:
            row_mass += block.data[j] * scale[i]
            row_terms += cell_term(block.data[j] * scale[i], criterion) - no_cell
        alone = margin_term(row_mass, criterion) - no_margin
        for c in range(0, width, LANES):
            shared = zeros(table, LANES)
            for j in entries:
                old = load(table, block.indices[j] * width + c, LANES)
                joined = cell_term(old + block.data[j] * scale[i], criterion)
                shared = shared + (joined - cell_term(old, criterion))
            old = load(mass, c, LANES)
            margin = margin_term(old + row_mass, criterion) - margin_term(old, criterion) - alone
            store(out, i * width + c, margin * keep - (shared - row_terms))


class Pool(NamedTuple):
    """Sparse clusters that are stored end to end.

    Cluster c is the slice start[c]:stop[c] of `indices`, `weights` and `terms`. A cluster with no
    mass has been merged into another.
    """

    start: Ints
    stop: Ints
    mass: Floats
    indices: NDArray[np.uint32]
    weights: Floats
    terms: Floats  # F(weight) - F(0)


@kernel
def fill_cell_terms(weights: Floats, criterion: Criterion, out: Floats) -> None:
    """Set `out` to F(weight) - F(0) for each weight."""
    no_cell = cell_term(0.0, criterion)
    for j in range(len(weights)):
        out[j] = cell_term(weights[j], criterion) - no_cell


@kernel
def pool_merge_costs(
    pool: Pool, a: int, criterion: Criterion, dense: Floats, joined: Floats, out: Floats
) -> None:
    """Set `out` to the cost of merging cluster `a` with each cluster stored before it in the pool.

    The other clusters get an infinite cost. `dense`, (features, 2), is scratch space that is all 0
    before and after the call. `joined` is scratch space of length features + LANES.
    """
    no_cell, no_margin = cell_term(0.0, criterion), margin_term(0.0, criterion)
    alone = margin_term(pool.mass[a], criterion) - no_margin
    for j in range(pool.start[a], pool.stop[a]):
        dense[pool.indices[j], 0], dense[pool.indices[j], 1] = pool.weights[j], pool.terms[j]
    for b in range(len(out)):
        mass = pool.mass[b]
        if pool.start[b] >= pool.start[a] or mass == 0:
            out[b] = np.inf
            continue
        # Gather the shared features without a branch: the next write replaces an unshared one.
        count, apart = np.uint64(0), 0.0
        for j in range(np.uint64(pool.start[b]), np.uint64(pool.stop[b])):
            y = pool.indices[j]
            is_shared = dense[y, 0] > 0
            joined[count] = dense[y, 0] + pool.weights[j]
            apart += (dense[y, 1] + pool.terms[j]) * is_shared
            count += np.uint64(is_shared)
        together = zeros(joined, LANES)
        store(joined, count, together)
        for j in range(0, np.int64(count), LANES):
            together = together + (cell_term(load(joined, j, LANES), criterion) - no_cell)
        margin = margin_term(mass + pool.mass[a], criterion) - margin_term(mass, criterion) - alone
        out[b] = margin * (1 - criterion.inv_beta) - (total(together) - apart)
    for j in range(pool.start[a], pool.stop[a]):
        dense[pool.indices[j], 0], dense[pool.indices[j], 1] = 0.0, 0.0
