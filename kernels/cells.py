"""Softened Voronoi cells: u_iv = softmax_v(-|z_i - m_v|^2 / sigma^2), for standardised rows z."""

from narrows.kernels.arrays import Block, Floats, Labels
from narrows.kernels.draws import uniform
from narrows.kernels.elementary import log
from narrows.kernels.jit import inline, kernel
from narrows.kernels.products import add_outer, row_times
from narrows.kernels.simd import LANES, load, store, total, zeros
from narrows.kernels.softmax import NEVER, draw, softmax

MEMORY = 0.02  # the weight of the newest row in the on-line estimate of p(w|v)
DOUBT = 0.01  # what each label gets besides the row's own


@kernel
def soft_cells(block: Block, slopes: Floats, bias: Floats, out: Floats) -> None:
    """out = softmax(block @ slopes + bias), row by row."""
    for i in range(len(out)):
        row_times(block, i, 1.0, slopes, out[i])
        for v in range(0, len(bias), LANES):
            store(out[i], v, load(out[i], v, LANES) + load(bias, v, LANES))
        softmax(out[i])


@kernel
def pull_of_rows(block: Block, u: Floats, slope: Floats, sums: Floats, weights: Floats) -> None:
    """With L = dF/du in `slope`, which is used up, and c_iv = u_iv (L_iv - sum_t u_it L_it):

    adds block^T c to `sums`, (features, width), and the column sums of c to `weights`.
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
    """For each row with a class w, draw two cells; the one with the higher p(w|v) moves to it.

    `frame` is the means and the reciprocal deviations, (2, features). `centres` is (k, features)
    and `odds`, p(w|v), is (k, classes). `z` and `u` are scratch.
    """
    k, kinds = odds.shape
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
        for other in range(kinds):
            seen = ((other == w) + DOUBT) / (1 + kinds * DOUBT)
            odds[first, other] += MEMORY * (seen - odds[first, other])
