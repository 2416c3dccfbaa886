"""Passes of the soft methods over a block of rows. Tables have the shape (features, width).

A step is two sparse products, counts @ ln Q and then counts.T @ q, fused so that each row is
read once.
"""

from typing import NamedTuple

import numpy as np

from narrows.kernels.arrays import Block, Float32Array, Floats, Ints
from narrows.kernels.elementary import exp, log
from narrows.kernels.jit import inline, kernel
from narrows.kernels.products import add_outer, row_times
from narrows.kernels.simd import LANES, larger, load, smaller, store, total, zeros
from narrows.kernels.softmax import FLOOR, highest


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


class Probe(NamedTuple):
    """A change to the profiles of some clusters, whose effect `spread_modes` measures."""

    clusters: Ints
    modes: Floats  # (clusters, features)
    limit: float  # the most that a row's projection on a mode counts for
    floor: float  # A row with no greater membership is left out of a cluster.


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


@inline
def _update_row(i: int, rows: SoftRows, bias: Floats, sums: Sums, q: Floats) -> None:
    """Turn row i's scores in `q` into its memberships, and add them to all but the table."""
    mass, odds, weighted = rows.mass[i], zeros(q, LANES), zeros(q, LANES)
    for c in range(0, len(q), LANES):
        store(q, c, load(q, c, LANES) + load(bias, c, LANES))
    top = highest(q)
    for c in range(0, len(q), LANES):  # This is `softmax`, and gives the entropy with no more logs.
        score = larger(load(q, c, LANES) - top, FLOOR)
        store(q, c, exp(score))
        odds, weighted = odds + load(q, c, LANES), weighted + load(q, c, LANES) * score
    share, log_odds = 1 / total(odds), log(total(odds))
    for c in range(0, len(q), LANES):
        store(q, c, load(q, c, LANES) * share)
        store(sums.shares, c, load(sums.shares, c, LANES) + load(q, c, LANES) * mass)
    sums.totals[0] += mass * (total(weighted) * share - log_odds)
    sums.totals[1] += mass * (top + log_odds)
    sums.totals[2] += mass * _store_memberships(q, rows.memberships[i])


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
        if rows.mass[i] > 0:
            row_times(block, i, beta * rows.sharpness[i], log_profile, q)
            _update_row(i, rows, bias, sums, q)
            add_outer(block, i, rows.scale[i], sums.table, q)


@kernel
def rough_step(
    block: Block, rows: SoftRows, log_profile: Float32Array, bias: Floats, beta: float, sums: Sums,
    q: Floats, short: Float32Array,
) -> None:  # fmt: skip
    """Do as `soft_step` does, with both tables in float32, which halves what a pass must fetch.

    `short` is more scratch space. A tiny membership adds nothing, since subnormals would be slow.
    """
    for i in range(len(rows.mass)):
        if rows.mass[i] > 0:
            row_times(block, i, rows.sharpness[i], log_profile, short)
            for c in range(len(q)):
                q[c] = beta * short[c]
            _update_row(i, rows, bias, sums, q)
            for c in range(len(q)):
                short[c] = q[c] if q[c] > 1e-9 else 0.0
            add_outer(block, i, rows.scale[i], sums.table, short)


@inline
def _row_times_vector(block: Block, i: int, vector: Floats) -> float:
    """Return row i @ vector. Four sums, in a fixed order, keep the loads from waiting on adds."""
    j, stop, columns, counts = block.indptr[i], block.indptr[i + 1], block.indices, block.data
    a = b = c = d = 0.0
    for at in range(np.uint64(j), np.uint64(stop - (stop - j) % 4), np.uint64(4)):
        a += vector[columns[at]] * counts[at]
        b += vector[columns[at + np.uint64(1)]] * counts[at + np.uint64(1)]
        c += vector[columns[at + np.uint64(2)]] * counts[at + np.uint64(2)]
        d += vector[columns[at + np.uint64(3)]] * counts[at + np.uint64(3)]
    for rest in range(stop - (stop - j) % 4, stop):
        a += vector[columns[rest]] * counts[rest]
    return (a + b) + (c + d)


@kernel
def spread_modes(block: Block, rows: SoftRows, probe: Probe, table: Floats, energy: Floats) -> None:
    """Accumulate a step's linear response to a change of some clusters' ln Q along their modes.

    With e_xc = sum_y P_x(y) modes_cy, clipped to the limit, this adds p(x, y) q(c|x) e_xc to
    `table`, which has the shape of the modes, and p(x) q(c|x) e_xc^2 to `energy`.
    """
    for n in range(len(probe.clusters)):
        mode, response = probe.modes[n], table[n]
        for i in range(len(rows.mass)):
            q = rows.memberships[i, probe.clusters[n]]
            if q <= probe.floor or rows.mass[i] == 0:
                continue
            e = rows.sharpness[i] * _row_times_vector(block, i, mode)
            e = larger(smaller(e, probe.limit), -probe.limit)
            energy[n] += rows.mass[i] * q * e * e
            weight = rows.scale[i] * q * e
            for j in range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1])):
                response[block.indices[j]] += weight * block.data[j]
