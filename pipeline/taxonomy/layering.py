"""The steps that make a layer from labelled rows: a task sums each block, and one places it."""

from collections.abc import Iterable, Iterator
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Ints, Labels
from narrows.matrix.blocked import in_memory
from narrows.model.result import to_input_order
from narrows.model.taxonomy import RANKS, Placement, Sums
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.store.taxonomy import layers
from narrows.store.taxonomy.layers import Vocabulary
from narrows.taxonomy.markers import typical_of
from narrows.taxonomy.mixture import distributions, summed
from narrows.taxonomy.placing import Alignment, moves_of, too_small
from narrows.taxonomy.sums import sums_of, total
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy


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


def _moves_in(taxonomy: Taxonomy, source: Alignment, block: int, holders: Labels) -> csr_array:
    best = taxonomy.placer.best(source.rows(block), holders)
    return moves_of(holders, best, taxonomy.state.next_id)


def staying_themes(
    taxonomy: Taxonomy,
    source: Alignment,
    holders: Labels,
    founded: Labels,
    fewest: int,
    tasks: Tasks,
) -> Labels:
    """Return those of the `founded` themes that would fall below `fewest` rows if founders left."""
    if len(founded) == 0:
        return founded
    spans = enumerate(source.dataset.spans)
    calls = [partial(_moves_in, taxonomy, source, b, holders[span]) for b, span in spans]
    return too_small(reduce(add, tasks("Sizing themes", calls)), founded, fewest)


def _place_block(
    taxonomy: Taxonomy,
    source: Alignment,
    block: int,
    holders: Labels,
    staying: Labels,
    key: str,
    is_stored: bool,
) -> Totals:
    dataset, rows = source.dataset, source.rows(block)
    if dataset.metadata["kind"] == "counts":
        placement = taxonomy.placer.place(rows, holders, stays=np.isin(holders, staying))
    else:  # Only counts have a fit and a runner-up.
        ranked = np.pad(holders[:, None], ((0, 0), (0, RANKS - 1)), constant_values=-1)
        placement = Placement(ranked, np.full(len(holders), np.nan, np.float32))
    if not is_stored:
        layers.save_placement(taxonomy.store, key, np.arange(len(holders)), placement, holders)
    k, landmarks = taxonomy.state.next_id, taxonomy.fitted.landmark_columns
    return totals_of(
        dataset, rows.counts, placement.theme, dataset.distinct_in(block), k, landmarks
    )


def place_blocks(
    taxonomy: Taxonomy, source: Alignment, holders: Labels, staying: Labels, tasks: Tasks
) -> Totals:
    """Store what is missing of the last layer's placement, and return the sums of its rows.

    Each row goes to its best theme, unless its holder is among the `staying` ones.
    """
    stored = taxonomy.store.collection(layers.PLACEMENTS)
    calls = []
    for block, span in enumerate(source.dataset.spans):
        key = layers.block_key(taxonomy.state.layers[-1].key, source.dataset.key, block)
        is_stored = stored.find(key) is not None
        calls.append(
            partial(_place_block, taxonomy, source, block, holders[span], staying, key, is_stored)
        )
    return added_up(tasks("Placing rows", calls))


def with_repeats(dataset: StoredDataset, holders: Labels, first: int = 0) -> Labels:
    """Give each repeat the holder of its original, if that is in the same input.

    `holders` are in stored order, and `first` is the number of the input's first row.
    """
    originals = dataset.originals(slice(dataset.distinct, None)) - first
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
