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


def directions(vectors, centre, length):
    offsets = [vector - centre for vector in vectors.astype(float)]
    return np.array([np.rint(length * unit(row)) if row.any() else row for row in offsets])


def nearest(rows, points, ranks):
    """Return the points with the largest dot products, the earlier first, and those products."""
    products = rows.astype(np.int64) @ points.astype(np.int64).T
    order = np.argsort(-products, axis=1, kind="stable")[:, :ranks]
    return order, np.take_along_axis(products, order, axis=1)


def nearest_in_cells(row, points, ranks, cells, probed, length):
    cell_of_point = np.repeat(np.arange(len(cells)), cells)
    sums = np.array([points[cell_of_point == cell].sum(axis=0) for cell in range(len(cells))])
    [near_cells], _ = nearest(row[None], directions(sums, 0, length), probed)
    candidates = np.flatnonzero(np.isin(cell_of_point, near_cells))
    [order], _ = nearest(row[None], points[candidates], ranks)
    return candidates[order]
