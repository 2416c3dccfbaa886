"""Counting a batch of texts over a vocabulary of its own. This is what runs on the workers."""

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

# The \w of scikit-learn's pattern, and after it the marks with which many scripts write vowels.
_RUNS = regex.compile(r"[\p{L}\p{N}_](?:[\p{L}\p{N}_]|(?!\p{Variation_Selector})\p{M})*")
_ASCII = {code: chr(code) if _RUNS.match(chr(code)) else " " for code in range(128)}
_ASCII_LOWER = {code: character.lower() for code, character in _ASCII.items()}


class Counted(NamedTuple):
    counts: coo_array  # texts x words, or words x contexts
    words: list[str]
    totals: Ints  # of each word
    document_frequency: Ints  # the texts that have each word


@dataclass(frozen=True)
class Tokeniser:
    pattern: str | None = None
    shortest: int = 2  # characters of a word, if there is no pattern
    lowercase: bool = True
    stop_words: frozenset[str] = frozenset()
    ngrams: tuple[int, int] = (1, 1)

    def normalise(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text)
        return text.lower() if self.lowercase else text

    def _runs(self, text: str) -> list[str]:
        if self.pattern is not None:
            return list(regex.findall(self.pattern, self.normalise(text)))
        if text.isascii():  # several times faster than the pattern
            return text.translate(_ASCII_LOWER if self.lowercase else _ASCII).split()
        return list(_RUNS.findall(self.normalise(text)))

    def _is_word(self, run: str) -> bool:
        return (
            len(run) >= (1 if self.pattern else self.shortest)
            and run.lower() not in self.stop_words
        )

    def _terms(self, text: str) -> list[str]:
        """As in scikit-learn, an n-gram passes over stop words."""
        if self.ngrams == (1, 1):
            return self._runs(text)
        words = [*filter(self._is_word, self._runs(text))]
        low, high = self.ngrams
        return [
            " ".join(words[i : i + n])
            for n in range(low, high + 1)
            for i in range(len(words) - n + 1)
        ]

    def _sequence(self, texts: list[str]) -> tuple[Ints, Ints, list[str]]:
        """The text and the word of each token. Runs that are no words are dropped once for all."""
        number: dict[str, int] = defaultdict(count().__next__)
        tokens, ends = array("i"), [0]
        for text in texts:
            tokens.extend(map(number.__getitem__, self._terms(text)))
            ends.append(len(tokens))
        is_word = np.array([self.ngrams != (1, 1) or self._is_word(run) for run in number], bool)
        kept = is_word[tokens := np.array(tokens, np.int32)]  # type: ignore[assignment]
        owner = np.repeat(np.arange(len(texts), dtype=np.int32), np.diff(ends))
        words = [run for run, wanted in zip(number, is_word.tolist(), strict=True) if wanted]
        return owner[kept], (np.cumsum(is_word, dtype=np.int32) - 1)[tokens[kept]], words

    def count_words(self, texts: list[str]) -> Counted:
        return _by_text(*self._sequence(texts), len(texts))

    def count_contexts(self, texts: list[str], window: int) -> Counted:
        """Entry [a, b] counts b coming at most `window` words after a, within one text."""
        owner, tokens, words = self._sequence(texts)
        pairs = csr_array((len(words), len(words)), dtype=np.int32)
        for step in range(1, window + 1):
            together = owner[step:] == owner[:-step]
            pairs += _tally(tokens[:-step][together], tokens[step:][together], pairs.shape)
        return _by_text(owner, tokens, words, len(texts))._replace(counts=pairs.tocoo())


def _tally(rows: Ints, columns: Ints, shape: tuple[int, int]) -> csr_array:
    return coo_array((np.ones(len(rows), np.int32), (rows, columns)), shape=shape).tocsr()


def _by_text(owner: Ints, tokens: Ints, words: list[str], texts: int) -> Counted:
    counts = _tally(owner, tokens, (texts, len(words))).tocoo()
    totals, document_frequency = (
        np.bincount(some, minlength=len(words)) for some in (tokens, counts.col)
    )
    return Counted(counts, words, totals, document_frequency)
