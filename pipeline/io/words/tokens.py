"""Tokenising and counting one batch of texts, over its own vocabulary, on a worker."""

import re
import time
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import compress, count
from typing import Any, NamedTuple

import numpy as np
import regex
from scipy.sparse import coo_array, csr_array

from narrows.errors import InputError
from narrows.io.options import FIRST_WORD_RULES, LATEST_WORD_RULES
from narrows.io.words.compiled_tokens import APOSTROPHES, FIRST, FURTHER, count_by_text, split_texts
from narrows.io.words.languages import Language, Span, lower, marked
from narrows.io.words.stop_words import parse_stop_list, phrase_pattern, without_contractions
from narrows.kernels.arrays import Ints, Labels

# A `token_pattern` may take this much CPU time for a batch. A sound one takes a hundredth of it.
PATTERN_SECONDS = 2.0
PATTERN_SECONDS_PER_CHARACTER = 2e-5

LANGUAGE_SETTINGS = "language", "stem", "keep_words", "drop_words"
COMPILED_CHARACTERS = 2**20  # A smaller batch is done before the compiled loop would have loaded.
_RUNS = regex.compile(f"(?V1){FIRST}{FURTHER}*")
# These characters have no glyph and do not end a word: the soft hyphen, the word joiners, the marks
# of direction, and the selectors of a letter's shape. A zero-width space does end a word.
_INVISIBLE = (
    r"\xad\u034f\u061c\u180b-\u180f\u200e\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0d\ufeff"
    r"\U000e0100-\U000e01ef"
)
_JOINERS = r"\u200c\u200d"  # They also build emoji, so a `token_pattern` gets to see them.
_WRAP = r"(?:(?<=\xad)\r?\n)?"  # A word goes on in the next line after a soft hyphen.
_IGNORED = re.compile(f"[{_INVISIBLE}{_JOINERS}]{_WRAP}")
_IGNORED_BY_PATTERNS = re.compile(f"[{_INVISIBLE}]{_WRAP}")
_ASCII = {code: chr(code) if _RUNS.match(chr(code)) else " " for code in range(128)}
_ASCII_LOWER = {code: character.lower() for code, character in _ASCII.items()}


class Spellings(NamedTuple):
    """How often each word was written in some texts, before stemming."""

    kept: dict[str, int]
    dropped: dict[str, int]  # the stop words
    word_of: dict[str, int]  # the index of the word as which each of the kept ones counts


class BatchCounts(NamedTuple):
    """The counts of one batch of texts. Word indices refer to `words`."""

    counts: coo_array  # texts x words, or words x contexts
    words: list[str]
    totals: Ints  # the occurrences of each word
    document_frequency: Ints  # the number of texts that have each word
    spellings: Spellings | None = None  # if there is a language


class _Sequence(NamedTuple):
    """The tokens of some texts in order."""

    tokens: Labels
    cuts: Ints  # where each text's tokens start, and where the last text's end
    column: Labels  # the word of each distinct token, or -1 if it is too short or a stop word
    words: list[str]
    is_compiled: bool
    spellings: Spellings | None

    def kept(self) -> tuple[Labels, Labels]:
        """Return the text and the word of each token that is a word."""
        texts = np.repeat(np.arange(len(self.cuts) - 1, dtype=np.int32), np.diff(self.cuts))
        words = self.column[self.tokens]
        return texts[words >= 0], words[words >= 0]

    def by_text(self) -> BatchCounts:
        size = len(self.words)
        if self.is_compiled:
            counts, totals, frequency = count_by_text(self.tokens, self.cuts, self.column, size)
            return BatchCounts(counts, self.words, totals, frequency, self.spellings)
        texts, words = self.kept()
        counts = _count_pairs(texts, words, (len(self.cuts) - 1, size)).tocoo()
        totals, frequency = (np.bincount(own, minlength=size) for own in (words, counts.col))
        return BatchCounts(counts, self.words, totals, frequency, self.spellings)


