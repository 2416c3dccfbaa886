"""Sequential IB among many clusters, in which each row is scored against only a few candidates.

The candidates come from an inverted index, which lists for each feature the `POSTINGS` clusters in
which it has the largest share. With v those shares and u the next largest, a row of weights x votes

    x_y [ln(v_cy + theta x_y / t) - ln(u_y + theta x_y / t)]

for each listed cluster c, where t is a cluster's mean mass. That is the score of `sib_scores.py`,
less what any cluster that is not listed could get. So no step costs time in proportion to k.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Block, Float32Array, Floats, Ints, Labels
from narrows.kernels.draws import uniform
from narrows.kernels.elementary import exp
from narrows.kernels.jit import inline, kernel
from narrows.kernels.joint import weight
from narrows.kernels.rough_costs import NATS, margin_cost, rough_term
from narrows.kernels.sib_pass import MIN_GAIN
from narrows.kernels.sib_scores import THETA
from narrows.kernels.simd import (
    LANES,
    any_reaches,
    bit_pattern,
    larger,
    load,
    prefetch,
    store,
    total,
    zeros,
)
from narrows.kernels.softmax import NEVER

POSTINGS = 16
SLOTS = LANES  # A row's own cluster has the first slot, and its candidates the others.
_LOOKAHEAD = 4  # how many rows ahead their entries are prefetched


class Index(NamedTuple):
    """For each feature, the clusters in which it has the largest shares, from the largest down.

    A slot that no cluster fills has the share 0 and the cluster k. The last slot gives the floor u.
    """

    clusters: NDArray[np.uint32]  # (features, POSTINGS)
    shares: Float32Array  # (features, POSTINGS)


@inline
def _post(index: Index, y: int, c: int, share: float) -> None:
    """Enter a cluster's share of a feature. Of equal shares, the one that came first stays."""
    slot = POSTINGS - 1
    if share > index.shares[y, slot]:
        while slot > 0 and share > index.shares[y, slot - 1]:
            index.shares[y, slot] = index.shares[y, slot - 1]
            index.clusters[y, slot] = index.clusters[y, slot - 1]
            slot -= 1
        index.shares[y, slot], index.clusters[y, slot] = share, c


@kernel
def fill_index(table: Block, mass: Floats, index: Index) -> None:
    """Enter a sparse table's cells in an empty index."""
    for c in range(len(mass)):
        for j in range(np.uint64(table.indptr[c]), np.uint64(table.indptr[c + 1])):
            _post(index, table.indices[j], c, np.float32(table.data[j] / mass[c]))  # type: ignore[arg-type]


@kernel
def merge_index(later: Index, index: Index) -> None:
    """Enter in an index the postings of another, whose clusters follow its own."""
    for y in range(len(later.shares)):
        for slot in range(POSTINGS):
            if later.shares[y, slot] <= index.shares[y, POSTINGS - 1]:
                break
            _post(index, y, later.clusters[y, slot], later.shares[y, slot])


@inline
def _offer(c: int, vote: float, chosen: Labels, best: Float32Array) -> None:
    """Insert a cluster among a row's candidates, which are sorted by their votes."""
    slot = SLOTS - 1
    while slot > 1 and vote > best[slot - 1]:
        best[slot], chosen[slot] = best[slot - 1], chosen[slot - 1]
        slot -= 1
    best[slot], chosen[slot] = vote, c


@inline
def _offer_all(
    votes: Float32Array, chosen: Labels, best: Float32Array, spare: Float32Array
) -> None:
    """Offer every cluster that has a chance, and clear the votes.

    Each lane's maximum is the vote of another cluster, so the least of them bounds the best LANES.
    """
    tops = nothing = zeros(votes, LANES)
    for first in range(0, len(votes), LANES):
        tops = larger(tops, load(votes, first, LANES))
    store(spare, 0, tops)
    bound = spare[0]
    for lane in range(LANES):
        bound = min(bound, spare[lane])
    for first in range(0, len(votes), LANES):
        if any_reaches(load(votes, first, LANES), max(bound, best[SLOTS - 1])):
            for c in range(first, first + LANES):
                if votes[c] >= bound and votes[c] > best[SLOTS - 1]:
                    _offer(c, votes[c], chosen, best)
        store(votes, first, nothing)


