"""Loops over the characters of texts: hashing their words, and the passages made of those.

Stores hold these hashes, so none of them may change.
"""

from typing import Any, NamedTuple

import numpy as np

from narrows.kernels.arrays import SKETCH_BYTES
from narrows.kernels.jit import inline, kernel

# The part that a character plays. A stop ends a clause if a space is beside it, and a wide stop
# always does. An ideograph is a word by itself.
OTHER, SPACE, NEWLINE, STOP, COLON, WIDE_STOP, SMALL, CAPITAL, DIGIT, IDEOGRAPH = range(10)
ROLE_SHIFT = 24  # A table of characters holds the role above the code of the lower-case form.
# The flags of a word.
HAS_DIGIT, IS_CAPITALISED, OPENS_CLAUSE, OPENS_LINE, FOLLOWS_COLON = 1, 2, 4, 8, 16
WINDOW = 5  # words
TAILS = 3, 4  # the words at the end of a text that are a passage, if they look like a sentence

_MIX = np.uint64(0x9E3779B97F4A7C15)
_ANY_NUMBER = np.uint64(0x2545F4914F6CDD1D)


class Words(NamedTuple):
    """The words of some texts, in order."""

    hashes: Any  # uint64, whatever the letter case
    starts: Any  # int32, in the characters of its own text
    stops: Any
    flags: Any  # uint8


class Passages(NamedTuple):
    """Some runs of words."""

    hashes: Any  # uint64. All words with a digit count as the same.
    starts: Any  # int32, among the words of all the texts
    stops: Any


@inline
def _mixed(digest: Any, value: Any) -> Any:
    digest = (digest ^ np.uint64(value)) * _MIX
    return digest ^ digest >> np.uint64(32)


@inline
def _flags_after(roles: int) -> int:
    """Return what the roles between two words, as a set of bits, say of the second word."""
    is_spaced_stop = roles & 1 << SPACE and roles & (1 << STOP | 1 << COLON)
    flags = 0
    if is_spaced_stop or roles & (1 << WIDE_STOP | 1 << NEWLINE):
        flags |= OPENS_CLAUSE
    if roles & 1 << NEWLINE:
        flags |= OPENS_LINE
    if roles & 1 << COLON:
        flags |= FOLLOWS_COLON
    return flags


@kernel
def hash_words(codes: Any, ends: Any, table: Any, words: Words, cuts: Any) -> None:
    """Fill in the words of some texts. Text i has the `codes` from `ends[i]` to `ends[i + 1]`.

    Its words are written from `cuts[i]` to `cuts[i + 1]`.
    """
    count = 0
    for i in range(len(ends) - 1):
        at, end = ends[i], ends[i + 1]
        between: Any = 1 << NEWLINE
        while at < end:
            entry = table[codes[at]]
            role = np.int64(entry >> ROLE_SHIFT)
            if role < SMALL:
                between |= 1 << role
                at += 1
                continue
            flags = _flags_after(between) | (IS_CAPITALISED if role == CAPITAL else 0)
            words.starts[count] = at - ends[i]
            digest = _MIX
            while True:
                digest = (digest ^ np.uint64(entry & 0xFFFFFF)) * np.uint64(0x100000001B3)
                flags |= HAS_DIGIT if role == DIGIT else 0
                at += 1
                if at == end or role == IDEOGRAPH:
                    break
                entry = table[codes[at]]
                role = np.int64(entry >> ROLE_SHIFT)
                if role < SMALL or role == IDEOGRAPH:
                    break
            words.hashes[count] = _mixed(digest, 0)
            words.stops[count] = at - ends[i]
            words.flags[count] = flags
            count += 1
            between = 0
        cuts[i + 1] = count


@inline
def _add_passage(words: Words, start: int, stop: int, passages: Passages, count: int) -> int:
    """Add a run of words unless they are all numbers, and return the new count of passages."""
    digest = _MIX
    are_numbers = True
    for j in range(start, stop):
        is_number = words.flags[j] & HAS_DIGIT != 0
        are_numbers &= is_number
        digest = _mixed(digest, _ANY_NUMBER if is_number else words.hashes[j])
    passages.hashes[count] = digest
    passages.starts[count] = start
    passages.stops[count] = stop
    return count + (not are_numbers)


@inline
def _is_sentence(flags: Any) -> bool:
    """Say whether some words start with a capital and, unlike a name, go on without one."""
    return bool(flags[0] & IS_CAPITALISED and not flags[1] & (IS_CAPITALISED | HAS_DIGIT))


@kernel
def list_passages(words: Words, cuts: Any, passages: Passages) -> int:
    """List each text's clauses, windows and tails, and return how many there are in all."""
    count = 0
    for i in range(len(cuts) - 1):
        first, end = cuts[i], cuts[i + 1]
        clause = first
        for j in range(first + 1, end + 1):
            if j == end or words.flags[j] & OPENS_CLAUSE:
                if j - clause != WINDOW:
                    count = _add_passage(words, clause, j, passages, count)
                if j < end:
                    clause = j
            if j - WINDOW >= first:
                count = _add_passage(words, j - WINDOW, j, passages, count)
        for length in TAILS:
            if end - length > clause and _is_sentence(words.flags[end - length : end]):
                count = _add_passage(words, end - length, end, passages, count)
    return count


@kernel
def cover(starts: Any, stops: Any, values: Any, highest: Any) -> None:
    """Raise each word's entry in `highest` to the value of every passage that holds the word."""
    for p in range(len(starts)):
        for j in range(starts[p], stops[p]):
            highest[j] = max(highest[j], values[p])


@inline
def _add_to_sketch(shingle: Any, factors: Any, least: Any) -> None:
    low, high = np.uint32(shingle), np.uint32(shingle >> np.uint64(32))
    for s in range(SKETCH_BYTES):
        least[s] = min(least[s], np.uint32(np.uint32(low * factors[s]) + high))


@kernel
def sketch_texts(
    hashes: Any, cuts: Any, factors: Any, least: Any, sketches: Any, keys: Any
) -> None:
    """Write each text's MinHash of its words and triples of words, and a hash of all its words.

    `factors` are odd numbers, one for each byte of a sketch, and `least` is scratch space for as
    many. A sketch keeps one byte of each minimum.
    """
    for i in range(len(cuts) - 1):
        least[:] = 0xFFFFFFFF
        key = _MIX
        earlier = previous = np.uint64(0)
        for j in range(cuts[i], cuts[i + 1]):
            word = hashes[j]
            key = _mixed(key, word)
            _add_to_sketch(word, factors, least)
            if j > cuts[i]:
                _add_to_sketch(
                    _mixed(_mixed(_mixed(_MIX, earlier), previous), word), factors, least
                )
            earlier, previous = previous, word
        _add_to_sketch(_mixed(_mixed(_MIX, earlier), previous), factors, least)
        keys[i] = key
        for s in range(SKETCH_BYTES):
            sketches[i, s] = np.uint8(least[s] >> 4)


@kernel
def first_with_key(keys: Any, table: Any, first: Any) -> None:
    """Write the first row that has each row's key. A key of 0 matches no other.

    `table` is filled with -1, and its length is a power of two above that of `keys`.
    """
    mask = np.uint64(len(table) - 1)
    for row in range(len(keys)):
        first[row] = row
        if keys[row] == 0:
            continue
        slot = _mixed(_MIX, keys[row]) & mask
        while table[slot] >= 0 and keys[table[slot]] != keys[row]:
            slot = (slot + np.uint64(1)) & mask
        if table[slot] < 0:
            table[slot] = row
        first[row] = table[slot]
