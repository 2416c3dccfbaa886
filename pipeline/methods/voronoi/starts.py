"""Starting centres for Voronoi cells.

Cells that start from plain k-means mostly end in a poor optimum, so most restarts run k-means on
canonical variates instead.
"""

import warnings

import numpy as np

from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.draws import uniforms

MAX_SAMPLE_ROWS = 20_000
MAX_SAMPLE_CELLS = 10**7
# Canonical variates find only linear dependence, so this share of restarts uses plain k-means.
PLAIN_SHARE = 0.25


def sample_size(rows: int, columns: int, k: int) -> int:
    """Return the number of rows from which to compute the starting centres."""
    return min(rows, max(2 * k, min(MAX_SAMPLE_ROWS, MAX_SAMPLE_CELLS // columns)))


def _whitened(z: Floats) -> Floats:
    """Whiten the rows, with a ridge that grows as the dimension nears the number of rows."""
    left, singular_values, _ = np.linalg.svd(z - z.mean(axis=0), full_matrices=False)
    ridge = (singular_values**2).mean() * max(1e-6, (z.shape[1] / len(z)) ** 2) or 1.0
    return np.asarray(left * singular_values / np.sqrt(singular_values**2 + ridge))


def canonical_variates(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Return the canonical variates of x and of y, each scaled by its canonical correlation."""
    x, y = _whitened(x), _whitened(y)
    of_x, correlations, of_y = np.linalg.svd(x.T @ y, full_matrices=False)
    return x @ of_x * correlations, y @ of_y.T * correlations


def uses_plain_start(seed: int) -> bool:
    """Return whether the restart with this seed starts from plain k-means."""
    return bool(uniforms(1, seed)[0] < PLAIN_SHARE)


def centres_by(z: Floats, space: Floats, k: int, seed: int) -> Floats:
    """Run k-means on the rows' coordinates in `space`, and return the clusters' means in `z`."""
    from scipy.cluster.vq import kmeans2  # slow to import

    k = min(k, len(np.unique(space, axis=0)))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about empty clusters
        labels: Labels = kmeans2(space, k, 20, minit="++", rng=seed)[1]
    return np.array([z[labels == c].mean(axis=0) for c in np.unique(labels)])
