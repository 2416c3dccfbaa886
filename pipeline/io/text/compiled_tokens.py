"""The default tokens of a large batch of texts, from a compiled loop over their bytes."""

import sys
from functools import cache
from typing import Any

import numpy as np
import regex
from scipy.sparse import coo_array

from narrows.kernels.arrays import Ints, Labels
from narrows.kernels.parsing import LETTER, MARK, Words, count_tokens, number_words

# This is scikit-learn's \w+, plus the combining marks with which many scripts write vowels.
FIRST, FURTHER = r"[\p{L}\p{N}_]", r"[[\p{L}\p{N}_\p{M}]--\p{Variation_Selector}]"
SLOTS = 2**16  # the size at which the table of words starts


@cache
def _classes(codes: int) -> Any:
    """Return the part that each of the first code points plays in words."""
    every = np.arange(codes, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    classes = np.zeros(codes, np.uint8)
    for part, pattern in (MARK, FURTHER), (LETTER, FIRST):
        for run in regex.finditer(f"(?V1){pattern}+", every):
            classes[run.start() : run.end()] = part
    return classes


def split_texts(texts: list[str]) -> tuple[Labels, Ints, list[str]]:
    """Return each token's number, where each text's tokens start, and the distinct tokens."""
    encoded = [text.encode(errors="surrogatepass") for text in texts]
    content, ends = b"".join(encoded), np.cumsum([0, *map(len, encoded)])
    classes = _classes(128 if content.isascii() else sys.maxunicode + 1)
    text, slots, known = np.frombuffer(content, np.uint8), SLOTS, -1
    tokens, cuts = np.empty(len(content) // 2 + len(texts), np.int32), np.zeros_like(ends)
    while known < 0:
        words = Words(np.zeros((slots, 2), np.uint64), np.empty((slots // 2, 2), np.int32))
        known, slots = number_words(text, ends, classes, words, tokens, cuts), 4 * slots
    starts, stops = words.spans[:known].T.tolist()
    distinct = [content[start:stop].decode() for start, stop in zip(starts, stops, strict=True)]
    return tokens[: cuts[-1]], cuts, distinct


def count_by_text(tokens: Labels, cuts: Ints, column: Labels, columns: int) -> coo_array:
    """Return counts of shape (texts, columns). `column` is -1 for a token that is dropped."""
    entries = np.empty((3, len(tokens)), np.int32)
    size = count_tokens(tokens, cuts, column, np.full(columns, -1), entries)
    rows, indices, counts = entries[:, :size]
    return coo_array((counts, (rows, indices)), shape=(len(cuts) - 1, columns))