@kernel
def find_candidates(
    block: Block, scale: Floats, index: Index, votes: Float32Array, spare: Float32Array,
    candidates: Labels,
) -> None:  # fmt: skip
    """Fill all but the first slot of `candidates`, (rows, SLOTS), with clusters or else -1.

    `scale` turns counts into shares of a cluster's mean mass. `votes`, of length k + 1 padded to
    `LANES`, is all 0 before and after the call. `spare` has length POSTINGS + SLOTS.
    """
    best, last = spare[POSTINGS:], np.uint64(len(block.indices) - 1)
    for i in range(len(candidates)):
        entries = range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1]))
        for j in entries:
            ahead = block.indices[min(j + np.uint64(2 * _LOOKAHEAD), last)] * POSTINGS
            prefetch(index.shares, ahead)
            prefetch(index.clusters, ahead)
            y, x = block.indices[j], np.float32(block.data[j] * scale[i])
            shares = load(index.shares, y * POSTINGS, POSTINGS)
            store(spare, 0, bit_pattern(shares + np.float32(THETA) * x))
            store(spare, 0, (load(spare, 0, POSTINGS) - spare[POSTINGS - 1]) * x)
            for slot in range(POSTINGS - 1):
                votes[index.clusters[y, slot]] += spare[slot]
        chosen = candidates[i]
        for slot in range(1, SLOTS):
            chosen[slot], best[slot] = -1, 0.0
        if chosen[0] >= 0:
            votes[chosen[0]] = 0.0
        if len(votes) < 4 * POSTINGS * (block.indptr[i + 1] - block.indptr[i]):
            _offer_all(votes, chosen, best, spare)
            continue
        for j in entries:  # Visiting the same lists again is quicker than looking at every cluster.
            for slot in range(POSTINGS - 1):
                listed = index.clusters[block.indices[j], slot]
                if votes[listed] > best[SLOTS - 1]:
                    _offer(np.int64(listed), votes[listed], chosen, best)  # type: ignore[arg-type]
                votes[listed] = 0.0


class Scoring(NamedTuple):
    """The clusters against which rows are scored, and the working arrays."""

    table: Block
    mass: Floats  # (k,)
    inv_beta: float
    dense: Float32Array  # (features,); all 0 between calls
    theirs: Float32Array  # (features + LANES,): a cluster's weights at a row's features
    masses: Floats  # (SLOTS,): those of a row's candidates


@kernel
def single_weights(block: Block, scale: Floats, out: Float32Array) -> None:
    """Set `out` to each entry's weight, in single precision."""
    for i in range(len(scale)):
        factor = scale[i]
        for j in range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1])):
            out[j] = weight(block.data[j], factor)


