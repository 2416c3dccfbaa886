"""The geometry of the map of themes and of the flow between the k, with y running down."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from narrows.matrix.classes import contingency
from narrows.model.summary import Summary
from narrows.report.outline import ROOT, Item, Outline

FLOW_LEVELS = 5  # the most values of k in the flow
FLOW_CLUSTERS = 200  # the largest k there, since more names than that fit on no page
THIN_FLOW = 0.04  # A band is left out if it is below this share of the smaller of its clusters.
LINE = 15  # the height that a name needs


class Box(NamedTuple):
    item: Item
    x: float
    y: float
    width: float
    height: float


def _tiles(items: list[Item], x: float, y: float, width: float, height: float) -> Iterator[Box]:
    """Divide a rectangle by size, halving the items and cutting across the longer side."""
    if len(items) == 1:
        yield Box(items[0], x, y, width, height)
        return
    shares = np.cumsum([max(1, item.size) for item in items]) / sum(
        max(1, item.size) for item in items
    )
    cut = int(np.abs(shares[:-1] - 0.5).argmin())
    first, second, share = items[: cut + 1], items[cut + 1 :], float(shares[cut])
    if width > 1.6 * height:  # Wide tiles suit names.
        yield from _tiles(first, x, y, width * share, height)
        yield from _tiles(second, x + width * share, y, width * (1 - share), height)
    else:
        yield from _tiles(first, x, y, width, height * share)
        yield from _tiles(second, x, y + height * share, width, height * (1 - share))


def tree_map(outline: Outline, width: float, height: float) -> Iterator[Box]:
    """Yield a tile for each theme. That of a group is followed by those inside it."""
    pending = [(ROOT, 0.0, 0.0, width, height)]
    for top, *space in pending:
        for box in _tiles([outline.items[id] for id in outline.children[top]], *space):
            yield box
            if box.item.id in outline.children:
                pending.append((box.item.id, *box[1:]))


class Bar(NamedTuple):
    item: Item
    column: int
    y: float
    height: float


class Band(NamedTuple):
    """The rows that a bar shares with one in the next column."""

    target: Bar
    left: float  # the top of the band at each end
    right: float
    height: float


class Flow(NamedTuple):
    ks: list[int]
    omitted: list[int]
    bars: list[Bar]
    bands: list[Band]
    height: float


def _drawn_ks(every: list[int], shown: int) -> list[int]:
    """Choose a few k that are spaced geometrically, with `shown` among them if it can be drawn."""
    ks = np.array([k for k in every if k <= FLOW_CLUSTERS])
    if len(ks) <= FLOW_LEVELS:
        return [*ks.tolist()]
    last = shown if shown in ks[FLOW_LEVELS - 1 :] else ks[-1]
    chosen = [int(ks[np.abs(ks - k).argmin()]) for k in np.geomspace(ks[0], last, FLOW_LEVELS)]
    if shown in ks:
        chosen[int(np.abs(np.array(chosen) - shown).argmin())] = shown
    return sorted({*chosen})


def flow(outline: Outline, summary: Summary) -> Flow | None:
    """Lay out the clusters of a few k as columns of bars, or return None if there is only one k."""
    every = [*outline.levels]
    if len(ks := _drawn_ks(every, summary.leaf_k)) < 2:
        return None
    scale = max(240, 0.6 * LINE * ks[-1]) / outline.rows
    per_sampled_row = outline.rows / summary.labels.shape[1]
    columns = [sorted(outline.levels[k], key=lambda id: outline.items[id].place) for k in ks]
    slots = [[max(LINE, scale * outline.items[id].size + 3) for id in ids] for ids in columns]
    height, bars, bands = max(map(sum, slots)), dict[tuple[int, str], Bar](), []
    for column, (ids, own) in enumerate(zip(columns, slots, strict=True)):
        room = np.array(own) + (height - sum(own)) / len(own)
        for id, middle in zip(ids, (np.cumsum(room) - room / 2).tolist(), strict=True):
            extent = scale * outline.items[id].size
            bars[column, id] = Bar(outline.items[id], column, middle - extent / 2, extent)
    for column, pair in enumerate(pairwise(ks)):
        table = contingency(*(summary.labels[every.index(k)] for k in pair))
        links = [
            (
                bars[column, outline.levels[pair[0]][a]],
                bars[column + 1, outline.levels[pair[1]][b]],
                scale * rows * per_sampled_row,
            )
            for a, b, rows in zip(table.row, table.col, table.data.tolist(), strict=True)
        ]
        used: dict[tuple[int, str], float] = {}
        for source, target, extent in sorted(links, key=lambda link: (link[0].y, link[1].y)):
            ends = [(bar.column, bar.item.id) for bar in (source, target)]
            left, right = (bars[end].y + used.get(end, 0) for end in ends)
            used |= {end: used.get(end, 0) + extent for end in ends}
            if extent >= THIN_FLOW * min(source.height, target.height):
                bands.append(Band(target, left, right, extent))
    return Flow(ks, [k for k in every if k not in ks], [*bars.values()], bands, height)
