"""Turning documents from any format into counts of words or of words' contexts."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard

import regex

from narrows.errors import InputError
from narrows.io.annotations import Annotations
from narrows.io.locate.files import to_nfc
from narrows.io.options import ReadOptions, TextOptions
from narrows.io.text.contexts import Contexts
from narrows.io.text.stop_words import english_stop_words
from narrows.io.text.tokens import BatchCounts, Tokeniser
from narrows.io.text.vocabulary import Vocabulary
from narrows.matrix.coo import CooBuffer
from narrows.matrix.kinds import GROUP
from narrows.model.dataset import InputData
from narrows.wording import counted

BATCH_CHARACTERS = 2**20
SNIPPET_CHARACTERS = 200
BLANK_LINE = re.compile(r"\r?\n\s*\n")
# R, pandas, Excel and databases write these for a missing value.
MISSING = "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", r"\N"
TOKEN_LISTS = (
    "Joined lists of tokens with spaces. To keep each whole, give `token_pattern=r'\\S+'`."
)
_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\u30fc\uff70"  # and the long vowels
_UNSPACED = regex.compile(f"[{_UNSPACED_SCRIPTS}]{{5}}")
# These settings are stored, since new text must be tokenised with them to get the same columns.
_SAME_COLUMNS = {"rows", "paragraphs", "token_pattern", "lowercase", "ngrams", "window", "contexts"}

# A mapper works like the built-in `map` and keeps the order. The flows pass one that uses Dask.
Mapper = Callable[[Callable[[list[str]], BatchCounts], Iterable[list[str]]], Iterable[BatchCounts]]


class Document(NamedTuple):
    """One text, with the file and line that it came from. The line is 0 for a whole file."""

    path: Path
    line: int
    text: str
    annotations: dict[str, str]  # the same keys for every document: any of id, label, group
    key: str | None = None  # its label in a saved index


class Corpus(NamedTuple):
    """A stream of documents that can be read once, with the reader's notes for the user."""

    documents: Iterator[Document]
    notes: list[str]  # The list may grow as the documents are read.


def is_token_list(value: object) -> TypeGuard[list[str | None]]:
    return isinstance(value, list) and all(isinstance(token, str | None) for token in value)


def text_advice(samples: Mapping[str, Sequence[Any]]) -> str:
    """Return a sentence that suggests the field with the most words, given some values of each."""

    def words(value: Any) -> int:
        if isinstance(value, str):
            return len(re.findall(r"[^\W\d]{2,}(?:\s|$)", value[:1000]))
        return len(value) if is_token_list(value) else 0

    totals = {name: sum(map(words, values)) for name, values in samples.items()}
    if not any(totals.values()):
        return "If it holds texts, name their column with `text_column`."
    wordiest = max(totals, key=totals.__getitem__)
    return f"If it holds texts, name their column, as in `text_column={wordiest!r}`."


def count_corpus(corpus: Corpus, source: str, options: ReadOptions, mapper: Mapper) -> InputData:
    """Return the counts of documents by words or, with `rows='words'`, of words by contexts.

    If `options.stop_words` named a file, the caller must have replaced it with that file's words.
    """
    tokeniser, by_word = _tokeniser(options), options.rows == "words"
    documents = _paragraphs(corpus.documents) if options.paragraphs else corpus.documents
    vocabulary, rows, notes = Vocabulary(), Annotations(), corpus.notes
    documents = _without_missing(documents, options.missing_text, notes)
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
    limit = 0 if options.word_classes else options.max_features
    columns = vocabulary.commonest(words, limit, notes)
    names = vocabulary.names(columns)
    if 10 * len(_UNSPACED.findall(" ".join(names))) > len(names):
        notes.append(
            "Warning: much of this text has no spaces between words. To count characters and "
            rf"pairs, add: `token_pattern=r'[{_UNSPACED_SCRIPTS}]|[^\W{_UNSPACED_SCRIPTS}]{{2,}}'` "
            "`ngrams=2`"
        )
    settings: dict[str, Any] = options.model_dump(mode="json", include=_SAME_COLUMNS)
    settings["stop_words"] = sorted(tokeniser.stop_words)
    if by_word:
        notes.insert(0, f"Counted the contexts of words in {counted(len(rows), 'text')}.")
        reading = contexts.matrix(vocabulary, words, columns, options)
        if options.contexts == "apart":
            names = [f"{name} _" for name in names] + [f"_ {name}" for name in names]
    else:
        entries, places = buffer.entries(len(rows), len(vocabulary)), vocabulary.places(columns)
        annotations = rows.finished(notes, unique=not options.transpose)
        reading = InputData(entries.with_columns(places, len(names)), rows=annotations)
    return replace(reading, columns=names, tokeniser=settings, notes=notes + reading.notes)


def _tokeniser(options: TextOptions) -> Tokeniser:
    shortest, default = (1, "none") if options.rows == "words" else (2, "english")
    words: Iterable[str] = default if options.stop_words is None else options.stop_words
    if words in ("english", "none"):
        words = english_stop_words() if words == "english" else ()
    stop_words = frozenset(words)
    return Tokeniser(options.token_pattern, shortest, options.lowercase, stop_words, options.ngrams)


def _paragraphs(documents: Iterable[Document]) -> Iterator[Document]:
    """Yield each paragraph as a document, with /0, /1 and so on appended to any id."""
    for document in documents:
        parts = [part for part in BLANK_LINE.split(document.text) if part.strip()]
        for number, text in enumerate(parts or [""]):
            annotations = dict(document.annotations)
            if annotations.get("id"):
                annotations["id"] += f"/{number}"
            key = document.key and f"{document.key}/{number}"
            yield document._replace(text=text, annotations=annotations, key=key)


def _without_missing(
    documents: Iterable[Document], markers: Sequence[str] | None, notes: list[str]
) -> Iterator[Document]:
    """Yield the documents, with no text in those that hold only a mark for a missing value."""
    markers, found = MISSING if markers is None else markers, Counter[str]()
    longest = max(map(len, markers), default=0) + 2
    for document in documents:
        if len(document.text) <= longest and document.text.strip() in markers:
            found[document.text.strip()] += 1
            document = document._replace(text="")
        yield document
    if found:
        notes.append(
            f"Read {counted(found.total(), 'text')} of only {' or '.join(map(repr, found))} as "
            "missing. To count them as words, give `missing_text='none'`."
        )


def missing_mark_warnings(rows: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Yield a warning for labels or groups such as NA, which may be North America or missing."""
    for name in "label", GROUP:
        if found := Counter(filter(frozenset(MISSING).__contains__, rows.get(name, ()))):
            yield (
                f"Warning: the {name} of {counted(found.total(), 'row')} is "
                f"{' or '.join(map(repr, found))}, which counts as a {name} like any other. If it "
                "is missing, leave it empty."
            )


def _annotate(
    documents: Iterable[Document], rows: Annotations, snippets: bool
) -> Iterator[tuple[str | None, str]]:
    """Yield the (group, text) of each document, and record its annotations in `rows`."""
    for path, line, text, annotations, key in documents:
        if snippets:
            start = " ".join(to_nfc(text[: 4 * SNIPPET_CHARACTERS]).split())
            annotations = annotations | {"snippet": start[:SNIPPET_CHARACTERS]}
        rows.add(path, line, annotations, key)
        yield annotations.get(GROUP), text


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        batch.append(text)
        size += len(text) + 20  # The 20 stands for the fixed cost of a text, however short.
        if size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
