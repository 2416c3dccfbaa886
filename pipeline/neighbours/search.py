"""Exact nearest-neighbour search, one part of the rows at a time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from narrows.errors import InputError
from narrows.kernels.arrays import Floats, Ints, Labels, aligned_zeros
from narrows.kernels.neighbours import NO_NEIGHBOUR, Heaps, Scoring, search_tile
from narrows.kernels.shared_features import QUERY_GROUP, STRIP, Queries, Tile, dense_share
from narrows.kernels.simd import LANES
from narrows.matrix.blocked import Matrix, as_block, per_matrix, stored_order
from narrows.matrix.square import keep_entries
from narrows.matrix.statistics import column_sums
from narrows.model.graph import NeighbourSpec
from narrows.model.latent import latent_rank
from narrows.neighbours.measures import Measure, Side, measure_of
from narrows.preprocess.latent import latent_points
from narrows.preprocess.weighting import are_points, weighted

PART_ROWS = 4096
TILE_ROWS = 2048  # A row's sums with a tile then stay in the fastest cache.
MAX_PART_PAIRS = 2**25


def _spans(rows: int, length: int) -> list[range]:
    return [range(start, min(start + length, rows)) for start in range(0, rows, length)]


def parts(rows: int) -> list[range]:
    """Split the rows into the ranges whose neighbours are found by one task each."""
    return _spans(rows, PART_ROWS)


def _prepare(
    matrix: Matrix, span: range, side: Side, common: NDArray[np.bool_], points: bool
) -> tuple[csr_array, csr_array, Floats]:
    """Return some rows as one side of a measure: common features, rare features and row constants.

    Unless the rows are `points`, an empty row's constant is NaN, so that it neither has neighbours
    nor is one.
    """
    rows = matrix.take(span.start, span.stop)
    rows.eliminate_zeros()
    rows.data, constants = side(as_block(rows))
    constants = np.where((np.diff(rows.indptr) > 0) | points, constants, np.nan)
    return rows[:, common], keep_entries(rows, ~common[rows.indices]), constants


def _tiles(
    matrix: Matrix, side: Side, common: NDArray[np.bool_], points: bool
) -> Iterator[tuple[Tile, Floats]]:
    """Yield the candidate rows in tiles, each with its rows' constants, padded with NaN.

    A tile holds the common features as dense strips, and the rare ones as an inverted index.
    """
    for span in _spans(matrix.shape[0], TILE_ROWS):
        frequent, rare, constants = _prepare(matrix, span, side, common, points)
        strips, inverted = -(-len(span) // STRIP), rare.tocsc()
        dense = aligned_zeros(strips * frequent.shape[1], STRIP)
        dense = dense.reshape(strips, frequent.shape[1], STRIP)
        row, column = frequent.tocoo().coords
        dense[row // STRIP, column, row % STRIP] = frequent.data
        lists = inverted.indptr.astype(np.int64), inverted.indices.astype(np.uint16)
        tile = Tile(span.start, dense, *lists, np.pad(inverted.data, (0, LANES)))
        yield tile, np.pad(constants, (0, strips * STRIP - len(constants)), constant_values=np.nan)


@per_matrix
def _row_order(matrix: Matrix) -> tuple[Ints, Ints]:
    """Return each stored row's input position, padded by a strip, and the inverse permutation."""
    position = stored_order(matrix.shape[0])
    return np.pad(position, (0, STRIP)), np.argsort(position)


def _floor(spec: NeighbourSpec, measure: Measure) -> float:
    """Return the lowest score that a neighbour may have."""
    if not spec.proximity.is_distance:
        return spec.bound or float(np.finfo(float).tiny)
    power = 2 if measure.squared else 1
    return -np.inf if spec.bound is None else -(spec.bound**power)


def find_neighbours(
    matrix: Matrix,
    spec: NeighbourSpec,
    part: range,
    new: Matrix | None = None,
    sets: Labels | None = None,
) -> csr_array:
    """Return the similarities or distances from some rows to their neighbours: (len(part), rows).

    Ties go to the row that came first in the input. With `new`, `part` selects rows of `new`, and
    their neighbours are found in `matrix`. `sets` assigns each row to set 0, set 1 or neither (-1),
    and a row's neighbours then come from the other set.

    Whether a feature is common is decided on the whole matrix, so that a pair's terms are added in
    the same order wherever the pair is met.
    """
    if rank := latent_rank(matrix, spec.dimensions):
        matrix, new = latent_points(matrix, rank), new and latent_points(matrix, rank, new)
        spec = replace(spec, proximity=replace(spec.proximity, weighting="counts"))
    rows = matrix.shape[0]
    weights = weighted(matrix, spec.proximity)
    measure = measure_of(spec.proximity, matrix.shape[1])
    common = column_sums(matrix, presence=True) > dense_share(measure.term) * rows
    points = are_points(matrix, spec.proximity)
    queries = weighted(matrix, spec.proximity, new) if new else weights
    frequent, rare, constants = _prepare(queries, part, measure.query, common, points)
    first = rows + STRIP if new else part.start  # A row is not its own neighbour.
    asking = Queries(first, as_block(frequent), as_block(rare))
    scoring = Scoring(measure.term, measure.form, _floor(spec, measure))
    position, place = _row_order(matrix)
    side = np.zeros(len(part), np.int32)  # the row of `by_side` that each query row uses
    if sets is not None:
        side = sets[part.start : part.stop] + np.int32(1)

    def search(capacity: Ints) -> Heaps:
        indptr = np.concatenate([[0], np.cumsum(capacity)])
        if indptr[-1] > MAX_PART_PAIRS:
            raise InputError(
                f"{len(part):,} rows would have {indptr[-1]:,} neighbours in all; the limit is "
                f"{MAX_PART_PAIRS:,}. Set a lower top or a higher threshold."
            )
        scores = np.full(indptr[-1], scoring.floor)
        names = np.full(indptr[-1], NO_NEIGHBOUR)
        heaps = Heaps(indptr, scores, names, np.zeros(len(part), np.int64))
        for tile, tile_constants in _tiles(weights, measure.candidate, common, points):
            width = len(tile_constants)
            sums, scratch = aligned_zeros(QUERY_GROUP, width), np.zeros(width)
            ids = position[tile.first : tile.first + width]
            by_side = tile_constants[None]
            if sets is not None:
                tile_sets = np.resize(sets[tile.first : tile.first + width], width)
                by_side = np.where(tile_sets == np.array([[2], [1], [0]]), tile_constants, np.nan)
            search_tile(asking, constants, side, tile, by_side, ids, scoring, heaps, sums, scratch)
        return heaps

    capacity = np.full(len(part), min(spec.top or rows, rows - (new is None)))
    if spec.bound is not None:  # A first search with empty heaps counts the neighbours.
        capacity = search(0 * capacity).offered
    heaps = search(capacity)

    found = heaps.names != NO_NEIGHBOUR
    values = heaps.scores[found]
    if spec.proximity.is_distance:
        values = np.sqrt(np.maximum(-values, 0)) if measure.squared else np.maximum(-values, 0)
    indptr = np.concatenate([[0], np.cumsum(found)])[heaps.indptr]
    lists = csr_array((values, place[heaps.names[found]], indptr), shape=(len(part), rows))
    return lists.sorted_indices()