@kernel
def shared_terms(
    block: Block, weights: Float32Array, is_member: NDArray[np.bool_], slots: tuple[Ints, Ints],
    s: Scoring, out: Floats,
) -> None:  # fmt: skip
    """Set `out`, (rows * SLOTS,), to each row's sum of `rough_term` with each candidate.

    A member is first taken out of the cluster in its first slot. `slots` are `grouped` by cluster,
    so that each cluster is unpacked once and stays in the CPU's cache while its rows go by.
    `weights` has LANES to spare.
    """
    starts, order = slots
    table, dense, theirs = s.table, s.dense, s.theirs
    nothing = zeros(dense, LANES)
    for c in range(len(s.mass)):
        if starts[c] == starts[c + 1]:
            continue
        cells = range(np.uint64(table.indptr[c]), np.uint64(table.indptr[c + 1]))
        for j in cells:
            dense[table.indices[j]] = table.data[j]
        for place in range(starts[c], starts[c + 1]):
            ahead = block.indptr[order[min(place + _LOOKAHEAD, len(order) - 1)] // SLOTS]
            for line in range(0, 64, 16):
                prefetch(block.indices, ahead + line)
                prefetch(weights, ahead + line)
            i, slot = divmod(order[place], SLOTS)
            inside = 1.0 if slot == 0 and is_member[i] else 0.0
            start = np.uint64(block.indptr[i])
            length = np.uint64(block.indptr[i + 1]) - start
            for j in range(length):
                theirs[j] = dense[block.indices[start + j]]
            store(theirs, length, nothing)
            sums = nothing
            for j in range(0, np.int64(length), LANES):
                x = load(weights, np.int64(start) + j, LANES)
                rest = larger(load(theirs, j, LANES) - x * inside, 0.0)
                sums = sums + rough_term(rest, x)
            out[order[place]] = total(sums) * NATS
        for j in cells:
            dense[table.indices[j]] = 0.0


@kernel
def subtract_from_margins(
    candidates: Labels, mass: Floats, is_member: NDArray[np.bool_], s: Scoring, costs: Floats
) -> None:
    """Turn `shared_terms` into the costs of merging. An empty slot's stays at infinity."""
    for i in range(len(candidates)):
        if candidates[i, 0] < 0:
            costs[i * SLOTS : (i + 1) * SLOTS] = np.inf
            continue
        for slot in range(SLOTS):
            s.masses[slot] = s.mass[max(0, candidates[i, slot])]
        s.masses[0] = max(0.0, s.masses[0] - mass[i] * is_member[i])
        margin = margin_cost(load(s.masses, 0, SLOTS), mass[i])
        store(costs, i * SLOTS, margin * (1 - s.inv_beta) - load(costs, i * SLOTS, SLOTS))


@kernel
def clusters_to_score(candidates: Labels, above: Labels, clusters: Labels, first: Ints) -> None:
    """Set `clusters` to the cluster `above` each candidate, in the first slot that has it.

    The other slots get -1, as do all those of a row whose candidates are in one cluster. `first`,
    (rows * SLOTS,), gets the flat place at which each slot's cluster is scored.
    """
    for i in range(len(candidates)):
        has_choice = False
        for slot in range(SLOTS):
            cluster, earlier = above[candidates[i, slot]], 0
            while earlier < slot and clusters[i, earlier] != cluster:
                earlier += 1
            clusters[i, slot] = cluster if earlier == slot else -1
            first[i * SLOTS + slot] = i * SLOTS + earlier
            has_choice |= slot > 0 and clusters[i, slot] >= 0
        if not has_choice:
            clusters[i, 0] = -1


@kernel
def fill_gaps(candidates: Labels, costs: Floats, mass: Floats, gaps: Floats) -> None:
    """Set `gaps`, (rows, SLOTS), to how far each slot is below the row's best, per unit of mass."""
    for i in range(len(candidates)):
        least = np.inf
        for slot in range(SLOTS):
            if candidates[i, slot] >= 0:
                least = min(least, costs[i * SLOTS + slot])
        for slot in range(SLOTS):
            gap = least - costs[i * SLOTS + slot]
            is_open = candidates[i, slot] >= 0
            gaps[i, slot] = (gap / mass[i] if gap < -MIN_GAIN else 0.0) if is_open else NEVER


class Choice(NamedTuple):
    """How rows choose among their slots."""

    beta: float  # the inverse temperature, or 0 to take the best
    hopeless: float  # A candidate that is further than this below the best is dropped.
    seed: int
    first: int  # the number of the first row, which selects its random draw


@kernel
def choose(
    candidates: Labels, gaps: Floats, is_member: NDArray[np.bool_], spare_rows: Ints, how: Choice,
    odds: Floats,
) -> None:  # fmt: skip
    """Swap the cluster that each row chooses into its first slot.

    `spare_rows` counts the members that each cluster may still lose, and is kept up to date.
    """
    for i in range(len(candidates)):
        own, target = candidates[i, 0], 0
        if own < 0:
            continue
        if how.beta:
            store(odds, 0, exp(load(gaps, i * SLOTS, SLOTS) * how.beta))
            chance = uniform(how.seed, how.first + i) * total(load(odds, 0, SLOTS))
            while target < SLOTS - 1 and chance >= odds[target]:
                chance -= odds[target]
                target += 1
        else:
            while gaps[i, target] < 0:
                target += 1
        if target and candidates[i, target] >= 0 and (spare_rows[own] > 0 or not is_member[i]):
            spare_rows[own] -= is_member[i]
            spare_rows[candidates[i, target]] += is_member[i]
            candidates[i, 0], candidates[i, target] = candidates[i, target], own
            gaps[i, target] = gaps[i, 0]
        for slot in range(1, SLOTS):
            if gaps[i, slot] < -how.hopeless:
                candidates[i, slot] = -1
