"""The matrix of words by their contexts. With groups, a word has a row in each group."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.io.locate.files import to_nfc
from narrows.io.options import TextOptions
from narrows.io.text.tokens import BatchCounts
from narrows.io.text.vocabulary import MIN_COUNT, Vocabulary
from narrows.kernels.arrays import Ints
from narrows.matrix.coo import CooBuffer, CooStream
from narrows.matrix.kinds import GROUP
from narrows.model.dataset import InputData
from narrows.wording import counted

MAX_GROUPS = 100


class Contexts:
    """An accumulator of word co-occurrence counts, kept separately for each group of texts."""

    def __init__(self) -> None:
        self._pairs: dict[str | None, CooBuffer] = defaultdict(CooBuffer)
        self._totals: dict[str | None, Any] = defaultdict(lambda: np.zeros(0, np.int64))
        self._in_flight: deque[str | None] = deque()  # the groups of the batches being counted
        self._ungrouped = 0

    def batches(self, texts: Iterable[tuple[str | None, str]], limit: int) -> Iterator[list[str]]:
        """Split (group, text) pairs into batches of one group and about `limit` characters.

        The counts of the batches must be passed to `add` in the same order.
        """
        pending: dict[str | None, list[str]] = defaultdict(list)
        sizes: dict[str | None, int] = defaultdict(int)
        for name, text in texts:
            if (group := name and to_nfc(name)) == "":
                self._ungrouped += 1
                continue
            pending[group].append(text)
            sizes[group] += len(text) + 20
            if len(sizes) > MAX_GROUPS:
                raise InputError(
                    f"Words are counted in at most {MAX_GROUPS} groups, and {group!r} is one "
                    "more. Join some."
                )
            if sizes[group] >= limit:
                self._in_flight.append(group)
                sizes[group] = 0
                yield pending.pop(group)
        for group, batch in pending.items():
            self._in_flight.append(group)
            yield batch

    def add(self, batch: BatchCounts, numbers: Ints) -> None:
        """Add the next batch's counts. `numbers` gives its words' indices in the vocabulary."""
        group, cells = self._in_flight.popleft(), batch.counts
        self._pairs[group].add(numbers[cells.row], numbers[cells.col], cells.data)
        before = self._totals[group]
        totals = np.bincount(numbers, batch.totals, len(before))
        self._totals[group] = totals + np.pad(before, (0, len(totals) - len(before)))

    def matrix(
        self, vocabulary: Vocabulary, words: Ints, columns: Ints, options: TextOptions
    ) -> InputData:
        """Return the counts of words by contexts, with the ids and groups of the rows.

        `words` and `columns` are the vocabulary indices of the candidate rows and of the context
        words. A word gets a row, with the id group/word, in each group where it occurs at least
        `min_count` times. With `contexts='apart'`, all left contexts precede all right contexts.
        """
        size, min_count = len(vocabulary), options.min_count or MIN_COUNT["words"]
        places, parts = vocabulary.places(columns), []
        shift = len(columns) if options.contexts == "apart" else 0
        right_places, width = np.where(places < 0, -1, places + shift), len(columns) + shift
        ids: list[str] = []
        groups: list[str] = []
        for group in sorted(self._pairs, key=str):
            totals = np.pad(self._totals[group], (0, size - len(self._totals[group])))
            frequent = words[totals[words] >= min_count]
            if group and not len(frequent):
                raise InputError(
                    f"No word occurs {min_count:,} times in the group {group!r}. Lower "
                    "`min_count`, or join it to another."
                )
            rows = vocabulary.places(frequent)
            rows[rows >= 0] += len(ids)
            pairs = self._pairs[group].entries(size, size)  # (earlier word, later word)
            left = pairs.transposed().with_columns(places, width)
            right = pairs.with_columns(right_places, width)
            parts += [left.with_rows(rows, size), right.with_rows(rows, size)]
            ids += [f"{group}/{word}" if group else word for word in vocabulary.names(frequent)]
            if group:
                groups += [group] * len(frequent)
        shape = len(ids), width
        entries = CooStream(shape, lambda: chain.from_iterable(part.batches() for part in parts))
        reading = InputData(entries, rows={"id": ids, GROUP: groups} if groups else {"id": ids})
        if self._ungrouped:
            reading.notes.append(f"Left out {counted(self._ungrouped, 'text')} with no group.")
        return reading
