"""Landmark weights in floating point, one row at a time."""

import numpy as np


def unit(vector):
    return vector / np.linalg.norm(vector)


def weights(centre, points, vectors, nearest, total):
    found = np.zeros((len(vectors), len(points)))
    for row, vector in zip(found, vectors, strict=True):
        cosines = np.array([unit(unit(vector) - centre) @ unit(point * 1.0) for point in points])
        row[:] = np.maximum(cosines - np.sort(cosines)[-nearest - 1], 0)
        row *= total / row.sum()
    return found
