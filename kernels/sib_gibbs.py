"""Gibbs passes of sequential IB, on the screen's scores alone.

A random move needs no exact score. So these passes keep only the float32 sketch up to date, and
the exact table must be summed again after them.
"""

import numpy as np

from narrows.kernels.arrays import Block, Floats, label_at
from narrows.kernels.criterion import Criterion
from narrows.kernels.draws import uniform
from narrows.kernels.elementary import exp
from narrows.kernels.jit import inline, kernel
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
    """Draw each row's cluster with odds exp(beta score / the row's mass). A row alone stays."""
    sketch, least = clusters.sketch, np.float32(sketch_offset(criterion))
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
            sketch[y, old] = max(sketch[y, old] - x, least)
            sketch[y, new] += x
        move_mass(rows.mass[i], own, target, clusters, criterion)
        rows.labels[i] = target


@kernel
def sample_gaps(
    block: Block, rows: Rows, clusters: Clusters, criterion: Criterion, s: Scratch, gaps: Floats
) -> int:
    """For the first rows, each cluster's score per unit of mass less the best one's.

    Fills the first rows of `gaps`, of shape (sample, width), and returns their number.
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
    """The beta at which the share `miss_rate` of the rows would not draw their best cluster."""
    low, high = -5.0, 25.0  # ln beta
    for _ in range(11):
        beta, sure = exp((low + high) / 2), 0.0
        for i in range(len(gaps)):
            sums = zeros(gaps, LANES)
            for c in range(0, gaps.shape[1], LANES):
                sums = sums + exp(load(gaps[i], c, LANES) * beta)
            sure += 1 / total(sums)
        if 1 - sure / len(gaps) > miss_rate:
            low = (low + high) / 2
        else:
            high = (low + high) / 2
    return float(exp(high))
