"""Founding the themes of a sample again, on all the rows of a large data set.

The sample's clusters are the *seeds*. Each row founds the theme whose seed suits it best, unless it
founds a rare theme. That follows from the row's counts and a short list, so no task needs an array
of holders, and a repeat has the holder of its original.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import eye_array

from narrows.kernels.arrays import Labels
from narrows.model.taxonomy import Sums
from narrows.taxonomy.changes.rare import Misfits, RareThemes, misfits_in, rare_themes
from narrows.taxonomy.layering import Founders
from narrows.taxonomy.placing import Alignment, Rows
from narrows.taxonomy.sums import sums_of, total
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy


@dataclass(frozen=True)
class SeedHolders:
    """Gives the holders of a block's rows."""

    seeds: Taxonomy
    rare: Founders | None = None

    def __call__(self, source: Alignment, block: int, rows: Rows) -> Labels:
        holders = self.seeds.placer.choose(rows).best
        if self.rare:
            of_rare = self.rare(source, block, rows)
            holders = np.where(of_rare < 0, holders, of_rare)
        dataset = source.dataset
        is_held = dataset.distinct_in(block)
        if not is_held.all():  # A non-answer founds nothing, and repeats nothing.
            is_held |= dataset.originals(dataset.spans[block]) >= 0
        return np.where(is_held, holders, np.int32(-1))


class Founding(NamedTuple):
    sums: Sums  # of the founders of the sample's leaves, and then of those of the rare themes
    holders: SeedHolders
    rare: RareThemes | None = None


def _found_block(
    seeds: Taxonomy, source: Alignment, block: int, seeks_rare: bool
) -> tuple[Sums, Misfits]:
    """Return the sums of a block's distinct rows by holder, without any misfits, and those."""
    dataset = source.dataset
    rows = source.rows(block)
    choice = seeds.placer.choose(rows)
    worst = misfits_in(seeds, block, rows, choice) if seeks_rare else np.empty(0, np.int64)
    holders = np.where(dataset.distinct_in(block), choice.best, np.int32(-1))
    misfits = Misfits(rows.counts[worst], seeds.numbers_in(0, block)[worst], holders[worst])
    holders[worst] = -1
    leaves = len(seeds.state.leaves)
    return sums_of(rows.counts, holders, leaves, "counts", dataset.landmark_columns), misfits


def found_on_all(
    seeds: Taxonomy, source: Alignment, min_size: int, tasks: Tasks, seeks_rare: bool
) -> Founding:
    """Give every distinct row a holder, in one pass. `seeds` has the sums of the sample."""
    dataset = source.dataset
    blocks = [block for block, span in enumerate(dataset.spans) if span.start < dataset.distinct]
    calls = [partial(_found_block, seeds, source, block, seeks_rare) for block in blocks]
    by_block = []

    def sums_by_block() -> Iterator[Sums]:
        for sums, misfits in tasks("Founding themes", calls):
            by_block.append(misfits)
            yield sums

    others = total(sums_by_block())
    misfits = Misfits.joined(by_block)
    leaves = len(others.sizes)

    def with_misfits(holders: Labels, k: int) -> Sums:
        widened = others.pooled(eye_array(k, leaves, format="csr"))
        return widened.plus(sums_of(misfits.counts, holders, k, "counts", dataset.landmark_columns))

    founders = with_misfits(misfits.holders, leaves)
    rare = rare_themes(seeds, founders, misfits, min_size, tasks)
    if rare is None:
        return Founding(founders, SeedHolders(seeds))
    is_rare = rare.founded >= 0
    holders = np.where(is_rare, rare.founded + leaves, misfits.holders)
    listed = Founders.of(misfits.numbers[is_rare], holders[is_rare], first=0)
    sums = with_misfits(holders, leaves + len(rare.themes))
    return Founding(sums, SeedHolders(seeds, listed), rare)
