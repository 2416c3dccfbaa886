"""Simulated annealing, mean-field annealing and greedy search under a pairwise cost."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from narrows.kernels import pair_pass
from narrows.kernels.arrays import Floats, Labels, aligned_zeros
from narrows.kernels.pair_costs import COMPACT, NORMALISED, Cost, Links, Totals, fill_objectives
from narrows.kernels.pair_pass import GIBBS, GREEDY, METROPOLIS, MoveRule, Source
from narrows.kernels.simd import padded
from narrows.methods.pairwise.pairs import Pairs
from narrows.methods.shared.merging import merge_down
from narrows.methods.shared.starts import random_balanced_labels
from narrows.model.checkpoint import Checkpoint, State
from narrows.model.keys import derive_seed

# Clusters form while many rows move. Cooling speeds up to QUICK_COOLING once a pass moves at most
# FEW_MOVES of the rows, and it ends once a pass moves fewer than FROZEN of them.
FEW_MOVES, QUICK_COOLING, FROZEN = 0.12, 0.75, 0.02
COLDEST = 1e-3  # Tied rows never freeze, so cooling ends at this share of the critical temperature.
MAX_GREEDY_PASSES = 200

# A sweep takes a temperature and the number of the pass, and returns how many rows it moved.
Sweep = Callable[[float, int], float]


class PairClusters:
    """A partition of the active rows, with the per-cluster sums that the cost needs."""

    def __init__(self, pairs: Pairs, form: int, k: int, labels: Labels | None) -> None:
        """Sum up the given labels. With None, every row starts outside the clusters."""
        self.pairs, self.k, self.passes = pairs, k, 0
        self.cost = Cost(form, pairs.missing, pairs.mean)
        width = padded(k)
        self.totals = Totals(*np.zeros((6, width)))
        self.links = Links(*np.zeros((3, width)))
        self._sums = aligned_zeros(pairs.matrix.shape[1] if pairs.vectors else 0, width)
        self.labels = np.full(len(pairs.active), -1, np.int32)
        if labels is not None:
            wanted = np.where(pairs.active, labels, -1).astype(np.int32)
            for span, block in pairs.matrix.blocks():
                state = self.labels, self.totals, self.cost, self.links
                pair_pass.insert_rows(block, self.source(span), pairs.degree, wanted, *state)

    def arrays(self) -> dict[str, Any]:
        """Return every array that a pass changes, by its name in a checkpoint."""
        return {"labels": self.labels, "sums": self._sums, **self.totals._asdict()}

    def source(self, span: slice) -> Source:
        """Return what a kernel needs to find the similarities of the block at `span`."""
        return Source(span.start, self.pairs.vectors, self._sums)

    def move_rows(self, move_rule: MoveRule) -> int:
        """Make one pass over the rows under `move_rule`, and return how many moved."""
        self.passes += 1
        state = self.pairs.degree, self.labels, self.totals, self.k, self.cost
        return sum(
            pair_pass.hard_pass(block, self.source(span), *state, move_rule, self.links)
            for span, block in self.pairs.matrix.blocks()
        )

    def descend(self, max_iter: int = MAX_GREEDY_PASSES) -> bool:
        """Make greedy passes until no row moves. Return False if `max_iter` ran out first."""
        min_gain = 1e-12 * float(np.abs(self.totals.objective).max())
        return any(not self.move_rows(MoveRule(GREEDY, min_gain, 0)) for _ in range(max_iter))

    def objective(self) -> float:
        return math.fsum(self.totals.objective)

    def merged(self, k: int) -> Labels:
        """Return the labels after merging the cheapest pair of clusters until k are left."""
        own = Totals(*(sums[: self.k].copy() for sums in self.totals))
        similarity = self.pairs.between(self.labels, self.k)
        seen = np.outer(own.size, own.size)
        if self.pairs.missing:
            seen = self.pairs.between(self.labels, self.k, observed=True)

        def merged_with_each(a: int) -> Totals:
            across = 0, 2 * similarity[a], 2 * seen[a], 2 * own.size[a] * own.size, 0, 0
            joined = Totals(*(s[a] + s + more for s, more in zip(own, across, strict=True)))
            fill_objectives(self.cost, joined)
            return joined

        def losses(a: int) -> Floats:
            return np.asarray(own.objective[a] + own.objective - merged_with_each(a).objective)

        def join(a: int, b: int) -> Floats:
            for sums, joined in zip(own, merged_with_each(a), strict=True):
                sums[a] = joined[b]
            for table in similarity, seen:
                table[a] = table[:, a] = table[a] + table[b]
            return losses(a)

        return merge_down(self.labels, np.array([losses(a) for a in range(self.k)]), k, join)


def critical_temperature(pairs: Pairs, form: int) -> float:
    """Return the temperature below which equal memberships are unstable in mean field.

    It is 2 lambda/k times the derivative of a cluster's objective with respect to the similarity
    within it. Here lambda is `pairs.contrast`, and the cluster is one of k random ones.
    """
    volume = pairs.mean * pairs.count * (pairs.count - 1)
    if form == COMPACT or volume <= 0:
        return 2 * pairs.contrast / pairs.count
    return pairs.contrast * (2 / volume if form == NORMALISED else 1 / math.sqrt(volume))


def _cool(
    clusters: PairClusters, cooling: float, sweep: Sweep, checkpoint: Checkpoint, **more: Any
) -> None:
    """Sweep at falling temperatures, from the critical one until almost no row moves.

    `more` names the arrays that `sweep` changes besides the clusters' own, so that the checkpoint
    covers them too.
    """
    pairs, arrays = clusters.pairs, clusters.arrays() | more
    critical, number = critical_temperature(pairs, clusters.cost.form), 0
    temperature = critical

    def state() -> State:
        return arrays | {"place": (temperature, number, clusters.passes)}

    if saved := checkpoint.load():
        temperature, number, clusters.passes = saved["place"]
        for name, array in arrays.items():
            array[:] = saved[name]
    while temperature > COLDEST * critical:
        checkpoint.save_if_due(state)
        moved = sweep(temperature, number) / pairs.count
        if moved < FROZEN:
            break
        temperature *= cooling if moved > FEW_MOVES else min(cooling, QUICK_COOLING)
        number += 1


def fill_empty(labels: Labels, pairs: Pairs, k: int) -> Labels:
    """Return labels in which each empty cluster has one row of the largest, to grow from."""
    labels = np.where(pairs.active, labels, -1).astype(np.int32)
    for c in np.flatnonzero(np.bincount(labels + 1, minlength=k + 1)[1:] == 0):
        labels[np.argmax(labels == np.bincount(labels + 1)[1:].argmax())] = c
    return labels


def _mean_field(
    pairs: Pairs, form: int, k: int, cooling: float, seed: int, checkpoint: Checkpoint
) -> tuple[Labels, int]:
    """Anneal soft memberships, and return the likeliest labels and the number of passes."""
    soft = PairClusters(pairs, form, k, None)
    labels = random_balanced_labels(pairs.active, k, seed)
    memberships = aligned_zeros(len(labels), padded(k))

    def sweep(temperature: float, number: int) -> float:
        soft.passes += 1
        move_rule = MoveRule(GIBBS, temperature, derive_seed(seed, number))
        state = pairs.degree, labels, memberships, soft.totals, k, soft.cost, move_rule, soft.links
        blocks = zip(pairs.matrix.blocks(), pairs.pattern.blocks(), strict=True)
        return sum(
            pair_pass.mean_field_pass(block, pattern, soft.source(span), *state)
            for (span, block), (_, pattern) in blocks
        )

    sweep(np.inf, -1)
    _cool(soft, cooling, sweep, checkpoint, likeliest=labels, memberships=memberships)
    labels[pairs.active] = memberships[pairs.active, :k].argmax(axis=1)
    return fill_empty(labels, pairs, k), soft.passes


def anneal(
    pairs: Pairs, form: int, k: int, search: str, cooling: float, seed: int, checkpoint: Checkpoint
) -> tuple[Labels, int]:
    """Anneal from random balanced labels, and return the labels and the number of passes.

    `search` is "gibbs", "metropolis" or "mean-field", or "greedy" to return the start unchanged.
    """
    if search == "mean-field":
        return _mean_field(pairs, form, k, cooling, seed, checkpoint)
    clusters = PairClusters(pairs, form, k, random_balanced_labels(pairs.active, k, seed))
    rule = GIBBS if search == "gibbs" else METROPOLIS

    def sweep(temperature: float, number: int) -> float:
        return clusters.move_rows(MoveRule(rule, temperature, derive_seed(seed, number)))

    if search != "greedy":
        _cool(clusters, cooling, sweep, checkpoint)
    return clusters.labels, clusters.passes
