"""Text to counts, with the tokens of scikit-learn's `CountVectorizer`."""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

TOKEN_PATTERN = r"(?u)\b\w\w+\b"
_RUNS = re.compile(r"\w+")
_ASCII = {code: chr(code).lower() if _RUNS.match(chr(code)) else " " for code in range(128)}


class Counted(NamedTuple):
    counts: csr_array  # texts x words
    words: list[str]


def normalise(text: str) -> str:
    """Composed accents, because `\\w` does not match a combining one and would split the word."""
    return unicodedata.normalize("NFC", text).lower()


def _runs(text: str) -> list[str]:
    """Every run of word characters. Single characters are dropped later, once per word."""
    if text.isascii():
        return text.translate(_ASCII).split()  # several times faster than the pattern
    return _RUNS.findall(normalise(text))


def count_words(texts: list[str]) -> Counted:
    """Count one batch of texts over a vocabulary of its own."""
    column: dict[str, int] = defaultdict(count().__next__)
    columns, ends = array("i"), array("i", [0])
    for text in texts:
        columns.extend(map(column.__getitem__, _runs(text)))
        ends.append(len(columns))
    arrays = np.ones(len(columns), np.int32), np.array(columns), np.array(ends)
    counts = csr_array(arrays, shape=(len(texts), len(column)))
    counts.sum_duplicates()
    return Counted(counts.copy(), list(column))


def merge_batches(batches: Iterable[Counted]) -> Counted:
    column: dict[str, int] = defaultdict(count().__next__)
    parts = []
    for counts, words in batches:
        columns = np.fromiter(map(column.__getitem__, words), np.int32, len(words))
        parts.append((counts.data, columns[counts.indices], counts.indptr))
    stacked = [csr_array(part, shape=(len(part[2]) - 1, len(column))) for part in parts]
    return Counted(vstack(stacked, format="csr"), list(column))


def select_words(counted: Counted, stop_words: set[str], most: int) -> tuple[Counted, int]:
    """Keep the `most` commonest words (0 for all), in alphabetical order, which also breaks ties.

    Also returns how many words there were to choose from.
    """
    words = counted.words
    allowed = [j for j, word in enumerate(words) if len(word) > 1 and word not in stop_words]
    kept = np.array(sorted(allowed, key=words.__getitem__), dtype=np.int64)
    if 0 < most < len(kept):
        frequency = np.bincount(counted.counts.indices, counted.counts.data, len(words))
        kept = kept[np.sort(np.argsort(-frequency[kept], kind="stable")[:most])]
    return Counted(counted.counts[:, kept], [words[j] for j in kept]), len(allowed)
