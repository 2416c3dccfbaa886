"""Columns of strings as bytes, for a scratch file or for the way from a worker."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np

from narrows.kernels.arrays import Ints
from narrows.matrix.scratch.files import Arrays, ScratchFile, ScratchGroup

PIECE = 2**14  # the number of strings that are packed together
BUCKET_BYTES = 2**23  # A column is reordered in buckets of about this size.


def pack_strings(strings: Sequence[str]) -> Arrays:
    """Return strings as their UTF-8, each with a zero byte after it, and their lengths."""
    try:
        content = "\0".join([*strings, ""]).encode()
    except UnicodeError:  # JSON and file names can spell half of a surrogate pair.
        return pack_strings([text.encode(errors="backslashreplace").decode() for text in strings])
    return [
        np.frombuffer(content, np.uint8),
        np.fromiter(map(len, strings), np.int32, len(strings)),
    ]


def unpack_strings(content: Any, lengths: Any) -> list[str]:
    text = str(content.data, "utf-8")
    if len(strings := text.split("\0")) == len(lengths) + 1:  # Otherwise some string holds a zero.
        return strings[:-1]
    return [text[a : b - 1] for a, b in pairwise([0, *np.cumsum(lengths + 1).tolist()])]


class StringColumn(Sequence[str]):
    """A sequence of strings in a scratch file. It is quick only when it is read in order."""

    def __init__(self, strings: Iterable[str] = ()) -> None:
        self._scratch, self._starts, self._bytes = ScratchFile(), [0], 0
        self._pieces: list[ScratchGroup] = []
        self._last: tuple[int, list[str]] = -1, []
        self.extend(strings)

    def add_packed(self, packed: Arrays) -> None:
        """Append the strings that `pack_strings` made into arrays."""
        self._pieces.append(self._scratch.keep(packed))
        self._starts.append(len(self) + len(packed[1]))
        self._bytes += len(packed[0])

    def extend(self, strings: Iterable[str]) -> None:
        strings = iter(strings)
        while piece := [*islice(strings, PIECE)]:
            self.add_packed(pack_strings(piece))

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(unpack_strings(*piece()) for piece in self._pieces)

    def __getitem__(self, i: Any) -> Any:
        number = bisect_right(self._starts, i) - 1
        if number != self._last[0]:
            self._last = number, unpack_strings(*self._pieces[number]())
        return self._last[1][i - self._starts[number]]

    def reordered(self, order: Ints) -> "StringColumn":
        """Return the strings at the indices of a permutation, holding one bucket at a time."""
        span = max(1, len(self) * BUCKET_BYTES // (self._bytes + 64 * len(self)))
        place, strings, scratch = np.empty(len(order), np.int32), iter(self), ScratchFile()
        place[order] = np.arange(len(order), dtype=np.int32)
        buckets: dict[int, list[ScratchGroup]] = defaultdict(list)
        for start in range(0, len(self), span):
            places = place[start : start + span]
            ascending = np.argsort(places)
            some, places = np.array([*islice(strings, span)], object)[ascending], places[ascending]
            cuts = np.searchsorted(places, np.arange(0, len(self) + span, span))
            for number, (a, b) in enumerate(pairwise(cuts)):
                buckets[number].append(
                    scratch.keep([places[a:b], *pack_strings(some[a:b].tolist())])
                )
        result = StringColumn()
        for groups in buckets.values():
            places, *packed = map(np.concatenate, zip(*(group() for group in groups), strict=True))
            result.extend(np.array(unpack_strings(*packed), object)[np.argsort(places)].tolist())
        return result
