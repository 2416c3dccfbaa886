"""Embeddings as co-occurrence: each row is counted with the landmarks that are nearest to it."""

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Float32Array, Ints
from narrows.model.landmarks import Landmarks
from narrows.preprocess.nearest import (
    Directions,
    directions,
    find_cells,
    mean_directions,
    nearest,
)

USUAL_LANDMARKS = 3000  # Up to this many, a row is compared with every one.
MOST_LANDMARKS = 12_000
ROWS_PER_LANDMARK = 64  # in a corpus that gets more than the usual number
USUAL_SAMPLE = 30_000  # the rows that place the landmarks
LEAST_SAMPLE_PER_LANDMARK = 5
NEAREST = 24
# A row's landmarks weigh as much as this many words. So a short text leans on its embedding, and a
# long one on its words.
WEIGHT = 4


def most_landmarks(rows: int) -> int:
    """Return how many landmarks a corpus may have. A larger one can hold more themes."""
    return min(max(USUAL_LANDMARKS, rows // ROWS_PER_LANDMARK), MOST_LANDMARKS)


def sample_size(landmarks: int) -> int:
    return max(USUAL_SAMPLE, LEAST_SAMPLE_PER_LANDMARK * landmarks)


def _cell_sizes(cell_of_point: Ints) -> tuple[int, ...]:
    _, sizes = np.unique(cell_of_point, return_counts=True)
    return tuple(sizes.tolist()) if len(sizes) > 1 else ()


def draw_landmarks(sample: Directions, most: int = USUAL_LANDMARKS) -> Landmarks:
    """Take the first `directions` of a shuffled sample, and move them by one step of k-means."""
    centre = sample.sum(axis=0, dtype=np.int64) / len(sample)
    rows = directions(sample, centre)
    points = rows[: max(2, min(most, len(rows) // 2))]
    cell_of_point = np.zeros(len(points), np.int64)
    if len(points) > USUAL_LANDMARKS:
        cell_of_point = find_cells(points)
        by_cell = np.argsort(cell_of_point, kind="stable")
        points = points[by_cell]
        cell_of_point = cell_of_point[by_cell]
    labels = nearest(rows, points, ranks=1, cells=_cell_sizes(cell_of_point)).points[:, 0]
    # A landmark that is a copy of an earlier one gets no rows, and is left out.
    cells = _cell_sizes(cell_of_point[np.unique(labels)])
    return Landmarks(centre, mean_directions(rows, labels), cells)


def centred_directions(landmarks: Landmarks, vectors: Float32Array) -> Directions:
    """Return the directions of some vectors from the centre, as the landmarks are given."""
    return directions(directions(vectors), landmarks.centre)


def landmark_weights(landmarks: Landmarks, vectors: Float32Array) -> csr_array:
    """Return the weights of each row's nearest landmarks, with shape (rows, landmarks).

    A weight is a landmark's cosine less that of the first one that is left out, and a row's add
    up to `WEIGHT`. A vector of zeros stands for a missing one, and gets none.
    """
    count = len(landmarks.points)
    ranks = min(NEAREST, count // 4 + 1, count - 1) + 1
    rows = centred_directions(landmarks, vectors)
    columns, products = nearest(rows, landmarks.points, ranks, landmarks.cells)
    values = products - products[:, -1:]
    values *= WEIGHT * vectors.any(axis=1, keepdims=True)
    values /= np.maximum(values.sum(axis=1, keepdims=True) / WEIGHT, 1)
    starts = np.arange(len(vectors) + 1) * ranks
    weights = csr_array((values.ravel(), columns.ravel(), starts), (len(vectors), count))
    weights.eliminate_zeros()
    return weights
