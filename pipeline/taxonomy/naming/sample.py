"""A sample of each leaf's texts, whose size does not depend on the number of rows."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from narrows.io.cleaning.cleaner import tidied
from narrows.io.cleaning.stored import cleaner_of
from narrows.matrix.kinds import FULL_TEXT, LANGUAGE
from narrows.store.datasets import StoredDataset
from narrows.taxonomy.taxonomy import Taxonomy

TEXT_CHARACTERS = 1200  # Only this much of a text is read.
# The leaves share a sample of so many characters, but each gets at least the second number.
SAMPLE_CHARACTERS, LEAST_CHARACTERS = 1_200_000, 4000
MOST_TEXTS = 300  # of one leaf
READ_AT_ONCE = 1024  # rows
# After so many blocks of an input, more are read only for a leaf that has too few texts.
SAMPLED_BLOCKS, FEWEST_TEXTS = 16, 100


class Sampled(NamedTuple):
    row: int  # counted across the inputs
    text: str  # its start, as cleaned
    is_whole: bool


def has_texts(taxonomy: Taxonomy) -> bool:
    return all(d.tokeniser and d.artifact.has(f"obs/{FULL_TEXT}") for d in taxonomy.datasets)


def readable(dataset: StoredDataset, texts: list[str]) -> list[str]:
    """Return some of a data set's texts as they were counted, and in any case without markup."""
    cleaner = cleaner_of(dataset)
    return cleaner.clean(texts) if cleaner else tidied(texts, [])


def _sampled(row: int, text: str) -> Sampled:
    """A text that is cut short ends at a space, so that it ends in no fragment."""
    if len(text) <= TEXT_CHARACTERS:
        return Sampled(row, text, is_whole=True)
    start = text[:TEXT_CHARACTERS]
    return Sampled(row, start.rpartition(" ")[0] or start, is_whole=False)


def _of_block(
    taxonomy: Taxonomy, part: int, block: int, wanted: Collection[int]
) -> Iterator[tuple[int, Sampled]]:
    """Yield the leaf and the text of a block's distinct rows. `wanted` may shrink meanwhile."""
    dataset = taxonomy.datasets[part]
    span = dataset.spans[block]
    leaves = np.where(dataset.distinct_in(block), taxonomy.placement(part, block).theme, -1)
    if languages := dataset.annotation_in(LANGUAGE, span):  # The names are in the main one.
        leaves[np.array(languages) != (dataset.tokeniser or {})["language"]] = -1
    if not np.isin(leaves, list(wanted)).any():
        return
    numbers = taxonomy.numbers_in(part, block)
    texts = dataset.annotation_in(FULL_TEXT, span) or []
    for start in range(0, len(texts), READ_AT_ONCE):
        is_wanted = np.isin(leaves[start : start + READ_AT_ONCE], list(wanted))
        rows = (start + np.flatnonzero(is_wanted)).tolist()
        cleaned = readable(dataset, [texts[row] for row in rows]) if rows else []
        for row, text in zip(rows, cleaned, strict=True):
            if text.strip():
                yield int(leaves[row]), _sampled(int(numbers[row]), text)


def sample_texts(taxonomy: Taxonomy, leaves: Collection[int]) -> dict[int, list[Sampled]]:
    """Return the first texts of some leaves. The rows are stored shuffled, so that is a sample."""
    samples: dict[int, list[Sampled]] = {leaf: [] for leaf in leaves}
    each = max(LEAST_CHARACTERS, SAMPLE_CHARACTERS // len(taxonomy.leaf_ids))
    room = dict.fromkeys(leaves, each)
    for part, block in taxonomy.blocks():
        if not room:
            break
        if block >= SAMPLED_BLOCKS and all(len(samples[leaf]) >= FEWEST_TEXTS for leaf in room):
            continue
        for leaf, sampled in _of_block(taxonomy, part, block, room):
            if leaf in room:
                samples[leaf].append(sampled)
                room[leaf] -= len(sampled.text)
                if room[leaf] <= 0 or len(samples[leaf]) == MOST_TEXTS:
                    del room[leaf]
    return samples
