"""Gibbs sweeps of sequential IB, which use only the approximate scores of the screen.

A random move needs no exact score. So these sweeps keep only the float32 sketch up to date, and the
exact table must be summed again after them. `sib_scores.py` describes the screen.
"""

import numpy as np

from narrows.kernels.arrays import Block, Floats
from narrows.kernels.criterion import Criterion
from narrows.kernels.draws import uniform
from narrows.kernels.elementary import exp
from narrows.kernels.jit import inline, kernel
from narrows.kernels.joint import label_at
from narrows.kernels.sib_pass import Rows, exclude_cannot_links, move_mass
from narrows.kernels.sib_scores import Clusters, Scratch, screen, sketch_offset
from narrows.kernels.simd import LANES, load, total, zeros
from narrows.kernels.softmax import IMPOSSIBLE, NEVER, draw, highest, softmax


@inline
def _scores_per_mass(
    block: Block,
    i: int,
    rows: Rows,
    clusters: Clusters,
    criterion: Criterion,
    beta: float,
    s: Scratch,
) -> None:
    own, mass, k = label_at(rows.labels, i), rows.mass[i], len(clusters.size)
    screen(block, i, rows.scale[i], mass, own, clusters, criterion, s)
    for c in range(len(s.scores)):
        s.scores[c] = s.scores[c] * (beta / mass) if c < k else NEVER
    exclude_cannot_links(i, rows, s.scores)


@kernel
def gibbs_pass(
    block: Block, rows: Rows, clusters: Clusters, criterion: Criterion, beta: float, seed: int,
    first: int, s: Scratch,
) -> None:  # fmt: skip
    """Draw each row's cluster with a probability proportional to exp(beta score / row mass).

    A row that is alone in its cluster stays. `first` is the number of the block's first row.
    """
    sketch, empty_cell = clusters.sketch, np.float32(sketch_offset(criterion))
    for i in range(len(rows.labels)):
        own = label_at(rows.labels, i)
        if own < 0 or rows.mass[i] == 0 or clusters.size[own] == 1:
            continue
        _scores_per_mass(block, i, rows, clusters, criterion, beta, s)
        softmax(s.scores)
        target = draw(s.scores, len(clusters.size), uniform(seed, first + i))
        if target == own or s.scores[target] < IMPOSSIBLE:
            continue
        old, new = np.uint64(own), np.uint64(target)
        for j in range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1])):
            y, x = block.indices[j], np.float32(block.data[j] * rows.scale[i])
            sketch[y, old] = max(sketch[y, old] - x, empty_cell)
            sketch[y, new] += x
        move_mass(rows.mass[i], own, target, clusters, criterion)
        rows.labels[i] = target


@kernel
def sample_gaps(
    block: Block, rows: Rows, clusters: Clusters, criterion: Criterion, s: Scratch, gaps: Floats
) -> int:
    """Record how far each cluster's score per unit of mass is below the best, for the first rows.

    Fill `gaps`, of shape (sample, width), from the top, and return the number of rows filled.
    """
    filled = 0
    for i in range(len(rows.labels)):
        if filled == len(gaps):
            break
        if rows.labels[i] >= 0 and rows.mass[i] > 0:
            _scores_per_mass(block, i, rows, clusters, criterion, 1.0, s)
            top = highest(s.scores)
            for c in range(len(s.scores)):
                gaps[filled, c] = s.scores[c] - top
            filled += 1
    return filled


@kernel
def beta_for_miss_rate(gaps: Floats, miss_rate: float) -> float:
    """Return the beta at which the share `miss_rate` of rows would not draw their best cluster."""
    low, high = -5.0, 25.0  # These bound ln beta, which is found by bisection.
    for _ in range(11):
        beta, hits = exp((low + high) / 2), 0.0
        for i in range(len(gaps)):
            sums = zeros(gaps, LANES)
            for c in range(0, gaps.shape[1], LANES):
                sums = sums + exp(load(gaps[i], c, LANES) * beta)
            hits += 1 / total(sums)
        if 1 - hits / len(gaps) > miss_rate:
            low = (low + high) / 2
        else:
            high = (low + high) / 2
    return float(exp(high))
