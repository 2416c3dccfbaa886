"""Rows of counts as points in a few latent dimensions, in which their distances mean something.

Two sparse rows share few columns, so nearly all their distances are alike. Three steps mend that:

1. Take the truncated SVD of the log-tf-idf rows, as latent semantic analysis does.
2. Subtract the next singular value from each of those kept. Components that are hardly above the
   noise then hardly count, so the number of dimensions need not be tuned.
3. Scale the rows to length 1, centre them and scale them again. Otherwise the direction that all
   rows share makes the typical ones close to everything, and the others outliers.
"""

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Floats
from narrows.matrix.blocked import Matrix, in_memory, per_matrix
from narrows.preprocess.reduction import projected, reduced

ROUNDING = 1e-9  # A vector that is shorter than this has no direction.


def _of_length_one(points: Floats) -> Floats:
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    return np.asarray(points / np.where(lengths > ROUNDING, lengths, np.inf))


def _points(matrix: Matrix, rank: int, new: Matrix | None) -> Matrix:
    scores = reduced(matrix, rank + 1)
    fitted = scores.whole().toarray()
    singular = np.linalg.norm(fitted, axis=0)
    shrinkage = (1 - singular[-1] / np.maximum(singular, ROUNDING))[:rank].clip(min=0)
    points = _of_length_one(fitted[:, :rank] * shrinkage)
    mean = points[matrix.filled_rows()].mean(axis=0)
    mean *= np.linalg.norm(mean) < 1 - ROUNDING  # Centring would leave nothing of equal rows.
    if new:
        points = _of_length_one(projected(matrix, scores, new)[:, :rank] * shrinkage)
    is_filled = np.diff((new or matrix).indptr) > 0
    return in_memory(csr_array(_of_length_one(points - mean) * is_filled[:, None]), "vectors")


@per_matrix
def _own_points(matrix: Matrix, rank: int) -> Matrix:
    return _points(matrix, rank, None)


def latent_points(matrix: Matrix, rank: int, new: Matrix | None = None) -> Matrix:
    """Return the rows of `matrix`, or `new` rows, in its latent space. Empty rows stay empty."""
    return _points(matrix, rank, new) if new else _own_points(matrix, rank)


def latent_bytes(rows: int, columns: int, rank: int) -> int:
    """Estimate the peak memory of the reduction, which is a few dense arrays on each side."""
    return rank * (64 * rows + 32 * columns)
