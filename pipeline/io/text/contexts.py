"""The matrix of words by their contexts. With groups, a word has a row in each group."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.io.options import TextOptions
from narrows.io.text.vocabulary import MIN_COUNT, Vocabulary
from narrows.kernels.arrays import Ints, Labels
from narrows.matrix.coo import CooPart, CooStream
from narrows.matrix.kinds import GROUP
from narrows.model.dataset import InputData
from narrows.wording import counted

MAX_GROUPS = 100


def check_groups(groups: Collection[str | None]) -> None:
    if len(groups) > MAX_GROUPS:
        raise InputError(
            f"Words are counted in at most {MAX_GROUPS} groups, and {[*groups][MAX_GROUPS]!r} is "
            "one more. Join some."
        )


class Contexts:
    """An accumulator of word co-occurrence counts, kept separately for each group of texts."""

    def __init__(self) -> None:
        self._pairs: dict[str | None, list[CooPart]] = defaultdict(list)
        self._totals: dict[str | None, Any] = defaultdict(lambda: np.zeros(0, np.int64))
        self.ungrouped = 0  # the number of texts that were left out

    def add(self, group: str | None, pairs: CooPart, numbers: Labels, totals: Ints) -> None:
        """Add a batch's pairs, and the `totals` of its words, whose indices are `numbers`."""
        self._pairs[group].append(pairs)
        check_groups(self._pairs)
        before = self._totals[group]
        added = np.bincount(numbers, totals, len(before))
        self._totals[group] = added + np.pad(before, (0, len(added) - len(before)))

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
            pairs = CooStream((size, size), self._pairs[group])  # (earlier word, later word)
            left = pairs.transposed().with_columns(places, width)
            right = pairs.with_columns(right_places, width)
            parts += [left.with_rows(rows, size), right.with_rows(rows, size)]
            ids += [f"{group}/{word}" if group else word for word in vocabulary.names(frequent)]
            if group:
                groups += [group] * len(frequent)
        shape = len(ids), width
        entries = CooStream(shape, [piece for part in parts for piece in part.parts])
        reading = InputData(entries, rows={"id": ids, GROUP: groups} if groups else {"id": ids})
        if self.ungrouped:
            reading.notes.append(f"Left out {counted(self.ungrouped, 'text')} with no group.")
        return reading
