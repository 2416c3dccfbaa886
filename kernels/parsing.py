"""Loops over the bytes of a text: splitting it into words, and reading whole numbers."""

from typing import Any, NamedTuple

import numpy as np

from narrows.kernels.jit import inline, kernel

# A letter starts or continues a word, and a mark only continues it.
OUTSIDE, MARK, LETTER = range(3)
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Words(NamedTuple):
    """A hash table of the distinct words of a text. Its length is a power of two."""

    slots: Any  # uint64 (length, 2): a word's first 8 bytes, and its number + 1, or zeros
    spelled: Any  # uint8: the words in order, each with a zero byte after it
    starts: Any  # int32 (length // 2 + 1,): where each word starts there


@inline
def _character(text: Any, at: int) -> tuple[int, int]:
    """Return the code point of the valid UTF-8 at some place, and its number of bytes."""
    code = np.int64(text[at])
    if code < 0x80:
        return code, 1  # type: ignore[return-value]
    size = 2 + (code >= 0xE0) + (code >= 0xF0)
    code &= 0x7F >> size
    for j in range(1, size):
        code = code << 6 | text[at + j] & 0x3F
    return code, size  # type: ignore[return-value]


@inline
def _is_same(text: Any, start: int, stop: int, words: Words, number: Any) -> bool:
    """Compare a word with a known one whose first 8 bytes are the same."""
    known = words.starts[number]
    same = stop - start == words.starts[number + 1] - known - 1
    for j in range(8, stop - start):
        same = same and text[start + j] == words.spelled[known + j]
    return bool(same)


@inline
def _number(text: Any, start: int, stop: int, words: Words, known: int) -> int:
    """Return the number of a word. If it is new, add it under the number `known`."""
    head = np.uint64(0)
    for j in range(start, min(stop, start + 8)):
        head = head << np.uint64(8) | np.uint64(text[j])
    digest = head * _MIX
    for j in range(start + 8, stop):
        digest = (digest ^ digest >> np.uint64(29) ^ np.uint64(text[j])) * _MIX
    mask = np.uint64(len(words.slots) - 1)
    slot = ((digest ^ digest >> np.uint64(32)) * _MIX) >> np.uint64(32) & mask
    while words.slots[slot, 1]:
        number = np.int64(words.slots[slot, 1]) - 1
        is_short = stop - start < 8  # No word has a zero byte, so its head is the whole of it.
        if words.slots[slot, 0] == head and (
            is_short or _is_same(text, start, stop, words, number)
        ):
            return number  # type: ignore[return-value]
        slot = (slot + np.uint64(1)) & mask
    words.slots[slot, 0], words.slots[slot, 1] = head, known + 1
    at = words.starts[known]
    for j in range(stop - start):
        words.spelled[at + j] = text[start + j]
    words.starts[known + 1] = at + stop - start + 1
    return known


@kernel
def number_words(text: Any, ends: Any, classes: Any, words: Words, tokens: Any, cuts: Any) -> int:
    """Number the words of some texts in order of first appearance, and return how many there are.

    Text i is the UTF-8 from `ends[i]` to `ends[i + 1]`, and its words' numbers are written to
    `tokens` from `cuts[i]` to `cuts[i + 1]`. `classes` gives each code point's part in words. This
    returns -1 if the table is too small.
    """
    known = count = 0
    for i in range(len(ends) - 1):
        at, end = ends[i], ends[i + 1]
        while at < end:
            code, size = _character(text, at)
            start, at = at, at + size
            if classes[code] != LETTER:
                continue
            stop = at
            while at < end:
                code, size = _character(text, at)
                at += size
                if classes[code] == OUTSIDE:
                    break
                stop = at
            if known + 1 == len(words.starts):
                return -1
            number = _number(text, start, stop, words, known)
            tokens[count] = number
            known += number == known
            count += 1
        cuts[i + 1] = count
    return known


@kernel
def count_tokens(tokens: Any, cuts: Any, column: Any, columns: Any, entries: Any) -> int:
    """Count each text's tokens, and return the number of (text, column, count) in `entries`.

    `column` maps tokens to columns, or to -1 to drop them. `columns` has zeros for each column,
    which become the end of its last entry, its total count and its number of texts.
    """
    size = 0
    for i in range(len(cuts) - 1):
        first = size
        for j in range(cuts[i], cuts[i + 1]):
            y = column[tokens[j]]
            if y < 0:
                continue
            if columns[y, 0] <= first:
                entries[0, size], entries[1, size], entries[2, size] = i, y, 0
                size += 1
                columns[y, 0] = size
                columns[y, 2] += 1
            at = columns[y, 0] - 1
            entries[2, at] += 1
            columns[y, 1] += 1
    return size


@kernel
def parse_whole_numbers(text: Any, numbers: Any) -> int:
    """Read lines of numbers into `numbers`, (fields, lines), and return how many lines there are.

    Each number must have 1 to 9 digits and be followed by one space or, if it is the last, by LF.
    For any other text this returns -1.
    """
    line = field = value = digits = 0
    for byte in text:
        if 48 <= byte <= 57:
            value, digits = 10 * value + byte - 48, digits + 1
            continue
        is_last = field == len(numbers) - 1
        if not 0 < digits < 10 or byte != (10 if is_last else 32) or line == numbers.shape[1]:
            return -1
        numbers[field, line] = value
        line, field, value, digits = line + is_last, 0 if is_last else field + 1, 0, 0
    return -1 if field or digits else line
