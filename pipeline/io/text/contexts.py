"""Words by their contexts. If the texts come in groups, a word has a row in each."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.io.locate.files import composed
from narrows.io.options import TextOptions
from narrows.io.text.tokens import Counted
from narrows.io.text.vocabulary import MIN_COUNT, Vocabulary
from narrows.kernels.arrays import Ints
from narrows.matrix.coo import CooBatch, CooBuffer, CooStream
from narrows.matrix.kinds import GROUP
from narrows.wording import counted

MOST_GROUPS = 100


class Contexts:
    def __init__(self) -> None:
        self._pairs: dict[str | None, CooBuffer] = defaultdict(CooBuffer)
        self._totals: dict[str | None, Any] = defaultdict(lambda: np.zeros(0, np.int64))
        self._flying: deque[str | None] = deque()  # the groups of the batches being counted
        self._ungrouped = 0

    def batches(self, texts: Iterable[tuple[str | None, str]], most: int) -> Iterator[list[str]]:
        """Each of one group, and of about `most` characters."""
        pending: dict[str | None, list[str]] = defaultdict(list)
        sizes: dict[str | None, int] = defaultdict(int)
        for name, text in texts:
            if (group := name and composed(name)) == "":
                self._ungrouped += 1
                continue
            pending[group].append(text)
            sizes[group] += len(text) + 20
            if len(sizes) > MOST_GROUPS:
                raise InputError(
                    f"Words are counted in at most {MOST_GROUPS} groups, and {group!r} is one "
                    "more. Join some."
                )
            if sizes[group] >= most:
                self._flying.append(group)
                sizes[group] = 0
                yield pending.pop(group)
        for group, batch in pending.items():
            self._flying.append(group)
            yield batch

    def add(self, batch: Counted, numbers: Ints) -> None:
        """`numbers` are those of the batch's words in the vocabulary."""
        group, cells = self._flying.popleft(), batch.counts
        self._pairs[group].add(numbers[cells.row], numbers[cells.col], cells.data)
        totals = np.bincount(numbers, batch.totals, len(before := self._totals[group]))
        self._totals[group] = totals + np.pad(before, (0, len(totals) - len(before)))

    def matrix(
        self,
        vocabulary: Vocabulary,
        words: Ints,
        columns: Ints,
        options: TextOptions,
        notes: list[str],
    ) -> tuple[CooStream, dict[str, Sequence[str]]]:
        """Also the rows' ids, which are group/word, and their groups."""
        size, least = len(vocabulary), options.min_count or MIN_COUNT["words"]
        places, parts = vocabulary.places(columns), []
        ids: list[str] = []
        groups: list[str] = []
        for group in sorted(self._pairs, key=str):
            totals = np.pad(self._totals[group], (0, size - len(self._totals[group])))
            own = words[totals[words] >= least]
            if group and not len(own):
                raise InputError(
                    f"No word occurs {least:,} times in the group {group!r}. Lower `min_count`, or "
                    "join it to another."
                )
            rows = np.where((place := vocabulary.places(own)) < 0, -1, place + len(ids))
            parts.append(
                _contexts(
                    self._pairs[group].entries(size, size), places, len(columns), options
                ).with_rows(rows, size)
            )
            ids += [f"{group}/{word}" if group else word for word in vocabulary.names(own)]
            groups += [group] * len(own) if group else []
        if self._ungrouped:
            notes.append(f"Left out {counted(self._ungrouped, 'text')} with no group.")
        shape = len(ids), len(columns) * (1 + (options.contexts == "apart"))
        entries = CooStream(shape, lambda: chain.from_iterable(part.batches() for part in parts))
        return entries, {"id": ids, GROUP: groups} if groups else {"id": ids}


def _contexts(pairs: CooStream, places: Any, width: int, options: TextOptions) -> CooStream:
    """From pairs (earlier word, later word) to each word's left and then right contexts."""
    shift = width * (options.contexts == "apart")
    left = pairs.transposed().with_columns(places, width)
    right = pairs.with_columns(np.where(places < 0, -1, places + shift), width + shift)

    def batches() -> Iterator[CooBatch]:
        yield from left.batches()
        yield from right.batches()

    return CooStream(right.shape, batches)
