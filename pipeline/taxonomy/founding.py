"""Founding the themes of a sample again, on many more rows of a large data set.

The sample's clusters are the *seeds*. Each of the first stored rows founds the theme whose seed
suits it best, and a few others may found rare themes. So a row's holder follows from its counts and
two bounded lists, no task needs an array of holders, and a repeat has the holder of its original.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import eye_array

from narrows.kernels.arrays import Labels
from narrows.model.taxonomy import Sums
from narrows.store.datasets import StoredDataset
from narrows.store.taxonomy.samples import Sample
from narrows.taxonomy.changes.rare import (
    FEWEST_MISFITS,
    Misfits,
    RareThemes,
    misfits_in,
    rare_themes,
)
from narrows.taxonomy.layering import Founders
from narrows.taxonomy.placing import Alignment, Rows
from narrows.taxonomy.sums import sums_of, total
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy

FOUNDERS_PER_SAMPLED = 5  # More would hardly change a theme, and its sums would go on growing.


@dataclass(frozen=True)
class SeedHolders:
    """Gives the holders of a block's rows."""

    seeds: Taxonomy
    founders: int  # So many of the first stored rows found the themes of the sample.
    rare: Founders | None = None

    def _founds(self, dataset: StoredDataset, block: int) -> NDArray[np.bool_]:
        """Mark the rows of a block that are among the first, or that repeat one of those."""
        span = dataset.spans[block]
        founds = np.arange(span.start, span.stop) < self.founders
        if span.stop > dataset.distinct:
            first = dataset.position_in(slice(0, self.founders))
            founds |= np.isin(dataset.originals(span), first, kind="sort")
        return founds

    def __call__(self, source: Alignment, block: int, rows: Rows) -> Labels:
        founds = self._founds(source.dataset, block)
        holders = np.full(len(founds), -1, np.int32)
        if founds.any():
            holders[founds] = self.seeds.placer.choose(rows.only(founds)).best
        if self.rare is None:
            return holders
        of_rare = self.rare(source, block, rows)
        return np.where(of_rare < 0, holders, of_rare)


class Founding(NamedTuple):
    sums: Sums  # of the founders of the sample's leaves, and then of those of the rare themes
    holders: SeedHolders
    rare: RareThemes | None = None


def _found_block(
    seeds: Taxonomy, source: Alignment, block: int, founders: int, seeks_rare: bool
) -> tuple[Sums, Misfits]:
    """Return the sums of a block's founders by holder, without any misfits, and its misfits."""
    dataset = source.dataset
    span = dataset.spans[block]
    rows = source.rows(block)
    choice = seeds.placer.choose(rows)
    worst = misfits_in(seeds, block, rows, choice) if seeks_rare else np.empty(0, np.int64)
    holders = np.where(np.arange(span.start, span.stop) < founders, choice.best, np.int32(-1))
    numbers = seeds.numbers_in(0, block)
    misfits = Misfits(rows.counts[worst], numbers[worst], choice.best[worst], holders[worst])
    holders[worst] = -1
    leaves = len(seeds.state.leaves)
    return sums_of(rows.counts, holders, leaves, "counts", dataset.landmark_columns), misfits


def found_again(
    seeds: Taxonomy, sample: Sample, min_size: int, tasks: Tasks, seeks_rare: bool
) -> Founding:
    """Find the founders of every theme, in one pass. `seeds` has the sums of the sample."""
    source = seeds.alignment(0)
    dataset = source.dataset
    founders = min(dataset.distinct, FOUNDERS_PER_SAMPLED * sample.rows)
    searched = dataset.distinct if seeks_rare else founders
    calls = [
        partial(_found_block, seeds, source, block, founders, seeks_rare)
        for block, span in enumerate(dataset.spans)
        if span.start < searched
    ]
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

    sums = with_misfits(misfits.holders, leaves)
    rare = None
    if len(misfits.numbers) >= FEWEST_MISFITS:
        [rare] = tasks(
            "Seeking rare themes", [partial(rare_themes, seeds, sums, misfits, min_size)]
        )
    if rare is None:
        return Founding(sums, SeedHolders(seeds, founders))
    is_rare = rare.founded >= 0
    holders = np.where(is_rare, rare.founded + leaves, misfits.holders)
    listed = Founders.of(misfits.numbers[is_rare], holders[is_rare], first=0)
    sums = with_misfits(holders, leaves + len(rare.themes))
    return Founding(sums, SeedHolders(seeds, founders, listed), rare)
