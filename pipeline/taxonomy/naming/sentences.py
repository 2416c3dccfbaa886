"""Reading a text as sentences, each of clauses, each of words that know their role and column."""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import regex

from narrows.io.cleaning.masking import masked
from narrows.io.words.compiled_tokens import APOSTROPHES
from narrows.io.words.grammar import Role, grammar_of
from narrows.io.words.languages import Language
from narrows.io.words.sentences import SENTENCE_END, cut_after
from narrows.io.words.tokens import Tokeniser
from narrows.store.taxonomy.layers import Vocabulary
from narrows.taxonomy.naming.sample import Sampled

DEFAULT_LANGUAGE = "english"  # of texts that were counted without one
NOT = "<not>"  # the key of every negation
TIGHT_JOINTS = "-", ".", "/", "&", "_"  # These make one word of two, as in "top-up".

# The words that say something. The others only hold a phrase together.
TELLING = Role.CONTENT, Role.NEGATION, Role.PARTICLE, Role.OPENER

_JOINTS = " ", "", *TIGHT_JOINTS  # Anything else between two words ends a clause.

# The tokeniser skips hiragana, in which Japanese writes the ending of a word and then a particle.
_PARTICLE = "から|まで|には|では|で(?![きすし])|[がをにはとのもへや]"
_HIRAGANA = regex.compile(rf"(?!{_PARTICLE})(\p{{Hiragana}}+?)(?={_PARTICLE}|\P{{Hiragana}}|$)")
_JAPANESE_PARTICLE = regex.compile(_PARTICLE)
_JAPANESE_NEGATION = regex.compile("ない|なかっ|なく|ません")


class Word(NamedTuple):
    written: str
    key: str  # what all its forms have in common. A function word's is in angle brackets.
    role: Role
    column: int  # It is -1 unless the word may be a term.
    is_barred: bool = False  # from names, as a number and a word that was dropped are

    @property
    def plain(self) -> str:
        return self.written.lower().replace(APOSTROPHES[1], "'")


class Clause(NamedTuple):
    """Some words with no punctuation between them."""

    words: list[Word]
    joints: list[str]  # what is written before each
    opens_sentence: bool


class Sentence(NamedTuple):
    written: str
    clauses: list[Clause]


class Text(NamedTuple):
    row: int
    sentences: list[Sentence]
    keys: frozenset[str]  # of all its words
    is_whole: bool

    @property
    def clauses(self) -> list[Clause]:
        return [clause for sentence in self.sentences for clause in sentence.clauses]

    @property
    def characters(self) -> int:
        return sum(len(sentence.written) for sentence in self.sentences)


def _sentences(text: str) -> list[str]:
    pieces = cut_after(SENTENCE_END, text)
    return [" ".join(piece.split()) for piece in pieces if piece.strip()]


class TextReader:
    """Reads texts by the rules with which their words were counted."""

    def __init__(self, tokeniser: Tokeniser, vocabulary: Vocabulary) -> None:
        self.language = tokeniser.language.name if tokeniser.language else DEFAULT_LANGUAGE
        self.grammar = grammar_of(self.language)
        # Whether the language's function words were dropped, so that the texts are surely in it.
        self.is_in_language = Language(self.language).function_words() <= tokeniser.stop_words
        self._tokeniser = tokeniser
        self.keys = tokeniser.keys(vocabulary.names.tolist())  # of each column
        self._columns = {key: j for j, key in enumerate(self.keys) if vocabulary.is_shown[j]}
        self._words: dict[str, Word] = {}

    def _new_word(self, run: str) -> Word:
        word = self._tokeniser.word_of(run)
        [key] = self._tokeniser.keys([word])
        is_counted = self._tokeniser.is_word(word)
        column = self._columns.get(key, -1) if is_counted else -1
        role = self.grammar.role(word.lower())
        if word.lower() in self._tokeniser.keep_words and role is Role.FILLER:
            role = None
        if run.isupper() and len(run) > 1 and column >= 0:
            role = None  # The US is no pronoun.
        if role is Role.NEGATION:
            mended = f"{run[:-1]}'{run[-1]}"  # "didnt" is written "didn't".
            return Word(mended if mended.lower() in self.grammar.roles else run, NOT, role, -1)
        if role is not None:
            return Word(run, f"<{word.lower()}>", role, -1, self._tokeniser.is_dropped(key))
        if is_counted or len(word) == 1:
            return Word(run, key, Role.CONTENT, column, is_barred=column < 0 or masked(run) != run)
        return Word(run, f"<{word.lower()}>", Role.OTHER, -1)

    def _word(self, run: str) -> Word:
        if run not in self._words:
            self._words[run] = self._new_word(run)
        return self._words[run]

    def _located(self, sentence: str) -> Iterator[tuple[Word, int, int]]:
        """Yield each word with its start and stop. An elided article is a word of its own."""
        for start, stop in self._tokeniser.spans(sentence):
            run = sentence[start:stop]
            if not run.isalnum():
                run = run.rstrip(APOSTROPHES)
                if elided := len(run) - len(self._tokeniser.whole_word(run)):
                    article = self._word(run[: elided - 1])._replace(written=run[:elided])
                    yield article, start, start + elided
                    start += elided
                    run = run[elided:]
            yield self._word(run), start, start + len(run)

    def _located_in_japanese(self, sentence: str) -> Iterator[tuple[Word, int, int]]:
        """Give each word its ending, so that no verb is left as a stem, and yield the particles."""
        for word, start, stop in self._located(sentence):
            ending = _HIRAGANA.match(sentence, stop)
            if ending and _JAPANESE_NEGATION.search(ending[0]):
                yield word, start, stop
                yield Word(ending[0], NOT, Role.NEGATION, -1), stop, ending.end()
            elif ending:
                yield word._replace(written=word.written + ending[0]), start, ending.end()
            else:
                yield word, start, stop
            if particle := _JAPANESE_PARTICLE.match(sentence, ending.end() if ending else stop):
                between = Word(particle[0], f"<{particle[0]}>", Role.PREPOSITION, -1)
                yield between, particle.start(), particle.end()

    def _clauses(self, sentence: str) -> list[Clause]:
        locate = self._located_in_japanese if self.language == "japanese" else self._located
        clauses: list[Clause] = []
        done = 0
        for word, start, stop in locate(sentence):
            joint = sentence[done:start]
            # Inside a sentence, a full stop before a capital ends an abbreviation.
            is_abbreviated = joint == ". " and word.written[:1].isupper()
            if not (clauses and (joint in _JOINTS or is_abbreviated)):
                clauses.append(Clause([], [], opens_sentence=not clauses))
                joint = ""
            clauses[-1].words.append(word)
            clauses[-1].joints.append(joint)
            done = stop
        return clauses

    def read(self, sampled: Sampled) -> Text:
        """Of a text that was cut short, the last sentence is left out if there is another."""
        written = _sentences(unicodedata.normalize("NFC", sampled.text))
        if not sampled.is_whole:
            written = written[:-1] or [f"{written[0]}\N{HORIZONTAL ELLIPSIS}"]
        sentences = [Sentence(sentence, self._clauses(sentence)) for sentence in written]
        clauses = (clause for sentence in sentences for clause in sentence.clauses)
        keys = frozenset(word.key for clause in clauses for word in clause.words)
        return Text(sampled.row, sentences, keys, sampled.is_whole)

    def gist(self, name: str) -> frozenset[str]:
        """Return the keys of what a name says, whatever the order and the forms of its words."""
        words = (word for clause in self._clauses(name) for word in clause.words)
        return frozenset(word.key for word in words if word.role in TELLING)
