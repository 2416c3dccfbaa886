"""Passes of pairwise clustering over a block of rows.

A block holds either the rows' edges or, for an inner-product similarity, their vectors. With
vectors, a row's similarity to a cluster is its product with the sum of the cluster's vectors, so
all n x n pairs count and none is stored.
"""

from typing import NamedTuple

import numpy as np

from narrows.kernels.arrays import Block, Floats, Labels
from narrows.kernels.draws import uniform
from narrows.kernels.elementary import exp
from narrows.kernels.jit import inline, kernel
from narrows.kernels.joint import label_at
from narrows.kernels.pair_costs import Cost, Links, Totals, fill_gains, join
from narrows.kernels.products import add_outer, row_times
from narrows.kernels.softmax import NEVER, draw, softmax

GREEDY, GIBBS, METROPOLIS = range(3)
# Equal memberships are a fixed point of mean field at any temperature, so noise breaks the tie.
_NOISE = 0.01


class Source(NamedTuple):
    """What is needed, besides a block, to compute its rows' similarities to the clusters."""

    first: int  # the block's first row
    vectors: bool  # whether the block holds vectors, as opposed to edges
    sums: Floats  # (features, width): each cluster's sum of vectors, if the block holds vectors


class MoveRule(NamedTuple):
    """How a row's next cluster is chosen from its gains."""

    rule: int  # GREEDY, GIBBS or METROPOLIS
    temperature: float
    seed: int  # the random stream of this pass


@inline
def _squared_norm(block: Block, i: int) -> float:
    total = 0.0
    for j in range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1])):
        total += block.data[j] * block.data[j]
    return total


@inline
def _sum_edges(block: Block, i: int, labels: Labels, missing: bool, links: Links) -> None:
    for c in range(len(links.gain)):
        links.similarity[c] = links.seen[c] = 0.0
    for j in range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1])):
        c = labels[block.indices[j]]
        if c >= 0:
            links.similarity[np.uint32(c)] += block.data[j]
            if missing:
                links.seen[np.uint32(c)] += 1.0


@inline
def _add_vector(block: Block, i: int, sign: float, sums: Floats, c: int) -> None:
    for j in range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1])):
        sums[block.indices[j], np.uint64(c)] += sign * block.data[j]


@inline
def _choose(gain: Floats, k: int, own: int, move_rule: MoveRule, row: int) -> int:
    if move_rule.rule == GIBBS:
        for c in range(len(gain)):
            gain[c] = gain[c] * (1 / move_rule.temperature) if c < k else NEVER
        softmax(gain)
        return draw(gain, k, uniform(move_rule.seed, row))
    if move_rule.rule == METROPOLIS:
        for turn in range(k - 1):  # All gains are known, so try as many moves as Gibbs weighs.
            draws = 2 * (row * k + turn)
            other = (own + 1 + int(uniform(move_rule.seed, draws) * (k - 1))) % k
            odds = exp(min((gain[other] - gain[own]) / move_rule.temperature, 0.0))
            own = other if uniform(move_rule.seed, draws + 1) < odds else own
        return own
    best, top = own, gain[own] + move_rule.temperature
    for c in range(k):
        if gain[c] > top:
            best, top = c, gain[c] + move_rule.temperature
    return best


@kernel
def hard_pass(
    block: Block, source: Source, degree: Floats, labels: Labels, totals: Totals, k: int,
    cost: Cost, move_rule: MoveRule, links: Links,
) -> int:  # fmt: skip
    """Reassign each row in turn, and return the number of rows that moved.

    A row that is alone in its cluster stays. Under GREEDY, a move must gain more than the rule's
    temperature.
    """
    moved = 0
    for i in range(len(block.indptr) - 1):
        row = source.first + i
        own = label_at(labels, row)
        if own < 0 or totals.size[own] == 1:
            continue
        if source.vectors:
            row_times(block, i, 1.0, source.sums, links.similarity)
            links.similarity[own] -= _squared_norm(block, i)
        else:
            _sum_edges(block, i, labels, cost.missing, links)
        join(cost, degree[row], links, totals, own, -1.0)
        fill_gains(cost, degree[row], links, totals, k)
        target = _choose(links.gain, k, own, move_rule, row)
        join(cost, degree[row], links, totals, target, 1.0)
        if target != own:
            labels[row] = target
            moved += 1
            if source.vectors:
                _add_vector(block, i, -1.0, source.sums, own)
                _add_vector(block, i, 1.0, source.sums, target)
    return moved


@kernel
def insert_rows(
    block: Block, source: Source, degree: Floats, wanted: Labels, labels: Labels, totals: Totals,
    cost: Cost, links: Links,
) -> None:  # fmt: skip
    """Put each row, which must not be in a cluster yet, into the cluster that `wanted` names."""
    for i in range(len(block.indptr) - 1):
        row = source.first + i
        c = label_at(wanted, row)
        if c < 0:
            continue
        if source.vectors:
            product = 0.0
            for j in range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1])):
                product += block.data[j] * source.sums[block.indices[j], np.uint64(c)]
            links.similarity[c] = product
            _add_vector(block, i, 1.0, source.sums, c)
        else:
            _sum_edges(block, i, labels, cost.missing, links)
        join(cost, degree[row], links, totals, c, 1.0)
        labels[row] = c


@kernel
def mean_field_pass(
    block: Block, pattern: Block, source: Source, degree: Floats, labels: Labels,
    memberships: Floats, totals: Totals, k: int, cost: Cost, move_rule: MoveRule, links: Links,
) -> float:  # fmt: skip
    """Set each row's memberships in turn to softmax(gain / temperature + a little noise).

    `memberships` is (rows, width), and is all 0 before the first pass. `pattern` is the block with
    every value set to 1. `labels` only marks, with -1, the rows that are left out.

    Return the expected number of rows that a Gibbs sweep would move.
    """
    expected_moves = 0.0
    gain, width = links.gain, len(links.gain)
    for i in range(len(block.indptr) - 1):
        row = source.first + i
        if labels[row] < 0:
            continue
        q = memberships[row]
        row_times(block, i, 1.0, source.sums if source.vectors else memberships, links.similarity)
        if cost.missing:
            row_times(pattern, i, 1.0, memberships, links.seen)
        own_product = _squared_norm(block, i) if source.vectors else 0.0
        for c in range(k):
            links.similarity[c] -= q[c] * own_product
            join(cost, degree[row], links, totals, c, -q[c])
        fill_gains(cost, degree[row], links, totals, k)
        for c in range(width):
            jitter = _NOISE * uniform(move_rule.seed, row * k + c)
            gain[c] = gain[c] / move_rule.temperature + jitter if c < k else NEVER
        softmax(gain)
        for c in range(k):
            join(cost, degree[row], links, totals, c, gain[c])
            expected_moves += gain[c] * (1 - gain[c])
            q[c], gain[c] = gain[c], gain[c] - q[c]
        if source.vectors:
            add_outer(block, i, 1.0, source.sums, gain)
    return expected_moves
