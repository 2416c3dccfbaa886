"""The steps that make a layer from labelled rows: a task sums each block, and one places it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Float32Array, Ints, Labels
from narrows.matrix.blocked import in_memory
from narrows.model.result import to_input_order
from narrows.model.taxonomy import RANKS, Placement, Sums, summed_rows
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.store.taxonomy import layers
from narrows.store.taxonomy.layers import Vocabulary
from narrows.taxonomy.markers import typical_of
from narrows.taxonomy.mixture import distributions, summed
from narrows.taxonomy.placing import Alignment, Placer, Rows, moves_of, too_small
from narrows.taxonomy.steering.labelled import given_leaves
from narrows.taxonomy.sums import rank_in_cluster, sums_of, total
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy

FALSE_ALARMS = 0.03  # the share of ordinary rows that are flagged as outliers
TRIED = 6  # So many times the fewest rows of a theme are scored, to show that it keeps enough.

# The theme that each row has founded: an array in stored order, or a function for each block.
Holders = Labels | Callable[[Alignment, int, Rows], Labels]


class Totals(NamedTuple):
    """The sums of some rows by theme, and the repeats that each theme has besides."""

    sums: Sums
    repeats: Ints


def totals_of(
    dataset: StoredDataset,
    counts: csr_array,
    labels: Labels,
    is_distinct: Any,
    k: int,
    landmarks: slice,
) -> Totals:
    once = np.where(is_distinct, labels, np.int32(-1))
    repeats = np.bincount(labels[(labels >= 0) & ~is_distinct], minlength=k)
    return Totals(sums_of(counts, once, k, dataset.metadata["kind"], landmarks), repeats)


def added_up(by_block: Iterable[Totals]) -> Totals:
    repeats: list[Ints] = []

    def sums() -> Iterator[Sums]:
        for totals in by_block:
            repeats[:] = [sum(repeats, totals.repeats)]
            yield totals.sums

    return Totals(total(sums()), *repeats)


def save_totals(store: Store, key: str, by_id: Totals, added: Vocabulary, length: float) -> None:
    """Store the sums of those ids that have any rows."""
    sums, repeats = by_id
    leaves = np.flatnonzero(sums.sizes + repeats)
    kept = sums if len(leaves) == len(repeats) else sums.only(leaves)
    layers.save_sums(store, key, leaves, kept, added, length, repeats[leaves])


def _sum_block(source: Alignment, block: int, labels: Labels, k: int, landmarks: slice) -> Totals:
    dataset = source.dataset
    counts = source.rows(block).counts
    return totals_of(dataset, counts, labels, dataset.distinct_in(block), k, landmarks)


def sum_blocks(source: Alignment, labels: Labels, k: int, landmarks: slice, tasks: Tasks) -> Totals:
    """Return the sums of a data set's rows, given their labels below k in stored order."""
    spans = enumerate(source.dataset.spans)
    calls = [partial(_sum_block, source, b, labels[span], k, landmarks) for b, span in spans]
    return added_up(tasks("Summing themes", calls))


@dataclass(frozen=True)
class Founders:
    """A short list of the rows that have founded a theme, which gives the holders of a block."""

    numbers: Ints  # across the inputs, in ascending order
    themes: Labels
    first: int  # the number of the first row of the input that is placed

    @classmethod
    def of(cls, numbers: Ints, themes: Labels, first: int) -> "Founders":
        order = np.argsort(numbers)
        return cls(numbers[order], themes[order], first)

    def __call__(self, source: Alignment, block: int, rows: Rows) -> Labels:
        """A repeat is held out as its original was."""
        dataset = source.dataset
        span = dataset.spans[block]
        own = dataset.position_in(span) + self.first
        numbers = np.where(dataset.distinct_in(block), own, dataset.originals(span))
        places = np.searchsorted(self.numbers, numbers)
        is_founder = np.append(self.numbers, -1)[places] == numbers
        return np.where(is_founder, np.append(self.themes, -1)[places], -1).astype(np.int32)


def _of_block(holders: Holders, span: slice) -> Holders:
    """Return as much as the task of one block needs."""
    return holders if callable(holders) else holders[span]


def _holders_in(holders: Holders, source: Alignment, block: int, rows: Rows) -> Labels:
    return holders(source, block, rows) if callable(holders) else holders


def _moves_in(
    taxonomy: Taxonomy, source: Alignment, block: int, of_block: Holders, most: int | None = None
) -> csr_array:
    """Count the moves of a block's rows, or only of the first `most` that each theme holds."""
    rows = source.rows(block)
    holders = _holders_in(of_block, source, block, rows)
    if most is not None:
        tried = np.flatnonzero((holders >= 0) & (rank_in_cluster(holders) < most))
        rows = rows.only(tried)
        holders = holders[tried]
    return moves_of(holders, taxonomy.placer.choose(rows, holders).best, taxonomy.state.next_id)