class Tokeniser:
    """The rules that split a text into words or n-grams.

    `shortest` is the fewest characters in a word, if there is no pattern. `stop_words` are the
    lines of a list, which may have comments. `keep_words` are never dropped, and `drop_words` are
    dropped in all their forms. With a `language`, contractions stay whole, and with `stem` all the
    forms of a word are counted together. `word_rules` is the version of these rules. It reads only
    its own language, but knows the keys of the marked words of `other_languages`.
    """

    def __init__(
        self,
        pattern: str | None = None,
        shortest: int = 2,
        lowercase: bool = True,
        stop_words: frozenset[str] = frozenset(),
        ngrams: tuple[int, int] = (1, 1),
        language: str | None = None,
        stem: bool = True,
        keep_words: Iterable[str] = (),
        drop_words: Iterable[str] = (),
        word_rules: int = LATEST_WORD_RULES,
        other_languages: Iterable[str] = (),
    ) -> None:
        self.other_languages = tuple(other_languages)
        self._drop_words = tuple(drop_words)
        self.pattern = None if pattern is None else regex.compile(pattern)
        self.shortest = 1 if pattern else shortest
        self.lowercase, self.ngrams = lowercase, ngrams
        self.word_rules = word_rules
        self.language = Language(language, word_rules) if language else None
        self._stems = stem
        self._lower = self.language.lower if self.language else lower
        self.stop_words, self._contractions, self.stop_phrases, self.notes = parse_stop_list(
            (self._lower(self._normalise(line)) for line in stop_words),
            lambda entry: [self._lower(run) for run in next(self._runs([entry]))],
            has_phrases=word_rules > FIRST_WORD_RULES,
        )
        self._phrase_pattern = phrase_pattern(self.stop_phrases) if self.stop_phrases else None
        self.keep_words = frozenset(self._words_in(keep_words))
        self._dropped_keys = frozenset(self.keys([*self._words_in(self._drop_words)]))
        self._contractions -= self.keep_words
        if self.language and not pattern:  # They are tokens here, and are dropped as such.
            self.stop_words, self._contractions = self.stop_words | self._contractions, frozenset()

    @classmethod
    def stored(cls, settings: Mapping[str, Any]) -> "Tokeniser":
        """Return the tokeniser that a data set's settings describe, for its single words."""
        return cls(
            settings["token_pattern"],
            lowercase=settings["lowercase"],
            stop_words=frozenset(settings["stop_words"]),
            word_rules=settings.get("word_rules", FIRST_WORD_RULES),
            other_languages=settings.get("other_languages", ()),
            **{name: settings[name] for name in LANGUAGE_SETTINGS if name in settings},
        )

    @property
    def languages(self) -> tuple[str, ...]:
        return (self.language.name, *self.other_languages) if self.language else ()

    def for_language(self, name: str) -> "Tokeniser":
        """Return these rules with another language's stems, and its function words for ours."""
        assert self.language
        stop_words = self.stop_words
        if self.language.function_words() <= stop_words:
            stop_words -= self.language.function_words()
            stop_words |= Language(name).function_words()
        return Tokeniser(
            self.pattern.pattern if self.pattern else None,
            lowercase=self.lowercase,
            stop_words=frozenset(stop_words),
            ngrams=self.ngrams,
            language=name,
            stem=self._stems,
            keep_words=self.keep_words,
            drop_words=self._drop_words,
            word_rules=self.word_rules,
        )

    def _words_in(self, entries: Iterable[str]) -> Iterator[str]:
        return (
            self._lower(self.whole_word(run)) for runs in self._runs([*entries]) for run in runs
        )

    def whole_word(self, run: str) -> str:
        if self.language and not self.pattern:
            return self.language.whole_word(run, self.stop_words)
        return run

    def keys(self, words: list[str]) -> list[str]:
        """Return what the forms of each word have in common. One column counts them all."""
        if not (self.language and self._stems):
            return words
        keys = list(self.language.stems(words))
        for name in self.other_languages:
            mark = marked("", name)
            places = [place for place, word in enumerate(words) if word.endswith(mark)]
            unmarked = [words[place].removesuffix(mark) for place in places]
            stems = Language(name, self.word_rules).stems(unmarked)
            for place, stem in zip(places, stems, strict=True):
                keys[place] = stem + mark
        return keys

    def is_dropped(self, key: str) -> bool:
        """Say whether a word is a form of one of `drop_words`, given its key."""
        return self._lower(key) in self._dropped_keys

    def spans(self, text: str) -> Iterable[Span]:
        """Return the place of each run in a text that is already in composed form."""
        if self.pattern:
            found = self.pattern.finditer(text, timeout=PATTERN_SECONDS)
            return (match.span(self.pattern.groups) for match in found)
        return (
            self.language.spans(text) if self.language else (m.span() for m in _RUNS.finditer(text))
        )

    def word_of(self, run: str) -> str:
        """Return one of the runs at `spans` as it would be counted, before stemming."""
        return self.whole_word(self._normalise(run))

    def _normalise(self, text: str) -> str:
        if not text.isascii():
            ignored = _IGNORED_BY_PATTERNS if self.pattern else _IGNORED
            text = unicodedata.normalize("NFC", ignored.sub("", text))
            if self.language:
                text = self.language.standard_letters(text)
        return self._lower(text) if self.lowercase else text

    def _spaced(self, text: str) -> str:
        """Return a text in normal form, with spaces between any words that had none."""
        text = self._normalise(text)
        if self.language and self.language.segments(text):
            return " ".join(self.language.runs(text))
        return text

    def _runs(self, texts: list[str]) -> Iterator[list[str]]:
        """Yield the candidate words of each text, before short words and stop words are removed."""
        if self.pattern:
            yield from _matches(self.pattern, [*map(self._normalise, texts)])
            return
        for text in texts:
            if self.language:
                yield self.language.runs(self._normalise(text))
            elif text.isascii():  # `translate` is several times faster than the pattern.
                yield text.translate(_ASCII_LOWER if self.lowercase else _ASCII).split()
            else:
                yield _RUNS.findall(self._normalise(text))

    def is_word(self, run: str) -> bool:
        """Say whether a whole word is counted. A contraction of stop words is a stop word."""
        if (word := self._lower(run)) in self.keep_words:
            return True
        if self.language and "'" in word:
            parts = word.split("'")
            if all(len(part) < 2 or part in self.stop_words for part in parts):
                return False
        if word in self.stop_words:
            return False
        return len(run) >= self.shortest or bool(self.language and self.language.is_short_word(run))

    def _ngrams(self, runs: list[str]) -> list[str]:
        """Return a text's n-grams, which skip over stop words as in scikit-learn."""
        words = [*filter(self.is_word, map(self.whole_word, runs))]
        low, high = self.ngrams
        lengths = range(low, high + 1)
        return [" ".join(words[i : i + n]) for n in lengths for i in range(len(words) - n + 1)]

    @property
    def is_plain(self) -> bool:
        """Whether the tokens are single words by the default pattern, which a kernel can find."""
        has_spaces = not self.language or self.language.has_spaces
        return has_spaces and not self.pattern and self.ngrams == (1, 1)

    def _split(self, texts: list[str]) -> tuple[Labels, Ints, list[str]]:
        """Do as `split_texts` does, for any tokens. Single words come unfiltered."""
        number: dict[str, int] = defaultdict(count().__next__)
        tokens, cuts, runs = array("i"), [0], self._runs(texts)
        for terms in runs if self.ngrams == (1, 1) else map(self._ngrams, runs):
            tokens.extend(map(number.__getitem__, terms))
            cuts.append(len(tokens))
        return np.array(tokens, np.int32), np.array(cuts), [*number]

    def _sequence(self, texts: list[str]) -> _Sequence:
        """Short words and stop words are tested once per distinct word, not once per token."""
        if self._phrase_pattern:
            texts = [self._phrase_pattern.sub(" ", self._normalise(text)) for text in texts]
        if self._contractions:
            texts = [without_contractions(self._normalise(t), self._contractions) for t in texts]
        is_compiled = self.is_plain and sum(map(len, texts)) >= COMPILED_CHARACTERS
        if is_compiled:
            marks = APOSTROPHES if self.language else ""
            tokens, cuts, runs = split_texts([*map(self._spaced, texts)], marks)
        else:
            tokens, cuts, runs = self._split(texts)
        if self.language and self.ngrams == (1, 1):
            runs = [*map(self.whole_word, runs)]
        is_word = self._are_words(runs) if self.ngrams == (1, 1) else np.ones(len(runs), bool)
        words, spellings = [*compress(runs, is_word.tolist())], None
        column = np.where(is_word, np.cumsum(is_word, dtype=np.int32) - 1, -1)
        if self.language or self._dropped_keys:
            words, column[is_word] = self._merged(words)
        if self.language:
            spellings = _spellings(runs, np.bincount(tokens, minlength=len(runs)), column)
        return _Sequence(tokens, cuts, column, words, is_compiled, spellings)

    def _are_words(self, runs: list[str]) -> Any:
        """Apply `is_word` to many runs, with no Python call for each where that can be avoided."""
        if self.language or self.keep_words or self.pattern or not runs:
            return np.fromiter(map(self.is_word, runs), bool, len(runs))
        lowered = self._lower("\n".join(runs)).split("\n")
        is_word = np.fromiter(map(len, runs), int, len(runs)) >= self.shortest
        return is_word & ~np.fromiter(map(self.stop_words.__contains__, lowered), bool, len(runs))

    def _merged(self, words: list[str]) -> tuple[list[str], list[int]]:
        """Return the distinct keys of some words, and each word's index there, or -1 if dropped."""
        number: dict[str, int] = defaultdict(count().__next__)
        dropped, keys = self._dropped_keys, self.keys(words)
        places = [
            -1 if dropped and not dropped.isdisjoint(self._lower(key).split(" ")) else number[key]
            for key in keys
        ]
        return [*number], places

    def count_words(self, texts: list[str]) -> BatchCounts:
        """Return counts of shape (texts, words)."""
        return self._sequence(texts).by_text()

    def count_contexts(self, texts: list[str], window: int) -> BatchCounts:
        """Return counts of shape (words, words).

        Entry [a, b] is the number of times that b comes at most `window` words after a in one text.
        """
        sequence = self._sequence(texts)
        (text_index, tokens), size = sequence.kept(), len(sequence.words)
        pairs = csr_array((size, size), dtype=np.int32)
        for step in range(1, window + 1):
            together = text_index[step:] == text_index[:-step]
            pairs += _count_pairs(tokens[:-step][together], tokens[step:][together], pairs.shape)
        return sequence.by_text()._replace(counts=pairs.tocoo())


