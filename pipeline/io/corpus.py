"""From documents, whatever file they came from, to a matrix of word counts."""

import runpy
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import distribution
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from narrows.io.files import read_names
from narrows.io.options import ReadOptions
from narrows.io.tokens import (
    TOKEN_PATTERN,
    Counted,
    count_words,
    merge_batches,
    normalise,
    select_words,
)
from narrows.model.dataset import Reading
from narrows.model.errors import InputError

BATCH_CHARACTERS = 2**20
SNIPPET_CHARACTERS = 200
_STOP_WORDS_FILE = "sklearn/feature_extraction/_stop_words.py"

# Like the built-in `map`, and in order; the flows pass one that runs Dask tasks.
Mapper = Callable[[Callable[[list[str]], Counted], Iterable[list[str]]], Iterable[Counted]]


class Document(NamedTuple):
    line: int
    text: str
    annotations: dict[str, str]  # the same keys for every document: any of id, label, group


def count_corpus(
    documents: Iterator[Document], path: Path, options: ReadOptions, mapper: Mapper
) -> Reading:
    first = next(documents, None)
    if first is None:
        raise InputError(f"{path} holds no documents. Check that it is the right file.")
    rows: dict[str, list[str]] = defaultdict(list)
    batches = _batches(_annotate(chain([first], documents), path, options.snippets, rows))
    everything = merge_batches(mapper(count_words, batches))
    stop_words = _stop_words(options)
    counted, available = select_words(everything, stop_words, options.max_features)
    notes = []
    if available > len(counted.words):
        notes.append(
            f"Kept the {len(counted.words):,} commonest of {available:,} words (--max-features)."
        )
    tokeniser = {
        "token_pattern": TOKEN_PATTERN,
        "lowercase": True,
        "normal_form": "NFC",
        "stop_words": sorted(stop_words),
        "max_features": options.max_features,
    }
    return Reading(counted.counts, "counts", dict(rows), counted.words, tokeniser, notes)


def _annotate(
    documents: Iterable[Document], path: Path, snippets: bool, rows: dict[str, list[str]]
) -> Iterator[str]:
    """Pass the texts on, and keep the rest in `rows`."""
    line_of: dict[str, int] = {}
    for line, text, annotations in documents:
        if "id" in annotations and (first := line_of.setdefault(annotations["id"], line)) != line:
            raise InputError(
                f"{path}, line {line}: the id {annotations['id']!r} is also on line {first}. "
                "Make the ids unique, or name another field with --id-column."
            )
        if snippets:
            start = " ".join(text[: 2 * SNIPPET_CHARACTERS].split())[:SNIPPET_CHARACTERS]
            annotations["snippet"] = start
        for name, value in annotations.items():
            # JSON can spell half of a surrogate pair, which no UTF-8 file can hold.
            rows[name].append(value.encode(errors="backslashreplace").decode())
        yield text


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        batch.append(text)
        size += len(text) + 1
        if size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _english() -> frozenset[str]:
    """scikit-learn's list, from its own small file if that is there: the package takes a second."""
    file = Path(str(distribution("scikit-learn").locate_file(_STOP_WORDS_FILE)))
    if file.is_file():
        return frozenset(runpy.run_path(str(file))["ENGLISH_STOP_WORDS"])
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return frozenset(ENGLISH_STOP_WORDS)


def _stop_words(options: ReadOptions) -> set[str]:
    if options.stop_words == "none":
        return set()
    if options.stop_words == "english":
        return set(_english())
    if isinstance(options.stop_words, str):
        return set(map(normalise, read_names(options.stop_words, options.encoding)))
    return set(map(normalise, options.stop_words))
