"""Cutting documents into paragraphs or passages, each of which becomes a row."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence

from narrows.io.text.documents import Documents
from narrows.io.words.sentences import SENTENCE_END, cut_after

BLANK_LINE = re.compile(r"\r?\n\s*\n")
PLACE = "place"  # the annotation that numbers the passages of documents which have no ids
# A passage ends with a paragraph once it has the first number of characters, and with a sentence
# once it has the second.
SHORTEST, LONGEST = 500, 1200
LONGEST_SENTENCE = 2000  # A longer one lacks its punctuation, and is cut between words.


def paragraphs_of(text: str) -> list[str]:
    return [*filter(str.strip, BLANK_LINE.split(text))]


def _sentences(paragraph: str) -> Iterator[str]:
    for sentence in cut_after(SENTENCE_END, paragraph):
        if len(sentence) > LONGEST_SENTENCE:
            yield from textwrap.wrap(sentence, SHORTEST, drop_whitespace=False)
        else:
            yield sentence


def passages_of(text: str) -> list[str]:
    """Return a text in pieces of about 150 words, which keep its paragraphs whole if they can."""
    passages = [""]
    for paragraph in paragraphs_of(text):
        if len(passages[-1]) >= SHORTEST:
            passages.append("")
        passages[-1] += "\n\n"
        remaining = len(paragraph)
        for sentence in _sentences(paragraph):
            if len(passages[-1]) >= LONGEST and remaining >= SHORTEST / 2:
                passages.append("")
            passages[-1] += sentence
            remaining -= len(sentence)
    if len(passages) > 1 and len(passages[-1]) < SHORTEST / 2:
        passages[-2:] = [passages[-2] + passages[-1]]
    return [passage.strip() for passage in passages]


def cut(documents: Documents, pieces_of: Callable[[str], list[str]]) -> tuple[Documents, list[int]]:
    """Return each piece as a document, with /0, /1 and so on appended to any id.

    The number of each piece within its document follows.
    """
    by_document = [pieces_of(text) or [""] for text in documents.texts]
    places = [place for pieces in by_document for place in range(len(pieces))]

    def with_places(names: Sequence[str]) -> list[str]:
        return [name and f"{name}/{place}" for name, place in zip(names, places, strict=True)]

    split = documents.only([row for row, pieces in enumerate(by_document) for _ in pieces])
    if "id" in split.annotations:
        split.annotations["id"] = with_places(split.annotations["id"])
    texts = [piece for pieces in by_document for piece in pieces]
    return split._replace(texts=texts, keys=split.keys and with_places(split.keys)), places


def numbered_ids(places: Iterable[str]) -> Iterator[str]:
    """Yield the ids of passages whose documents count from 0, given the annotation `PLACE`."""
    document = -1
    for place in places:
        document += place == "0"
        yield f"{document}/{place}"
