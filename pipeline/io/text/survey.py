"""Settling the settings that are auto, by a look at the start of a corpus."""

from collections.abc import Iterator
from itertools import chain, islice
from statistics import median

from narrows.io.cleaning.cleaner import tidied
from narrows.io.options import AUTO, ReadOptions
from narrows.io.text.documents import Corpus, Piece
from narrows.io.words.detection import READ_CHARACTERS, languages_of_corpus

LONG_CHARACTERS = 6000  # about 1,000 words
MEASURED_TEXTS = 200
SURVEYED_CHARACTERS = 2**25
IDENTIFIED_TEXTS = 1000  # At least so many are spread over those characters, if there are.


class _Start:
    """The first texts of a corpus. The pieces that they came from can still be read."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._taken: list[Piece] = []

    def _pieces(self) -> Iterator[Piece]:
        yield from self._taken
        for piece in self._corpus.pieces:
            self._taken.append(piece)
            yield piece

    def texts(self) -> Iterator[str]:
        remaining = SURVEYED_CHARACTERS
        for piece in self._pieces():
            for documents in piece([]):
                yield from filter(str.strip, documents.texts)
                remaining -= documents.cost
                if remaining <= 0:
                    return

    def whole(self) -> Corpus:
        # An iterator of the list lets go of those pieces once they are read.
        return self._corpus._replace(pieces=chain(iter(self._taken), self._corpus.pieces))


def _spread_sample(texts: Iterator[str]) -> list[str]:
    sample: list[str] = []
    step = 1
    for number, text in enumerate(texts):
        if number % step == 0:
            sample.append(text[: 4 * READ_CHARACTERS])
        if len(sample) == 2 * IDENTIFIED_TEXTS:
            del sample[1::2]
            step *= 2
    return sample


def _languages(start: _Start) -> str:
    """English comes first if it is there, since the names are in the first language."""
    languages = languages_of_corpus(tidied(_spread_sample(start.texts()), []))
    return ",".join(sorted(languages, key="english".__ne__)) or "english"


def _has_long_texts(start: _Start, options: ReadOptions) -> bool:
    is_tied_to_rows = options.embeddings or options.second_view
    if is_tied_to_rows or options.labels or options.constraints:
        return False
    if options.paragraphs or options.transpose or options.rows == "words":
        return False
    texts = list(islice(start.texts(), MEASURED_TEXTS))
    if not texts or median(map(len, texts)) < LONG_CHARACTERS:
        return False
    return median(map(len, tidied(texts, []))) >= LONG_CHARACTERS  # Much may be markup.


def settled(corpus: Corpus, options: ReadOptions) -> tuple[Corpus, ReadOptions]:
    """Return a corpus that is still to be read, and its options with no auto among them."""
    start = _Start(corpus)
    chosen: dict[str, str | bool] = {}
    if options.passages == AUTO:
        chosen["passages"] = _has_long_texts(start, options)
    if options.language == AUTO:
        chosen["language"] = _languages(start)
    return start.whole(), options.model_copy(update=chosen)
