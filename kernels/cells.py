"""Soft Voronoi cells.

A standardised row z_i belongs to the cell with centre m_v with the membership

    u_iv = softmax_v(-|z_i - m_v|^2 / sigma^2)
"""

from narrows.kernels.arrays import Block, Floats, Labels
from narrows.kernels.draws import uniform
from narrows.kernels.elementary import log
from narrows.kernels.jit import inline, kernel
from narrows.kernels.products import add_outer, row_times
from narrows.kernels.simd import LANES, load, store, total, zeros
from narrows.kernels.softmax import NEVER, draw, softmax

UPDATE_RATE = 0.02  # the weight of the newest row in the moving average that estimates p(w|v)
LABEL_SMOOTHING = 0.01  # the pseudo-count that is added to every class of a row's one-hot label


@kernel
def soft_cells(block: Block, slopes: Floats, bias: Floats, out: Floats) -> None:
    """Set `out`, of shape (rows, width), to the row-wise softmax of block @ slopes + bias."""
    for i in range(len(out)):
        row_times(block, i, 1.0, slopes, out[i])
        for v in range(0, len(bias), LANES):
            store(out[i], v, load(out[i], v, LANES) + load(bias, v, LANES))
        softmax(out[i])


@kernel
def backpropagate_softmax(
    block: Block, u: Floats, slope: Floats, sums: Floats, weights: Floats
) -> None:
    """Backpropagate the gradient of a score F through the softmax of `soft_cells`.

    `slope` holds L = dF/du, of shape (rows, width), and is overwritten with

        c_iv = u_iv (L_iv - sum_t u_it L_it)

    Then block^T c is added to `sums`, (features, width), and the column sums of c to `weights`.
    """
    width = len(weights)
    for i in range(len(u)):
        mean = zeros(u, LANES)
        for v in range(0, width, LANES):
            mean = mean + load(u[i], v, LANES) * load(slope[i], v, LANES)
        expected = total(mean)
        for v in range(0, width, LANES):
            c = load(u[i], v, LANES) * (load(slope[i], v, LANES) - expected)
            store(slope[i], v, c)
            store(weights, v, load(weights, v, LANES) + c)
        add_outer(block, i, 1.0, sums, slope[i])


@inline
def _standardise(block: Block, i: int, frame: Floats, z: Floats) -> None:
    for y in range(len(z)):
        z[y] = -frame[0, y] * frame[1, y]
    for j in range(block.indptr[i], block.indptr[i + 1]):
        z[block.indices[j]] += block.data[j] * frame[1, block.indices[j]]


@kernel
def online_pass(
    block: Block, frame: Floats, classes: Labels, centres: Floats, odds: Floats, sigma: float,
    rate: float, seed: int, z: Floats, u: Floats,
) -> None:  # fmt: skip
    """Make one pass of stochastic gradient updates to the centres of discriminative clustering.

    For each row that has a class w, two cells are drawn from its memberships. The centre of the one
    with the higher p(w|v) moves towards the row, and the other moves away.

    `frame` holds the means and the reciprocal standard deviations, (2, features). `centres` is (k,
    features), and `odds` holds p(w|v), (k, classes). `z` and `u` are scratch space.
    """
    k, n_classes = odds.shape
    for i in range(len(classes)):
        w = classes[i]
        if w < 0:
            continue
        _standardise(block, i, frame, z)
        for v in range(len(u)):
            u[v] = NEVER
        for v in range(k):
            distance = 0.0
            for y in range(len(z)):
                distance += (z[y] - centres[v, y]) * (z[y] - centres[v, y])
            u[v] = -distance / (sigma * sigma)
        softmax(u)
        first, second = draw(u, k, uniform(seed, 2 * i)), draw(u, k, uniform(seed, 2 * i + 1))
        if first != second:
            step = rate * (log(odds[first, w]) - log(odds[second, w]))
            for y in range(len(z)):
                centres[first, y] += step * (z[y] - centres[first, y])
                centres[second, y] -= step * (z[y] - centres[second, y])
        for other in range(n_classes):
            smoothed = ((other == w) + LABEL_SMOOTHING) / (1 + n_classes * LABEL_SMOOTHING)
            odds[first, other] += UPDATE_RATE * (smoothed - odds[first, other])