def staying_themes(
    taxonomy: Taxonomy,
    source: Alignment,
    holders: Holders,
    founded: Labels,
    fewest: int,
    tasks: Tasks,
) -> Labels:
    """Return those of the `founded` themes that would fall below `fewest` rows if founders left.

    A few founders of each usually show that there is none, and then no other row is scored.
    """
    if len(founded) == 0:
        return founded
    calls = [
        partial(_moves_in, taxonomy, source, block, _of_block(holders, span))
        for block, span in enumerate(source.dataset.spans)
    ]
    [first_moves] = tasks("Sizing themes", [partial(calls[0], most=TRIED * fewest)])
    if len(too_small(first_moves, founded, fewest)) == 0:
        return founded[:0]
    return too_small(reduce(add, tasks("Sizing themes", calls)), founded, fewest)


class Placed(NamedTuple):
    """What placing some rows has shown."""

    totals: Totals
    threshold: float  # the fit that a new row from the same source falls below by a chance of 3%


def _best_fits(
    placer: Placer, rows: Rows, holders: Labels, placement: Placement, stays: Any
) -> Float32Array:
    """Return each row's fit in its best theme. Only a row that `stays` may be in another."""
    fits = placement.fit.copy()
    if stays.any():
        fits[stays] = placer.place(rows.only(stays), holders[stays]).fit
    return fits


def _threshold(fits: Float32Array) -> float:
    return float(np.float32(np.quantile(fits, FALSE_ALARMS))) if len(fits) else 0.0


def _place_block(
    taxonomy: Taxonomy,
    source: Alignment,
    block: int,
    of_block: Holders,
    staying: Labels,
    key: str,
    is_stored: bool,
) -> Placed:
    dataset, rows = source.dataset, source.rows(block)
    holders = _holders_in(of_block, source, block, rows)
    is_distinct = dataset.distinct_in(block)
    threshold = 0.0
    if dataset.metadata["kind"] == "counts":
        stays = np.isin(holders, staying)
        given = given_leaves(taxonomy, dataset, block, rows)
        placement = taxonomy.placer.place(rows, holders, stays=stays, into=given)
        if block == 0:
            fits = _best_fits(taxonomy.placer, rows, holders, placement, stays)
            threshold = _threshold(fits[is_distinct & (holders >= 0)])
    else:  # Only counts have a fit and a runner-up.
        ranked = np.pad(holders[:, None], ((0, 0), (0, RANKS - 1)), constant_values=-1)
        placement = Placement(ranked, np.full(len(holders), np.nan, np.float32))
    if not is_stored:
        layers.save_placement(taxonomy.store, key, np.arange(len(holders)), placement, holders)
    k, landmarks = taxonomy.state.next_id, taxonomy.fitted.landmark_columns
    is_summed = summed_rows(taxonomy.state.layers[-1], is_distinct, holders)
    totals = totals_of(dataset, rows.counts, placement.theme, is_summed, k, landmarks)
    return Placed(totals, threshold)


def place_blocks(
    taxonomy: Taxonomy, source: Alignment, holders: Holders, staying: Labels, tasks: Tasks
) -> Placed:
    """Store what is missing of the last layer's placement. The first block gives the threshold.

    Each row goes to its best theme, unless its holder is among the `staying` ones.
    """
    stored = taxonomy.store.collection(layers.PLACEMENTS)
    calls = []
    for block, span in enumerate(source.dataset.spans):
        key = layers.block_key(taxonomy.state.layers[-1].key, source.dataset.key, block)
        is_stored = stored.find(key) is not None
        of_block = _of_block(holders, span)
        calls.append(
            partial(_place_block, taxonomy, source, block, of_block, staying, key, is_stored)
        )
    thresholds = []

    def totals_by_block() -> Iterator[Totals]:
        for totals, threshold in tasks("Placing rows", calls):
            thresholds.append(threshold)
            yield totals

    return Placed(added_up(totals_by_block()), thresholds[0])


def with_repeats(dataset: StoredDataset, holders: Labels) -> Labels:
    """Give each repeat in a fit's data set its original's holder. All are in stored order."""
    originals = dataset.originals(slice(dataset.distinct, None))
    if len(originals) == 0:
        return holders
    inherited = to_input_order(holders, dataset.position)[originals.clip(min=0)]
    return np.append(holders[: dataset.distinct], np.where(originals < 0, -1, inherited))


def examples_among(
    taxonomy: Taxonomy, rows: csr_array, labels: Labels, numbers: Ints
) -> list[tuple[int, ...]]:
    """Return the typical rows of each new cluster, given each row's number across the inputs."""
    sums = summed(distributions(rows), labels, int(labels.max()) + 1)
    overall = sums.sum(axis=0)
    overall[: len(taxonomy.vocabulary.names)] += taxonomy.sums.weights.sum(axis=0)
    typical = typical_of(in_memory(rows, "counts"), labels, sums, overall)
    return [tuple(numbers[places[places >= 0]].tolist()) for places in typical]
