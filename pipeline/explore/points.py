"""The points that the explorer's map draws: all the rows, or a sample of each input."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from narrows.explore.index import Index
from narrows.explore.shelf import Shelf
from narrows.kernels.arrays import Float32Array, Ints
from narrows.query.maps.layout import Layout
from narrows.store.taxonomy.maps import map_key
from narrows.taxonomy.taxonomy import Taxonomy

MOST_POINTS = 200_000


class Points(NamedTuple):
    places: Ints
    xy: Float32Array


def _points_table(layout: Layout, part: int, block: int, count: int) -> pa.Table:
    return pa.table({"xy": layout.points_of(part, block, count).ravel()})


def _sampled_rows(taxonomy: Taxonomy) -> list[int]:
    """Return how many of each input's first rows are drawn. The distinct ones are shuffled."""
    if taxonomy.starts[-1] <= MOST_POINTS:
        return [dataset.rows for dataset in taxonomy.datasets]
    distinct = [dataset.distinct for dataset in taxonomy.datasets]
    return [min(own, own * MOST_POINTS // sum(distinct)) for own in distinct]


def points_of(taxonomy: Taxonomy, index: Index, shelf: Shelf, layout: Layout) -> Points:
    wanted = _sampled_rows(taxonomy)
    places, pieces = [], []
    for (part, block), start in zip(index.blocks, index.starts, strict=False):
        dataset = taxonomy.datasets[part]
        span = dataset.spans[block]
        count = min(span.stop, wanted[part]) - span.start
        if count > 0:
            building = partial(_points_table, layout, part, block, count)
            table = shelf.table(
                dataset, f"points{block}", (map_key(taxonomy.fitted), count), building
            )
            places.append(start + np.arange(count))
            pieces.append(table["xy"].to_numpy().reshape(-1, 2))
    every = Points(np.concatenate(places), np.vstack(pieces))
    is_drawn = np.isfinite(every.xy[:, 0]) & index.is_there[every.places]
    return Points(every.places[is_drawn], every.xy[is_drawn])
