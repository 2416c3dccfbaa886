"""The steps that make a layer from labelled rows: a task sums each block, and one places it."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Ints, Labels
from narrows.matrix.blocked import in_memory
from narrows.model.taxonomy import RANKS, Placement, Sums
from narrows.store.root import Store
from narrows.store.taxonomy import layers
from narrows.store.taxonomy.layers import Vocabulary
from narrows.taxonomy.markers import typical_of
from narrows.taxonomy.mixture import distributions, summed
from narrows.taxonomy.placing import Alignment, Labelling
from narrows.taxonomy.sums import sums_of, total
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy


def _sum_block(
    source: Alignment, block: int, labelling: Labelling, k: int, landmarks: slice
) -> Sums:
    rows = source.rows(block)
    labels = labelling(source.dataset.spans[block], rows)
    return sums_of(rows.counts, labels, k, source.dataset.metadata["kind"], landmarks)


def sum_blocks(
    source: Alignment, labelling: Labelling, next_id: int, landmarks: slice, tasks: Tasks
) -> Sums:
    """Return the sums of a data set's rows, with a row for every id below `next_id`."""
    blocks = range(len(source.dataset.spans))
    calls = [partial(_sum_block, source, block, labelling, next_id, landmarks) for block in blocks]
    return total(tasks("Summing themes", calls))


def save_sums(store: Store, key: str, by_id: Sums, added: Vocabulary, length: float) -> None:
    """Store the sums of those ids that have any rows."""
    leaves = np.flatnonzero(by_id.sizes)
    sums = by_id if by_id.sizes.all() else by_id.only(leaves)
    layers.save_sums(store, key, leaves, sums, added, length)


def _place_block(
    taxonomy: Taxonomy, source: Alignment, block: int, labelling: Labelling, key: str
) -> None:
    rows = source.rows(block)
    themes = labelling(source.dataset.spans[block], rows)
    if source.dataset.metadata["kind"] == "counts":
        placement = taxonomy.placer.place(rows, themes, are_held=True)
    else:  # Only counts have a fit and a runner-up.
        ranked = np.pad(themes[:, None], ((0, 0), (0, RANKS - 1)), constant_values=-1)
        placement = Placement(ranked, np.full(len(themes), np.nan, np.float32))
    layers.save_placement(taxonomy.store, key, np.arange(len(themes)), placement)


def place_blocks(taxonomy: Taxonomy, labelling: Labelling, tasks: Tasks) -> None:
    """Store what is missing of the last layer's placement, which is that of the last part."""
    layer = taxonomy.state.layers[-1]
    source = taxonomy.alignment(layer.parts[-1])
    stored = taxonomy.store.collection(layers.PLACEMENTS)

    def missing() -> Iterator[partial[None]]:
        for block in range(len(source.dataset.spans)):
            key = layers.block_key(layer.key, source.dataset.key, block)
            if not stored.find(key):
                yield partial(_place_block, taxonomy, source, block, labelling, key)

    list(tasks("Placing rows", list(missing())))


def examples_among(
    taxonomy: Taxonomy, rows: csr_array, labels: Labels, numbers: Ints
) -> list[tuple[int, ...]]:
    """Return the typical rows of each new cluster, given each row's number across the inputs."""
    sums = summed(distributions(rows), labels, int(labels.max()) + 1)
    overall = sums.sum(axis=0)
    overall[: len(taxonomy.vocabulary.names)] += taxonomy.sums.weights.sum(axis=0)
    typical = typical_of(in_memory(rows, "counts"), labels, sums, overall)
    return [tuple(numbers[places[places >= 0]].tolist()) for places in typical]
