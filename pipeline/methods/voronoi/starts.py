"""Where Voronoi cells start. From plain k-means they mostly end in a poor optimum."""

import warnings

import numpy as np

from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.draws import uniforms

SAMPLE = 20_000  # rows
SAMPLE_CELLS = 10**7
PLAIN_SHARE = 0.25  # of the restarts. Canonical variates see only linear dependence.


def sample_rows(rows: int, columns: int, k: int) -> int:
    return min(rows, max(2 * k, min(SAMPLE, SAMPLE_CELLS // columns)))


def _whitened(z: Floats) -> Floats:
    """With a ridge that grows as the dimension nears the number of rows."""
    left, lengths, _ = np.linalg.svd(z - z.mean(axis=0), full_matrices=False)
    ridge = (lengths**2).mean() * max(1e-6, (z.shape[1] / len(z)) ** 2) or 1.0
    return np.asarray(left * lengths / np.sqrt(lengths**2 + ridge))


def canonical_variates(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Of each side, each scaled by its correlation with its partner."""
    x, y = _whitened(x), _whitened(y)
    of_x, correlations, of_y = np.linalg.svd(x.T @ y, full_matrices=False)
    return x @ of_x * correlations, y @ of_y.T * correlations


def starts_plainly(seed: int) -> bool:
    return bool(uniforms(1, seed)[0] < PLAIN_SHARE)


def centres_by(z: Floats, space: Floats, k: int, seed: int) -> Floats:
    """The means in `z` of k-means clusters in another `space` of the same rows."""
    from scipy.cluster.vq import kmeans2  # slow to import

    k = min(k, len(np.unique(space, axis=0)))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of an empty cluster
        labels: Labels = kmeans2(space, k, 20, minit="++", rng=seed)[1]
    return np.array([z[labels == c].mean(axis=0) for c in np.unique(labels)])
