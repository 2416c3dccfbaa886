"""Embeddings as co-occurrence: each row is counted with the landmarks that are nearest to it.

Vectors are centred, scaled to the length `LENGTH` and rounded to whole numbers. Every partial sum
of a dot product is then a whole number below 2^24, which float32 holds exactly. So the cosines do
not depend on the BLAS library, the CPU or the other rows of a batch.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from narrows.kernels.arrays import Float32Array
from narrows.model.landmarks import Landmarks

MOST_LANDMARKS = 3000
SAMPLE = 10 * MOST_LANDMARKS  # the most rows that place the landmarks
NEAREST = 24
# A row's landmarks weigh as much as this many words. So a short text leans on its embedding, and a
# long one on its words.
WEIGHT = 4
LENGTH = 2048
_AT_ONCE = 1024  # the rows whose cosines are held together


def _directions(vectors: NDArray[Any]) -> Float32Array:
    lengths = np.sqrt(np.square(vectors, dtype=np.float64).sum(axis=1, keepdims=True))
    return np.asarray(np.rint(vectors * (LENGTH / np.maximum(lengths, 1e-300))), np.float32)


def _batches(rows: int) -> list[slice]:
    return [slice(start, start + _AT_ONCE) for start in range(0, rows, _AT_ONCE)]


def draw_landmarks(sample: Float32Array) -> Landmarks:
    """Take the first rows of a shuffled sample, and move them by one step of k-means."""
    directions = _directions(sample)
    centre = directions.sum(axis=0, dtype=np.float64) / len(sample)
    rows = _directions(directions - centre)
    first = rows[: max(2, min(MOST_LANDMARKS, len(rows) // 2))]
    nearest = np.concatenate([(rows[cut] @ first.T).argmax(1) for cut in _batches(len(rows))])
    # A landmark that is a copy of an earlier one gets no rows, and is left out.
    members = csr_array((np.ones(len(rows)), (nearest, np.arange(len(rows)))))
    sums = (members @ rows)[np.unique(nearest)]
    return Landmarks(centre, _directions(sums).astype(np.int16))


def centred_directions(landmarks: Landmarks, vectors: Float32Array) -> Float32Array:
    """Return the directions of some vectors from the centre, as the landmarks are given."""
    return _directions(_directions(vectors) - landmarks.centre)


def landmark_weights(landmarks: Landmarks, vectors: Float32Array) -> csr_array:
    """Return the weights of each row's nearest landmarks, with shape (rows, landmarks).

    A weight is a landmark's cosine less that of the first one that is left out, and a row's add
    up to `WEIGHT`. A vector of zeros stands for a missing one, and gets none.
    """
    count = len(landmarks.points)
    kept, points = min(NEAREST, count // 4 + 1, count - 1), landmarks.points.astype(np.float32).T
    columns = np.zeros((len(vectors), kept + 1), np.int32)
    values = np.zeros(columns.shape)
    for cut in _batches(len(vectors)):
        cosines = centred_directions(landmarks, vectors[cut]) @ points
        # Ties for the last place all get the weight 0, so it does not matter which is taken.
        columns[cut] = np.argpartition(cosines, count - kept - 1)[:, count - kept - 1 :]
        values[cut] = np.take_along_axis(cosines, columns[cut], axis=1)
    values -= values.min(axis=1, keepdims=True)
    values *= WEIGHT * vectors.any(axis=1, keepdims=True)
    values /= np.maximum(values.sum(axis=1, keepdims=True) / WEIGHT, 1)
    starts = np.arange(len(vectors) + 1) * (kept + 1)
    weights = csr_array((values.ravel(), columns.ravel(), starts), (len(vectors), count))
    weights.eliminate_zeros()
    return weights
