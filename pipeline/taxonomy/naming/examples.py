"""A theme's example: the short text, or the sentence, that says most of it in the fewest words."""

from collections.abc import Iterator
from math import sqrt
from typing import NamedTuple

from narrows.taxonomy.naming.sentences import TELLING, Sentence, Word
from narrows.taxonomy.naming.subject import SHORT_TEXT, Subject

MOST_CHARACTERS = 240
# A passage counts as so many words longer than it is, so that a heading or one word does not win.
PADDING = 6
FEWEST_WORDS = 8  # in a sentence that can stand without the rest of its text
BARRED_COST = 3  # A number or a very rare word counts as so many more.
UNTIDY = 0.75  # the weight of a passage that does not start and end as a sentence does
ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"


class Example(NamedTuple):
    text: str
    row: int


class _Passage(NamedTuple):
    example: Example
    words: list[Word]
    stands_alone: bool


def _words(sentences: list[Sentence]) -> list[Word]:
    return [word for own in sentences for clause in own.clauses for word in clause.words]


def _passages(subject: Subject) -> Iterator[_Passage]:
    for text in subject.texts:
        if text.is_whole and text.characters <= SHORT_TEXT:
            whole = " ".join(sentence.written for sentence in text.sentences)
            yield _Passage(Example(whole, text.row), _words(text.sentences), stands_alone=True)
            continue
        for sentence in text.sentences:
            words = _words([sentence])
            is_whole = len(words) >= FEWEST_WORDS and not sentence.written[0].islower()
            yield _Passage(Example(sentence.written, text.row), words, stands_alone=is_whole)


def _shortened(text: str) -> str:
    """Cut a text at a space. One that has none, as Chinese may, is cut at the limit."""
    if len(text) <= MOST_CHARACTERS:
        return text
    start = text[:MOST_CHARACTERS]
    return (start.rpartition(" ")[0] or start[:-1]).rstrip(",;:") + ELLIPSIS


def _score(subject: Subject, passage: _Passage) -> float:
    keys = sorted({word.key for word in passage.words if word.role in TELLING})
    barred = sum(word.is_barred for word in passage.words)
    length = len(passage.words) + BARRED_COST * barred + PADDING
    text = passage.example.text
    is_tidy = not (text[0].islower() or text.isupper() or text[-1].isalnum())
    return sum(map(subject.gain, keys)) / sqrt(length) * (1 if is_tidy else UNTIDY)


def example_of(subject: Subject) -> Example:
    """A sentence that is too long is taken, and cut, only if the theme has no other."""

    def rank(passage: _Passage) -> tuple[bool, bool, bool, float, int]:
        score = round(_score(subject, passage), 6)
        is_short = len(passage.example.text) <= MOST_CHARACTERS
        return score > 0, is_short, passage.stands_alone, score, -passage.example.row

    best = max(_passages(subject), key=rank).example
    return best._replace(text=_shortened(best.text))
