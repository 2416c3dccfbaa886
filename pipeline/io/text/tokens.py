"""Tokenising and counting one batch of texts, over its own vocabulary, on a worker."""

import unicodedata
from array import array
from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np
import regex
from scipy.sparse import coo_array, csr_array

from narrows.kernels.arrays import Ints

# This is scikit-learn's \w+, plus the combining marks with which many scripts write vowels.
_RUNS = regex.compile(r"[\p{L}\p{N}_](?:[\p{L}\p{N}_]|(?!\p{Variation_Selector})\p{M})*")
_ASCII = {code: chr(code) if _RUNS.match(chr(code)) else " " for code in range(128)}
_ASCII_LOWER = {code: character.lower() for code, character in _ASCII.items()}


class BatchCounts(NamedTuple):
    """The counts of one batch of texts. Word indices refer to `words`."""

    counts: coo_array  # texts x words, or words x contexts
    words: list[str]
    totals: Ints  # the occurrences of each word
    document_frequency: Ints  # the number of texts that have each word


@dataclass(frozen=True)
class Tokeniser:
    """The rules that split a text into words or n-grams."""

    pattern: str | None = None
    shortest: int = 2  # the fewest characters in a word, if there is no pattern
    lowercase: bool = True
    stop_words: frozenset[str] = frozenset()
    ngrams: tuple[int, int] = (1, 1)

    def normalise(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text)
        return text.lower() if self.lowercase else text

    def _runs(self, text: str) -> list[str]:
        """Return the candidate words of a text, before short words and stop words are removed."""
        if self.pattern is not None:
            return list(regex.findall(self.pattern, self.normalise(text)))
        if text.isascii():  # `translate` is several times faster than the pattern.
            return text.translate(_ASCII_LOWER if self.lowercase else _ASCII).split()
        return list(_RUNS.findall(self.normalise(text)))

    def _is_word(self, run: str) -> bool:
        shortest = 1 if self.pattern else self.shortest
        return len(run) >= shortest and run.lower() not in self.stop_words

    def _terms(self, text: str) -> list[str]:
        """Return a text's n-grams, which skip over stop words as in scikit-learn.

        Single words are returned unfiltered, and `_sequence` filters them.
        """
        if self.ngrams == (1, 1):
            return self._runs(text)
        words = [*filter(self._is_word, self._runs(text))]
        low, high = self.ngrams
        lengths = range(low, high + 1)
        return [" ".join(words[i : i + n]) for n in lengths for i in range(len(words) - n + 1)]

    def _sequence(self, texts: list[str]) -> tuple[Ints, Ints, list[str]]:
        """Return the text index and the word index of each token, and the list of words.

        Short words and stop words are tested once per distinct word, not once per token.
        """
        number: dict[str, int] = defaultdict(count().__next__)
        tokens, ends = array("i"), [0]
        for text in texts:
            tokens.extend(map(number.__getitem__, self._terms(text)))
            ends.append(len(tokens))
        is_word = np.array([self.ngrams != (1, 1) or self._is_word(run) for run in number], bool)
        tokens = np.array(tokens, np.int32)  # type: ignore[assignment]
        kept = is_word[tokens]
        text_index = np.repeat(np.arange(len(texts), dtype=np.int32), np.diff(ends))
        words = [run for run, wanted in zip(number, is_word.tolist(), strict=True) if wanted]
        return text_index[kept], (np.cumsum(is_word, dtype=np.int32) - 1)[tokens[kept]], words

    def count_words(self, texts: list[str]) -> BatchCounts:
        """Return counts of shape (texts, words)."""
        return _by_text(*self._sequence(texts), len(texts))

    def count_contexts(self, texts: list[str], window: int) -> BatchCounts:
        """Return counts of shape (words, words).

        Entry [a, b] is the number of times that b comes at most `window` words after a in one text.
        """
        text_index, tokens, words = self._sequence(texts)
        pairs = csr_array((len(words), len(words)), dtype=np.int32)
        for step in range(1, window + 1):
            together = text_index[step:] == text_index[:-step]
            pairs += _count_pairs(tokens[:-step][together], tokens[step:][together], pairs.shape)
        return _by_text(text_index, tokens, words, len(texts))._replace(counts=pairs.tocoo())


def _count_pairs(rows: Ints, columns: Ints, shape: tuple[int, int]) -> csr_array:
    return coo_array((np.ones(len(rows), np.int32), (rows, columns)), shape=shape).tocsr()


def _by_text(text_index: Ints, tokens: Ints, words: list[str], texts: int) -> BatchCounts:
    counts = _count_pairs(text_index, tokens, (texts, len(words))).tocoo()
    totals = np.bincount(tokens, minlength=len(words))
    return BatchCounts(counts, words, totals, np.bincount(counts.col, minlength=len(words)))
