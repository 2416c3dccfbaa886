"""One pass of coupled clustering, which clusters two sets of rows together.

A cluster has a rows of one set and b of the other, with the total similarity W between them. Its
term in the objective has one of three forms:

    SUM      W / (a + b - 1)       H1 of Marx, Dagan, Buhmann and Shamir
    MEAN     (a + b) W / (a b)     H2
    ROOT     W / sqrt(a b)         H3
"""

import numpy as np

from narrows.kernels.arrays import Block, Floats, Labels
from narrows.kernels.draws import uniform
from narrows.kernels.jit import inline, kernel
from narrows.kernels.joint import label_at
from narrows.kernels.products import row_times
from narrows.kernels.softmax import NEVER, draw, softmax

SUM, MEAN, ROOT = range(3)


@inline
def _objective(form: int, a: float, b: float, between: float) -> float:
    if form == SUM:
        return between / (a + b - 1)
    return (a + b) * between / (a * b) if form == MEAN else between / np.sqrt(a * b)


@kernel
def fill_objectives(form: int, sizes: Floats, between: Floats, out: Floats) -> None:
    """Set `out` to each cluster's term in the objective. `sizes` is (2, k), and `between` is W."""
    for c in range(len(out)):
        out[c] = _objective(form, sizes[0, c], sizes[1, c], between[c])


@kernel
def coupled_pass(
    block: Block, first: int, sums: Floats, sets: Labels, labels: Labels, sizes: Floats,
    between: Floats, form: int, temperature: float, min_gain: float, seed: int, scratch: Floats,
) -> int:  # fmt: skip
    """Draw each row's cluster by Gibbs sampling, and return the number of rows that moved.

    At temperature 0, a row instead moves to its best cluster if that gains more than `min_gain`.
    The last row of a set in a cluster never leaves it.

    The block holds the rows from `first` on. If `sums` has no features, these are edges, each of
    which joins the two sets. Otherwise they are vectors whose products are the similarities, and
    `sums`, (2, features, width), holds their sum in each set and cluster. `sizes` is (2, k) and
    `scratch` is (2, width).
    """
    k, moved, links, gains = len(between), 0, scratch[0], scratch[1]
    for row in range(len(block.indptr) - 1):
        own, side = label_at(labels, first + row), sets[first + row]
        if own < 0 or sizes[side, own] == 1:
            continue
        for c in range(len(links)):
            links[c], gains[c] = 0.0, NEVER
        start, stop = np.uint64(block.indptr[row]), np.uint64(block.indptr[row + 1])
        if sums.shape[1]:
            row_times(block, row, 1.0, sums[1 - side], links)
        else:
            for j in range(start, stop):
                links[labels[block.indices[j]]] += block.data[j]
        sizes[side, own] -= 1
        between[own] -= links[own]
        for c in range(k):
            same, other = sizes[side, c], sizes[1 - side, c]
            gains[c] = _objective(form, same + 1, other, between[c] + links[c])
            gains[c] -= _objective(form, same, other, between[c])
        best = own
        if temperature:
            for c in range(k):
                gains[c] /= temperature
            softmax(gains)
            best = draw(gains, k, uniform(seed, first + row))
        else:
            for c in range(k):
                best = c if gains[c] > gains[best] + min_gain else best
        sizes[side, best] += 1
        between[best] += links[best]
        labels[first + row] = best
        moved += best != own
        if sums.shape[1] and best != own:
            for j in range(start, stop):
                sums[side, block.indices[j], own] -= block.data[j]
                sums[side, block.indices[j], best] += block.data[j]
    return moved
