"""Square matrices of pairs, and their conversion to symmetric similarities.

Stored zeros are kept throughout, since a distance of 0 differs from a missing distance.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from scipy.sparse import coo_array, csr_array, safely_cast_index_arrays

from narrows.kernels.arrays import Floats, Ints
from narrows.kernels.elementary import exps
from narrows.matrix.kinds import InputKind

NEAREST = 10  # the number of neighbours whose mean distance is the automatic scale


def with_data(matrix: csr_array, values: Floats) -> csr_array:
    """Return a matrix with the same sparsity pattern and other values."""
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def keep_entries(matrix: csr_array, wanted: np.ndarray) -> csr_array:
    """Return a matrix with only the stored values that the mask `wanted` selects."""
    indptr = np.concatenate([[0], np.cumsum(wanted)])[matrix.indptr]
    return csr_array((matrix.data[wanted], matrix.indices[wanted], indptr), shape=matrix.shape)


def off_diagonal(matrix: csr_array) -> csr_array:
    return keep_entries(matrix, matrix.tocoo().row != matrix.indices)


def reordered(matrix: csr_array, order: Ints) -> csr_array:
    """Permute both the rows and the columns of a square matrix."""
    return matrix[order][:, order].sorted_indices()


def in_input_order(matrix: csr_array, position: Ints) -> csr_array:
    """Undo the shuffle of a square matrix.

    The result has 32-bit indices where they fit, since scikit-learn accepts no others.
    """
    result = reordered(matrix, np.argsort(position))
    if result.nnz < 2**31:
        result.indices, result.indptr = safely_cast_index_arrays(result, np.int32)
    return result


def is_symmetric(matrix: csr_array) -> bool:
    """Say whether a matrix is symmetric to within the rounding error of float32."""
    return bool(abs(matrix - matrix.T).max() <= 1e-6 * abs(matrix).max())


def symmetrised(matrix: csr_array, mutual: bool = False, mirror: Any = None) -> csr_array:
    """Return the union of a graph with its transpose or, if `mutual`, their intersection.

    A pair that is stored in both directions gets the mean of its two values. If `matrix` is only
    some of the rows, `mirror` must be the same rows of the transpose.
    """
    own, other = matrix.tocoo(), (matrix.T if mirror is None else mirror).tocoo()
    places = np.concatenate([own.row, other.row]), np.concatenate([own.col, other.col])
    # The imaginary part counts the directions, and keeps a stored zero from being dropped.
    values = np.concatenate([own.data, other.data]) + 1j
    both = coo_array((values, places), shape=matrix.shape).tocsr()
    union = with_data(both, both.data.real / both.data.imag)
    return keep_entries(union, both.data.imag == 2) if mutual else union


def _mean(parts: Iterable[Floats]) -> float:
    """Return the exactly rounded sum of some arrays' values over their number, or else 0."""
    sizes = list[int]()

    def values() -> Iterator[float]:
        for part in parts:
            sizes.append(len(part))
            yield from part.tolist()

    return math.fsum(values()) / max(1, sum(sizes))


def automatic_scale(parts: Callable[[], Iterable[csr_array]]) -> float:
    """Return the mean distance to a row's nearest neighbours. `parts` yields all the rows."""
    rows = (part.data[start:stop] for part in parts() for start, stop in pairwise(part.indptr))
    # If every row has many duplicates, the nearest distances are all 0 and cannot set a scale.
    return _mean(np.sort(row)[:NEAREST] for row in rows) or _mean(p.data for p in parts()) or 1.0


def decayed(distances: csr_array, scale: float | Literal["auto"]) -> csr_array:
    """Turn each stored distance d into the similarity exp(-d / scale), which never falls to 0."""
    if scale == "auto":
        scale = automatic_scale(lambda: [distances])
    return with_data(distances, exps(-distances.data / scale))


def as_similarities(
    matrix: csr_array, kind: InputKind, scale: float | Literal["auto"]
) -> csr_array:
    """Convert a user's square matrix to symmetric similarities with no diagonal."""
    if kind == "confusion":  # Element [x, x'] counts how often x' is taken for x.
        matrix = with_data(matrix, matrix.data / matrix.sum(axis=0)[matrix.indices])
        matrix = (matrix + matrix.T) / 2
    matrix = off_diagonal(matrix)
    if kind == "distances" and not matrix.data.all():
        # A zero opposite a positive distance is a blank, as in a dense triangular matrix.
        mirrored = matrix[matrix.indices, matrix.tocoo().row]
        matrix = keep_entries(matrix, (matrix.data > 0) | (mirrored == 0))
    return symmetrised(decayed(matrix, scale) if kind == "distances" else matrix)
