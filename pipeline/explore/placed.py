"""Where every row is at one revision, and how clearly it belongs there."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from narrows.explore.shelf import Shelf
from narrows.kernels.arrays import Float32Array, Labels, Mask
from narrows.model.taxonomy import RANKS
from narrows.taxonomy.taxonomy import Taxonomy


class Placed(NamedTuple):
    theme: Labels
    runner_up: Labels
    is_outlier: Mask
    is_moved: Mask
    # How far its score in its theme is above that in the next, over the root of its length.
    lead: Float32Array


def _scores_table(taxonomy: Taxonomy, part: int, block: int) -> pa.Table:
    """Return each row's best few themes, as they were founded, with its scores."""
    rows = taxonomy.alignment(part).rows(block)
    choice = taxonomy.placer.choose(rows, taxonomy.holders(part, block), RANKS)
    scores = choice.scores / np.sqrt(rows.counts.sum(axis=1).clip(min=1))[:, None]
    return pa.table({"theme": choice.ranked.ravel(), "score": scores.astype(np.float32).ravel()})


def _leads(taxonomy: Taxonomy, shelf: Shelf, part: int, block: int, own: Labels) -> Float32Array:
    state = taxonomy.state
    founding = [layer for layer in state.layers if layer.founders != ""]
    building = partial(_scores_table, taxonomy, part, block)
    table = shelf.table(taxonomy.datasets[part], f"scores{block}", founding, building)
    themes = state.after_merges(table["theme"].to_numpy().reshape(-1, RANKS).T)
    scores = table["score"].to_numpy().reshape(-1, RANKS).T
    is_own = themes == own
    return np.asarray((scores * is_own).max(axis=0) - (scores * ~is_own).max(axis=0))


def _placed_in(taxonomy: Taxonomy, shelf: Shelf, part: int, block: int) -> Placed:
    placement = taxonomy.placement(part, block)
    has_scores = taxonomy.fitted.metadata["kind"] == "counts"
    no_leads = np.zeros(len(placement.fit), np.float32)
    return Placed(
        theme=taxonomy.state.live(placement.theme),
        runner_up=placement.runner_up(taxonomy.state),
        is_outlier=taxonomy.outliers(placement),
        is_moved=taxonomy.moved_in(part, block),
        lead=_leads(taxonomy, shelf, part, block, placement.theme) if has_scores else no_leads,
    )


def placed_rows(taxonomy: Taxonomy, shelf: Shelf) -> Placed:
    blocks = [_placed_in(taxonomy, shelf, *block) for block in taxonomy.blocks()]
    return Placed._make(map(np.concatenate, zip(*blocks, strict=True)))
