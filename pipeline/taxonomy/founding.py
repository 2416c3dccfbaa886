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

from narrows.kernels.arrays import Ints, Labels
from narrows.model.taxonomy import Sums
from narrows.store.datasets import StoredDataset
from narrows.store.taxonomy import layers
from narrows.store.taxonomy.samples import Sample
from narrows.taxonomy.changes.rare import (
    FEWEST_MISFITS,
    Misfits,
    RareThemes,
    misfits_in,
    rare_themes,
)
from narrows.taxonomy.layering import Founders, Totals, save_totals
from narrows.taxonomy.placing import Alignment, Rows
from narrows.taxonomy.sums import sums_of, total
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy, added_layers

FOUNDERS_PER_SAMPLED = 3  # More would hardly change a theme, and its sums would go on growing.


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
    sizes: Ints  # the founders of each of the sample's leaves, and then of each rare theme
    holders: SeedHolders
    rare: RareThemes | None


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


def _save(seeds: Taxonomy, key: str, sums: Sums) -> None:
    if not seeds.store.collection(layers.SUMS).find(key):
        totals = Totals(sums, np.zeros_like(sums.sizes))
        save_totals(seeds.store, key, totals, seeds.vocabulary, seeds.length)


def _sum_all_but_misfits(
    seeds: Taxonomy, key: str, founders: int, tasks: Tasks, seeks_rare: bool
) -> Misfits:
    """Store the sums of the other founders under a key, and return the misfits."""
    source = seeds.alignment(0)
    searched = source.dataset.distinct if seeks_rare else founders
    calls = [
        partial(_found_block, seeds, source, block, founders, seeks_rare)
        for block, span in enumerate(source.dataset.spans)
        if span.start < searched
    ]
    by_block = []

    def sums_by_block() -> Iterator[Sums]:
        for sums, misfits in tasks("Founding themes", calls):
            by_block.append(misfits)
            yield sums

    _save(seeds, key, total(sums_by_block()))
    return Misfits.joined(by_block)


def _with_misfits(seeds: Taxonomy, key: str, misfits: Misfits, holders: Labels, k: int) -> Sums:
    """Return the sums under a key for k themes, with the misfits added to their holders'."""
    artifact = seeds.store.require_artifact(layers.SUMS, key)
    sums = sums_of(misfits.counts, holders, k, "counts", seeds.fitted.landmark_columns)
    stored = [(artifact, np.array(artifact.record["leaves"], np.int32))]
    return sums.plus(added_layers(stored, np.arange(k, dtype=np.int32), misfits.counts.shape[1]))


def _store_founders(
    seeds: Taxonomy, of_others: str, key: str, misfits: Misfits, min_size: int
) -> tuple[Ints, RareThemes | None]:
    """Give the misfits to any rare themes and otherwise to their holders, and store the sums."""
    leaves = len(seeds.state.leaves)
    sums = _with_misfits(seeds, of_others, misfits, misfits.holders, leaves)
    rare = None
    if len(misfits.numbers) >= FEWEST_MISFITS:
        rare = rare_themes(seeds, sums, misfits, min_size)
    if rare:
        holders = np.where(rare.founded < 0, misfits.holders, rare.founded + leaves)
        sums = _with_misfits(seeds, of_others, misfits, holders, leaves + len(rare.themes))
    _save(seeds, key, sums)
    return sums.sizes, rare


def found_again(
    seeds: Taxonomy,
    sample: Sample,
    keys: tuple[str, str],
    min_size: int,
    tasks: Tasks,
    seeks_rare: bool,
) -> Founding:
    """Find the founders of every theme, in one pass. `seeds` has the sums of the sample.

    Their sums are stored under two `keys`: first without the misfits, and then whole.
    """
    founders = min(sample.whole.distinct, FOUNDERS_PER_SAMPLED * sample.rows)
    misfits = _sum_all_but_misfits(seeds, keys[0], founders, tasks, seeks_rare=seeks_rare)
    storing = partial(_store_founders, seeds, *keys, misfits, min_size)
    [(sizes, rare)] = tasks("Seeking rare themes", [storing])
    listed = None
    if rare:
        is_rare = rare.founded >= 0
        themes = rare.founded[is_rare] + len(seeds.state.leaves)
        listed = Founders.of(misfits.numbers[is_rare], themes, first=0)
    return Founding(sizes, SeedHolders(seeds, founders, listed), rare)
