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
APOSTROPHES = "'\N{RIGHT SINGLE QUOTATION MARK}"
SLOTS = 2**18  # the size at which the table of words starts


@cache
def _classes(codes: int, marks: str) -> Any:
    """Return the part that each of the first code points plays in words."""
    every = np.arange(codes, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    classes = np.zeros(codes, np.uint8)
    for part, pattern in (MARK, FURTHER), (LETTER, FIRST):
        for run in regex.finditer(f"(?V1){pattern}+", every):
            classes[run.start() : run.end()] = part
    classes[[ord(mark) for mark in marks if ord(mark) < codes]] = MARK
    return classes


def split_texts(texts: list[str], marks: str = "") -> tuple[Labels, Ints, list[str]]:
    """Return each token's number, where each text's tokens start, and the distinct tokens.

    `marks` are further characters that continue a word.
    """
    encoded = [text.encode(errors="surrogatepass") for text in texts]
    content, ends = b"".join(encoded), np.cumsum([0, *map(len, encoded)])
    classes = _classes(128 if content.isascii() else sys.maxunicode + 1, marks)
    text, slots, known = np.frombuffer(content, np.uint8), SLOTS, -1
    tokens, cuts = np.empty(len(content) // 2 + len(texts), np.int32), np.zeros_like(ends)
    while known < 0:
        spelled = np.zeros(len(content) + len(texts), np.uint8)
        words = Words(np.zeros((slots, 2), np.uint64), spelled, np.zeros(slots // 2 + 1, np.int32))
        known, slots = number_words(text, ends, classes, words, tokens, cuts), 4 * slots
    distinct = str(spelled[: words.starts[known]].data, "utf-8").split("\0")[:-1]
    return tokens[: cuts[-1]], cuts, distinct


def count_by_text(
    tokens: Labels, cuts: Ints, column: Labels, columns: int
) -> tuple[coo_array, Ints, Ints]:
    """Return counts of shape (texts, columns), and each column's total and number of texts.

    `column` is -1 for a token that is dropped.
    """
    entries, sums = np.empty((3, len(tokens)), np.int32), np.zeros((columns, 3), np.int32)
    rows, indices, counts = entries[:, : count_tokens(tokens, cuts, column, sums, entries)]
    totals, frequency = sums[:, 1:].T.astype(np.int64)
    return coo_array((counts, (rows, indices)), shape=(len(cuts) - 1, columns)), totals, frequency