def _spellings(runs: list[str], counts: Ints, column: Labels) -> Spellings:
    found = Spellings(Counter(), Counter(), dict(zip(runs, column.tolist(), strict=True)))
    for run, times, word in zip(runs, counts.tolist(), column.tolist(), strict=True):
        (found.kept if word >= 0 else found.dropped)[run] += times
    return found


def _matches(pattern: regex.Pattern[str], texts: list[str]) -> Iterator[list[str]]:
    """Yield a user's pattern's matches in each text, or raise an error if it takes too long."""
    limit = PATTERN_SECONDS + PATTERN_SECONDS_PER_CHARACTER * sum(map(len, texts))
    remaining = limit
    for text in texts:
        start = time.thread_time()
        try:
            found = pattern.findall(text, timeout=max(remaining, 0))  # Below 0 there is no limit.
        except (TimeoutError, MemoryError):
            raise InputError(
                f"`token_pattern` passed its limit of {limit:.0f} s at the text {text[:60]!r}. It "
                "backtracks too much: avoid a repeat inside a repeat, and choices that overlap."
            ) from None
        remaining -= time.thread_time() - start
        yield found


def _count_pairs(rows: Labels, columns: Labels, shape: tuple[int, int]) -> csr_array:
    return coo_array((np.ones(len(rows), np.int32), (rows, columns)), shape=shape).tocsr()
