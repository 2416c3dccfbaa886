"""From documents, whatever file they came from, to counts of words or of words' contexts."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import regex

from narrows.errors import InputError
from narrows.io.annotate.annotations import Annotations
from narrows.io.locate.files import composed
from narrows.io.options import ReadOptions, TextOptions
from narrows.io.text.contexts import Contexts
from narrows.io.text.tokens import Counted, Tokeniser
from narrows.io.text.vocabulary import Vocabulary, english_stop_words
from narrows.matrix.coo import CooBuffer
from narrows.matrix.kinds import GROUP
from narrows.model.dataset import InputData
from narrows.wording import counted

BATCH_CHARACTERS = 2**20
SNIPPET_CHARACTERS = 200
BLANK_LINE = re.compile(r"\r?\n\s*\n")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{5}")
# What must be the same for other text to have the same columns.
_SAME_COLUMNS = {"rows", "paragraphs", "token_pattern", "lowercase", "ngrams", "window", "contexts"}

# Like the built-in `map`, and in order; the flows pass one that runs Dask tasks.
Mapper = Callable[[Callable[[list[str]], Counted], Iterable[list[str]]], Iterable[Counted]]


class Document(NamedTuple):
    path: Path
    line: int
    text: str
    annotations: dict[str, str]  # the same keys for every document: any of id, label, group


class Corpus(NamedTuple):
    documents: Iterator[Document]
    notes: list[str]  # which may grow as the documents are read


def count_corpus(corpus: Corpus, source: str, options: ReadOptions, mapper: Mapper) -> InputData:
    """`options.stop_words` names no file."""
    tokeniser, by_word = _tokeniser(options), options.rows == "words"
    documents = _paragraphs(corpus.documents) if options.paragraphs else corpus.documents
    vocabulary = Vocabulary()
    rows = Annotations()
    notes = corpus.notes
    texts = _annotate(documents, rows, options.snippets and not (by_word or options.transpose))
    buffer, contexts = CooBuffer(), Contexts()
    if by_word:
        count = partial(tokeniser.count_contexts, window=options.window)
        for batch in mapper(count, contexts.batches(texts, BATCH_CHARACTERS)):
            contexts.add(batch, vocabulary.add(batch))
    else:
        for batch in mapper(tokeniser.count_words, _batches(text for _, text in texts)):
            cells = batch.counts
            buffer.add(cells.row + buffer.height, vocabulary.add(batch)[cells.col], cells.data)
            buffer.height += cells.shape[0]
    if not rows:
        raise InputError(f"{source} holds no documents. Check that it is the right file.")

    words = vocabulary.within_limits(options, len(rows), notes)
    columns = vocabulary.commonest(
        words, 0 if options.word_classes else options.max_features, notes
    )
    names = vocabulary.names(columns)
    places = vocabulary.places(columns)
    if 10 * len(_UNSPACED.findall(" ".join(names))) > len(names):
        notes.append(
            "Much of this text has no spaces between words. To count characters and pairs, add: "
            r"`token_pattern=r'[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|\w\w+'` `ngrams=2`"
        )
    settings: dict[str, Any] = options.model_dump(mode="json", include=_SAME_COLUMNS)
    settings["stop_words"] = sorted(tokeniser.stop_words)
    if not by_word:
        entries = buffer.entries(len(rows), len(vocabulary)).with_columns(places, len(names))
        return InputData(
            entries, rows=rows.finished(), columns=names, tokeniser=settings, notes=notes
        )
    notes.insert(0, f"Counted the contexts of words in {counted(len(rows), 'text')}.")
    entries, known = contexts.matrix(vocabulary, words, columns, options, notes)
    if options.contexts == "apart":
        names = [f"{name} _" for name in names] + [f"_ {name}" for name in names]
    return InputData(entries, rows=known, columns=names, tokeniser=settings, notes=notes)


def _tokeniser(options: TextOptions) -> Tokeniser:
    by_word, named = options.rows == "words", options.stop_words
    named = ("none" if by_word else "english") if named is None else named
    words = english_stop_words() if named == "english" else () if named == "none" else named
    stop_words = frozenset(composed(word).lower() for word in words)
    return Tokeniser(
        options.token_pattern, 2 - by_word, options.lowercase, stop_words, options.ngrams
    )


def _paragraphs(documents: Iterable[Document]) -> Iterator[Document]:
    for document in documents:
        parts = [part for part in BLANK_LINE.split(document.text) if part.strip()]
        for number, text in enumerate(parts or [""]):
            known = document.annotations
            renamed = {"id": f"{known['id']}/{number}"} if known.get("id") else {}
            yield document._replace(text=text, annotations=known | renamed)


def _annotate(
    documents: Iterable[Document], rows: Annotations, snippets: bool
) -> Iterator[tuple[str | None, str]]:
    """Pass each group and text on, and keep the rest in `rows`."""
    for path, line, text, annotations in documents:
        if snippets:
            start = " ".join(composed(text[: 4 * SNIPPET_CHARACTERS]).split())
            annotations = annotations | {"snippet": start[:SNIPPET_CHARACTERS]}
        rows.add(path, line, annotations)
        yield annotations.get(GROUP), text


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        batch.append(text)
        size += len(text) + 20  # What a text costs however short it is.
        if size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
