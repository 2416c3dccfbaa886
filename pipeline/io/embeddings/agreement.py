"""A test of whether some vectors belong to the rows that they were given for.

Rows that are alike in their words are alike in their embeddings. So take each row's nearest
neighbour by one measure, and rank it among all the rows by the other. The mean of those ranks, as a
share, is near 0.9 for true vectors and 0.5 for vectors in another order.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from narrows.kernels.arrays import Float32Array, Floats, Ints

SAMPLE = 1000  # rows
FEWEST_ROWS = 10
FEWEST_TO_REFUSE = 50  # distinct rows
LEAST_EXCESS = 0.2  # by which true vectors rank above chance
ERRORS = 3  # the standard errors by which a result must miss a limit
LONG_ROW = 500  # With so many nonzeros in a row, as cells have, dense products are quicker.
DENSE_COLUMNS = 2048
ONCE_IN_PROSE = 0.4  # In prose, more than this share of the distinct words are in one row only.


class Agreement(NamedTuple):
    excess: float  # the mean rank of the nearest neighbours, less the 0.5 that chance gives
    error: float  # its standard error by chance
    is_expected: bool  # whether the words say enough with which vectors could agree

    @property
    def is_evident(self) -> bool:
        return self.excess > ERRORS * self.error

    def is_better_than(self, other: "Agreement") -> bool:
        return self.is_evident and self.excess - other.excess > 2 * self.error

    @property
    def is_plainly_absent(self) -> bool:
        is_too_low = self.excess < LEAST_EXCESS - ERRORS * self.error
        return self.is_expected and is_too_low and not self.is_evident


def unit_rows(rows: Any) -> Any:
    """Scale each row of a dense or sparse array to the length 1. A row of zeros stays as it is."""
    lengths = np.sqrt((rows * rows).sum(axis=1))
    return rows * (1 / np.where(lengths > 0, lengths, 1))[:, None]


def tf_idf(counts: csr_array) -> csr_array:
    """Return rows of log counts times inverse document frequency, with the length 1."""
    frequency = np.bincount(counts.indices, minlength=counts.shape[1])
    rarity = np.log((1 + counts.shape[0]) / (1 + frequency))
    weights = counts.astype(np.float32)
    weights.data = np.log1p(np.abs(weights.data)) * rarity[weights.indices].astype(np.float32)
    return csr_array(unit_rows(weights))


def dot_products(first: Any, second: Any) -> Floats:
    """Return the products of each row of one matrix with each of another, dense or sparse."""
    if isinstance(first, np.ndarray):
        return np.asarray(first @ second.T)
    if first.nnz < LONG_ROW * first.shape[0]:
        return np.asarray((first @ second.T).toarray())
    products = np.zeros((first.shape[0], second.shape[0]))
    for start in range(0, first.shape[1], DENSE_COLUMNS):
        band = slice(start, start + DENSE_COLUMNS)
        products += first[:, band].toarray() @ second[:, band].toarray().T
    return products


def cosines_with_others(rows: Any) -> Floats:
    """Return the cosines between rows of length 1, with -inf for a row and itself."""
    cosines = dot_products(rows, rows)
    np.fill_diagonal(cosines, -np.inf)
    return cosines


def distinct_rows(counts: csr_array, vectors: Float32Array) -> Ints:
    """List the rows that have words and a vector, of which neither repeats an earlier row's."""
    seen: set[bytes] = set()
    distinct = []
    for row, vector in enumerate(vectors):
        cells = slice(*counts.indptr[row : row + 2])
        words = counts.indices[cells].tobytes() + counts.data[cells].tobytes()
        if words and vector.any() and seen.isdisjoint([words, vector.tobytes()]):
            distinct.append(row)
            seen.update([words, vector.tobytes()])
    return np.array(distinct, np.int64)


def _excess_rank(choosing: Floats, ranking: Floats) -> float:
    """Rank each row's nearest neighbour in `choosing` by `ranking`. Ties count half."""
    rows = np.flatnonzero(choosing.max(axis=1) > 0)
    if len(rows) < FEWEST_ROWS:
        return 0.0
    chosen: NDArray[Any] = ranking[rows, choosing[rows].argmax(axis=1)][:, None]
    below = (ranking[rows] < chosen).sum(axis=1) - 1  # The row itself is one of them.
    above = (ranking[rows] > chosen).sum(axis=1)
    return float((below - above).mean() / (2 * (len(ranking) - 2)))


def _mutual_excess(first: Floats, second: Floats) -> float:
    """Take the better direction, since a shared signature can mislead either choice."""
    return max(_excess_rank(first, second), _excess_rank(second, first))


def _says_something(counts: csr_array, error: float) -> bool:
    """Say whether the rows look like prose, or else whether two halves of the columns agree."""
    frequency = np.bincount(counts.indices)
    if np.count_nonzero(frequency == 1) > ONCE_IN_PROSE * np.count_nonzero(frequency):
        return True
    in_first_half = np.random.default_rng(0).random(counts.shape[1]) < 0.5
    by_first_half = cosines_with_others(tf_idf(counts[:, in_first_half]))
    by_second_half = cosines_with_others(tf_idf(counts[:, ~in_first_half]))
    return _mutual_excess(by_first_half, by_second_half) > ERRORS * error


def agreement(counts: csr_array, vectors: Float32Array) -> Agreement:
    """Measure how well the vectors of a sample of rows agree with their counts."""
    rows = distinct_rows(counts, vectors)
    if len(rows) < FEWEST_ROWS:
        return Agreement(excess=0.0, error=np.inf, is_expected=False)
    counts = counts[rows]
    directions = unit_rows(vectors[rows].astype(np.float64))
    by_vectors = cosines_with_others(unit_rows(directions - directions.mean(axis=0)))
    by_words = cosines_with_others(tf_idf(counts))
    with_neighbour = max(1, int((by_words.max(axis=1) > 0).sum()))
    # A uniform rank has the variance 1/12. Two rows often choose each other, and then count as one.
    error = float(np.sqrt(1.5 / 12 / with_neighbour))
    is_expected = len(rows) >= FEWEST_TO_REFUSE and _says_something(counts, error)
    return Agreement(_mutual_excess(by_words, by_vectors), error, is_expected)
