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
    """The arrays that a step needs for the rows of one block."""

    sharpness: Floats  # the exponent per count, before beta
    scale: Floats  # the factor that turns the row's counts into weights
    mass: Floats  # the row's weight in the clusters' shares; 0 for an empty row
    memberships: Float32Array  # (rows, width), updated in place


class Sums(NamedTuple):
    """The sums that a step accumulates, in which each row is weighted by its mass."""

    table: Floats  # (features, width): the clusters' weights
    shares: Floats  # (width,): the sums of the memberships q
    totals: Floats  # (3,): the sums of q ln q, of ln Z, and of the absolute change of q


@kernel
def log_profiles(table: Floats, added: float, mass: Floats, out: Floats) -> None:
    """Set `out` to ln Q = ln((table + added) / mass), where `mass` has one entry per column."""
    width = len(mass)
    for c in range(0, width, LANES):
        log_mass = log(load(mass, c, LANES))
        for y in range(len(table)):
            store(out, y * width + c, log(load(table, y * width + c, LANES) + added) - log_mass)


@inline
def _store_memberships(q: Floats, memberships: Float32Array) -> float:
    """Copy `q` into a row's memberships, and return the L1 norm of the change."""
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
    """Update each row's memberships, and add them to `sums`.

        q(c|x) ~ exp(bias_c + beta sharpness_x sum_y n_xy ln Q_c(y))

    `q` is scratch space of shape (width,).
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
        negentropy = zeros(q, LANES)
        for c in range(0, len(q), LANES):
            store(sums.shares, c, load(sums.shares, c, LANES) + load(q, c, LANES) * mass)
            negentropy = negentropy + xlogx(load(q, c, LANES))
        sums.totals[0] += mass * total(negentropy)
        sums.totals[2] += mass * _store_memberships(q, rows.memberships[i])


@kernel
def spread_modes(
    block: Block, rows: SoftRows, modes: Floats, limit: float, table: Floats, energy: Floats,
    e: Floats,
) -> None:  # fmt: skip
    """Accumulate a step's linear response to a change of each cluster's ln Q along its mode.

    `modes` has one column for each cluster. With e_xc = sum_y P_x(y) modes_yc, clipped to
    +-`limit`, this adds p(x, y) q(c|x) e_xc to `table` and p(x) q(c|x) e_xc^2 to `energy`. `e` is
    scratch space of shape (width,).
    """
    for i in range(len(rows.mass)):
        if rows.mass[i] == 0:
            continue
        row_times(block, i, rows.sharpness[i], modes, e)
        for c in range(len(e)):
            clipped = larger(smaller(e[c], limit), -limit)
            e[c] = rows.memberships[i, c] * clipped
            energy[c] += rows.mass[i] * e[c] * clipped
        add_outer(block, i, rows.scale[i], table, e)
