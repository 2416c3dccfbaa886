"""The centroids of cross-partition clustering, which hold what a cluster has in every group."""

from narrows.kernels.arrays import Floats
from narrows.kernels.elementary import log
from narrows.kernels.jit import kernel
from narrows.kernels.simd import LANES, load, store, zeros
from narrows.kernels.softmax import softmax

MIXING = 1e-3  # This share of p(y) is mixed into each p(y|c,w), or one zero would erase a feature.


@kernel
def common_profiles(
    tables: Floats, inverse: Floats, weights: Floats, marginal: Floats, bias: Floats, out: Floats
) -> None:
    """Set out[y, c] to p(y) p*(c|y), where p*(c|y) is proportional to prod_w p(y|c,w)^weights[w].

    `tables` holds p(w, y, c), of shape (groups, features, width), and `marginal` holds p(y).
    `inverse` holds 1 / p(w, c), or 0 for a cell with no mass, whose profile is then taken to be
    p(y). `bias` is NEVER in the padding columns and 0 elsewhere.
    """
    features, width = out.shape
    for y in range(features):
        for c in range(0, width, LANES):
            scores = zeros(out, LANES)
            for w in range(len(weights)):
                scale = load(inverse[w], c, LANES)
                is_empty = 1.0 - scale / (scale + 1e-300)
                profile = load(tables[w, y], c, LANES) * scale + is_empty * marginal[y]
                scores = scores + log(profile * (1 - MIXING) + MIXING * marginal[y]) * weights[w]
            store(out[y], c, scores + load(bias, c, LANES))
        softmax(out[y])
        for c in range(0, width, LANES):
            store(out[y], c, load(out[y], c, LANES) * marginal[y])
