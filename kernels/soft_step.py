"""Passes of the soft methods over a block of rows. Tables have the shape (features, width).

A step is two sparse products, counts @ ln Q and then counts.T @ q, fused so that each row is
read once.
"""

from typing import NamedTuple

from narrows.kernels.arrays import Block, Float32Array, Floats
from narrows.kernels.elementary import log, xlogx
from narrows.kernels.jit import inline, kernel
from narrows.kernels.products import add_outer, row_times
from narrows.kernels.simd import LANES, larger, load, smaller, store, total, zeros
from narrows.kernels.softmax import softmax


class SoftRows(NamedTuple):
    """What a step knows of each row of a block."""

    sharpness: Floats  # the exponent per count, before beta
    scale: Floats  # from counts to weights
    mass: Floats  # the row's weight in the clusters' shares; 0 for an empty row
    memberships: Float32Array  # (rows, width), updated in place


class Sums(NamedTuple):
    """What a step adds up. Each row counts by its mass."""

    table: Floats
    shares: Floats  # (width,): q
    totals: Floats  # (3,): q ln q, ln Z, and the absolute change of q


@kernel
def log_profiles(table: Floats, added: float, mass: Floats, out: Floats) -> None:
    """ln Q = ln((table + added) / mass), where `mass` has one entry per column."""
    width = len(mass)
    for c in range(0, width, LANES):
        whole = log(load(mass, c, LANES))
        for y in range(len(table)):
            store(out, y * width + c, log(load(table, y * width + c, LANES) + added) - whole)


@inline
def _remember(q: Floats, memberships: Float32Array) -> float:
    change = 0.0
    for c in range(len(q)):
        before = memberships[c]
        memberships[c] = q[c]
        change += abs(memberships[c] - before)
    return change


@kernel
def soft_step(
    block: Block, rows: SoftRows, log_profile: Floats, bias: Floats, beta: float, sums: Sums,
    q: Floats,
) -> None:  # fmt: skip
    """q(c|x) ~ exp(bias_c + beta sharpness_x sum_y n_xy ln Q_c(y)), and its sums.

    `q` is scratch of length width.
    """
    for i in range(len(rows.mass)):
        mass = rows.mass[i]
        if mass == 0:
            continue
        row_times(block, i, beta * rows.sharpness[i], log_profile, q)
        for c in range(0, len(q), LANES):
            store(q, c, load(q, c, LANES) + load(bias, c, LANES))
        sums.totals[1] += mass * softmax(q)
        add_outer(block, i, rows.scale[i], sums.table, q)
        certainty = zeros(q, LANES)
        for c in range(0, len(q), LANES):
            store(sums.shares, c, load(sums.shares, c, LANES) + load(q, c, LANES) * mass)
            certainty = certainty + xlogx(load(q, c, LANES))
        sums.totals[0] += mass * total(certainty)
        sums.totals[2] += mass * _remember(q, rows.memberships[i])


@kernel
def spread_modes(
    block: Block, rows: SoftRows, modes: Floats, limit: float, table: Floats, energy: Floats,
    e: Floats,
) -> None:  # fmt: skip
    """The step's response to a small change of each cluster's ln Q by its column of `modes`.

    With e_xc = sum_y P_x(y) modes_yc, cut to within +-`limit`, it adds p(x, y) q(c|x) e_xc to
    `table` and p(x) q(c|x) e_xc^2 to `energy`. `e` is scratch of length width.
    """
    for i in range(len(rows.mass)):
        if rows.mass[i] == 0:
            continue
        row_times(block, i, rows.sharpness[i], modes, e)
        for c in range(len(e)):
            side = larger(smaller(e[c], limit), -limit)
            e[c] = rows.memberships[i, c] * side
            energy[c] += rows.mass[i] * e[c] * side
        add_outer(block, i, rows.scale[i], table, e)
