"""What differs between languages: the function words, the letters, the stems, and a word's end."""

import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import regex

from narrows.io.options import LANGUAGE_CODES, LATEST_WORD_RULES
from narrows.io.words.compiled_tokens import APOSTROPHES, FIRST, FURTHER

Span = tuple[int, int]  # where a word starts and ends in a text

_WORD = regex.compile(f"(?V1){FIRST}[{FURTHER}{APOSTROPHES}]*")
_ELIDING = "catalan", "french", "italian"  # These join an article to the next word, as in l'eau.
_UNSPACED = "chinese", "japanese"
_HAN = r"[\p{Han}\u3005]"  # The second repeats the character before it.
_KATAKANA = r"\p{Katakana}[\p{Katakana}\u30fc\uff70]*"  # with its long vowels
HAN_OR_KANA = r"\p{Han}\p{Hiragana}\p{Katakana}\u3005\u30fc\uff70"  # the inside of a class
_SPACED = rf"[{FIRST}--[{HAN_OR_KANA}]]+"
# Japanese writes its grammar in hiragana, which is skipped, and loanwords in katakana. A run of
# kanji is mostly made of words of two characters, and an odd one belongs to the last of them.
_JAPANESE = regex.compile(f"(?V1){_KATAKANA}|{_HAN}{{3}}(?!{_HAN})|{_HAN}{{1,2}}|{_SPACED}")
_ANY_HAN_OR_KANA = regex.compile(f"[{HAN_OR_KANA}]")
_ANY_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_ONE_HAN = regex.compile(r"\p{Han}")

_DOTLESS_I = "\N{LATIN SMALL LETTER DOTLESS I}"
# Turkish words start with a dotless i only before these letters. IBAN and Instagram are foreign.
_FOREIGN_I = regex.compile(r"\bI(?![ğhlrsşzĞHLRSŞZ])")
# Older encodings lacked the right letters, and these stand-ins are still common.
_STAND_INS = {
    "romanian": dict(zip("şţŞŢ", "șțȘȚ", strict=True)),
    "hungarian": dict(zip("õûÕÛ", "őűŐŰ", strict=True)),
}


@cache
def function_word_classes() -> dict[str, dict[str, str]]:
    """Return each language's function words by their class, with spaces between them."""
    text = files("narrows.io.words").joinpath("function_words.toml").read_text("utf-8")
    return tomllib.loads(text)


@cache
def function_word_lists() -> dict[str, frozenset[str]]:
    """Return each language's articles, pronouns, prepositions, conjunctions and auxiliary verbs."""
    return {
        language: frozenset(" ".join(word_classes.values()).split())
        for language, word_classes in function_word_classes().items()
    }


def lower(text: str) -> str:
    """Return a text in lower case. Python turns a Turkish İ into an i with a second dot."""
    return text.lower().replace("i\N{COMBINING DOT ABOVE}", "i")


def marked(word: str, language: str) -> str:
    """Return the name of a word in a corpus's further language, such as "wetter (de)"."""
    return f"{word} ({LANGUAGE_CODES[language]})"


def is_one_han(word: str) -> bool:
    """Say whether a word is one Chinese character which, unlike a letter, has a meaning."""
    return len(word) == 1 and bool(_ONE_HAN.match(word))


def _matched_spans(pattern: regex.Pattern[str], text: str) -> Iterator[Span]:
    return (match.span() for match in pattern.finditer(text))


def _chinese_spans(text: str) -> Iterator[Span]:
    import rjieba

    # The segmenter takes only what UTF-8 can hold, and JSON can spell more.
    words = rjieba.tokenize(text.encode(errors="replace").decode())
    return ((start, stop) for word, start, stop in words if _WORD.match(word))


def _mixed_spans(text: str) -> Iterator[Span]:
    """Yield the words between spaces, and segment those that are Chinese or Japanese."""
    is_japanese = bool(_ANY_KANA.search(text))
    for match in _WORD.finditer(text):
        if not _ANY_HAN_OR_KANA.search(match[0]):
            yield match.span()
            continue
        spans = _matched_spans(_JAPANESE, match[0]) if is_japanese else _chinese_spans(match[0])
        for start, stop in spans:
            yield match.start() + start, match.start() + stop


@dataclass(frozen=True)
class Language:
    """One of the values of the setting `language`, under a version of `word_rules`."""

    name: str
    rules: int = LATEST_WORD_RULES

    @property
    def has_spaces(self) -> bool:
        return self.name not in _UNSPACED

    @property
    def _has_dotless_i(self) -> bool:
        return self.name == "turkish" and self.rules > 1

    def function_words(self) -> frozenset[str]:
        return function_word_lists()[self.name]

    def standard_letters(self, text: str) -> str:
        """Return a text with the language's own letters in place of their stand-ins."""
        if self.rules > 1:
            for stand_in, letter in _STAND_INS.get(self.name, {}).items():
                text = text.replace(stand_in, letter)
        return text

    def lower(self, text: str) -> str:
        if self._has_dotless_i:
            text = _FOREIGN_I.sub("i", text).replace("I", _DOTLESS_I)
        return lower(text)

    def is_short_word(self, run: str) -> bool:
        """Say whether a run is counted although it has only one character."""
        return self.rules > 1 and is_one_han(run)

    def segments(self, text: str) -> bool:
        """Say whether a text has words that no space or punctuation divides."""
        if not self.has_spaces:
            return True
        return self.rules > 1 and not text.isascii() and bool(_ANY_HAN_OR_KANA.search(text))

    def runs(self, text: str) -> list[str]:
        """Return the words of a text. `whole_word` must then be applied to each."""
        if self.segments(text):
            return [text[start:stop] for start, stop in self.spans(text)]
        return list(_WORD.findall(text))

    def spans(self, text: str) -> Iterator[Span]:
        """Yield the place of each of `runs`."""
        if self.name == "chinese":
            return _chinese_spans(text)
        if self.name == "japanese":
            return _matched_spans(_JAPANESE, text)
        return _mixed_spans(text) if self.segments(text) else _matched_spans(_WORD, text)

    def whole_word(self, run: str, stop_words: Collection[str]) -> str:
        """Return a run with straight apostrophes, without a closing quote or an elided article."""
        word = run.replace(APOSTROPHES[1], "'").rstrip("'")
        head, _, tail = word.partition("'")
        is_elided = tail and self.name in _ELIDING and head.lower() in stop_words
        return tail if is_elided else word

    def stems(self, words: list[str]) -> list[str]:
        """Return the Snowball stem of each word, or of each word in each n-gram."""
        if not self.has_spaces:
            return words
        from Stemmer import Stemmer

        stemmer = Stemmer(self.name, 0)  # It must not be shared by threads.
        if any(" " in word for word in words):
            stems = [" ".join(stemmer.stemWords(word.split(" "))) for word in words]
        else:
            stems = list(stemmer.stemWords(words))
        if self._has_dotless_i:  # İzmir is often written Izmir.
            return [f"i{stem[1:]}" if stem.startswith(_DOTLESS_I) else stem for stem in stems]
        return stems
