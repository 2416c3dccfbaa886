"""What differs between languages: the function words, the stems, and where a word ends."""

import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from importlib.resources import files

import regex

from narrows.io.words.compiled_tokens import APOSTROPHES, FIRST, FURTHER

Span = tuple[int, int]  # where a word starts and ends in a text

_WORD = regex.compile(f"(?V1){FIRST}[{FURTHER}{APOSTROPHES}]*")
_ELIDING = "catalan", "french", "italian"  # These join an article to the next word, as in l'eau.
_UNSPACED = "chinese", "japanese"
_HAN = r"[\p{Han}\u3005]"  # The second repeats the character before it.
_KATAKANA = r"\p{Katakana}[\p{Katakana}\u30fc\uff70]*"  # with its long vowels
_SPACED = rf"[{FIRST}--[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}\u3005\u30fc\uff70]]+"
# Japanese writes its grammar in hiragana, which is skipped, and loanwords in katakana. A run of
# kanji is mostly made of words of two characters, and an odd one belongs to the last of them.
_JAPANESE = regex.compile(f"(?V1){_KATAKANA}|{_HAN}{{3}}(?!{_HAN})|{_HAN}{{1,2}}|{_SPACED}")


@dataclass(frozen=True)
class Language:
    """One of the values of the setting `language`."""

    name: str

    @property
    def has_spaces(self) -> bool:
        return self.name not in _UNSPACED

    def function_words(self) -> frozenset[str]:
        """Return its articles, pronouns, prepositions and auxiliary verbs."""
        lists = files("narrows.io.words").joinpath("function_words.toml").read_text("utf-8")
        if word_classes := tomllib.loads(lists).get(self.name):
            return frozenset(" ".join(word_classes.values()).split())
        from stop_words import get_stop_words

        return frozenset(get_stop_words(self.name))

    def runs(self, text: str) -> list[str]:
        """Return the words of a text. `whole_word` must then be applied to each."""
        if self.has_spaces:
            return list(_WORD.findall(text))
        return [text[start:stop] for start, stop in self.spans(text)]

    def spans(self, text: str) -> Iterator[Span]:
        """Yield the place of each of `runs`."""
        if self.name == "chinese":
            import rjieba

            # The segmenter takes only what UTF-8 can hold, and JSON can spell more.
            words = rjieba.tokenize(text.encode(errors="replace").decode())
            return ((start, stop) for word, start, stop in words if _WORD.match(word))
        return (match.span() for match in (_WORD if self.has_spaces else _JAPANESE).finditer(text))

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
            return [" ".join(stemmer.stemWords(word.split(" "))) for word in words]
        return list(stemmer.stemWords(words))
