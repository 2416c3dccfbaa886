"""The matrix of words by their contexts. With groups, a word has a row in each group."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial

import numpy as np

from narrows.errors import InputError
from narrows.io.options import TextOptions
from narrows.io.text.vocabulary import MIN_COUNT, CountedBatch, Vocabulary
from narrows.io.text.word_counts import WordCounts
from narrows.kernels.arrays import Floats, Ints
from narrows.matrix.coo import CooPart, CooStream
from narrows.matrix.kinds import GROUP
from narrows.matrix.scratch.staging import Load
from narrows.model.dataset import InputData

MAX_GROUPS = 100


def check_groups(groups: Collection[str | None]) -> None:
    if len(groups) > MAX_GROUPS:
        raise InputError(
            f"Words are counted in at most {MAX_GROUPS} groups, and {[*groups][MAX_GROUPS]!r} is "
            "one more. Join some."
        )


def _places(chosen: Ints, size: int) -> Ints:
    """Return the position in `chosen` of each of `size` words, or -1 if it is absent."""
    places = np.full(size, -1)
    places[chosen] = np.arange(len(chosen))
    return places


def _by_group(
    batches: Sequence[CountedBatch], numbers: Sequence[Load], size: int
) -> tuple[dict[str | None, list[CooPart]], dict[str | None, Floats]]:
    """Return each group's pairs of words, and its count of each word of the vocabulary."""
    pairs: dict[str | None, list[CooPart]] = defaultdict(list)
    totals: dict[str | None, Floats] = defaultdict(partial(np.zeros, size))
    for batch, load in zip(batches, numbers, strict=True):
        pairs[batch.group].append(batch.entries.with_columns(load).with_rows(load))
        check_groups(pairs)
        [own] = load()
        counts = WordCounts.unpacked(batch.words()).totals
        totals[batch.group][own[own >= 0]] += counts[own >= 0]
    return pairs, totals


def context_matrix(
    batches: Sequence[CountedBatch],
    numbers: Sequence[Load],
    vocabulary: Vocabulary,
    options: TextOptions,
) -> InputData:
    """Return the counts of words by contexts, with the ids and groups of the rows.

    `numbers` are those of `word_numbers`. A word gets a row, with the id group/word, in each group
    where it occurs at least `min_count` times. With `contexts='apart'`, all left contexts precede
    all right contexts.
    """
    size = len(vocabulary.words)
    min_count = options.min_count or MIN_COUNT["words"]
    pairs_of, totals_of = _by_group(batches, numbers, size)
    places = _places(vocabulary.columns, size)
    shift = len(vocabulary.columns) if options.contexts == "apart" else 0
    right_places = np.where(places < 0, -1, places + shift)
    width = len(vocabulary.columns) + shift
    parts: list[CooPart] = []
    ids: list[str] = []
    groups: list[str] = []
    for group in sorted(pairs_of, key=str):
        frequent = np.flatnonzero(totals_of[group] >= min_count)
        if group and not len(frequent):
            raise InputError(
                f"No word occurs {min_count:,} times in the group {group!r}. Lower "
                "`min_count`, or join it to another."
            )
        rows = _places(frequent, size)
        rows[rows >= 0] += len(ids)
        pairs = CooStream((size, size), pairs_of[group])  # (earlier word, later word)
        parts += pairs.transposed().with_columns(places, width).with_rows(rows, size).parts
        parts += pairs.with_columns(right_places, width).with_rows(rows, size).parts
        words = [vocabulary.names[j] for j in frequent.tolist()]
        ids += [f"{group}/{word}" if group else word for word in words]
        if group:
            groups += [group] * len(frequent)
    entries = CooStream((len(ids), width), parts)
    return InputData(entries, rows={"id": ids, GROUP: groups} if groups else {"id": ids})
