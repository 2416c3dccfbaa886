"""What a reader of text gives: pieces of a corpus, each of which one job reads and counts."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard

from narrows.io.locate import spans

TOKEN_LISTS = (
    "Joined lists of tokens with spaces. To keep each whole, give `token_pattern=r'\\S+'`."
)
TEXT_COST = 20  # the fixed cost of a text, however short, in characters


class Documents(NamedTuple):
    """Some texts of one file, as columns."""

    path: Path
    lines: Sequence[int]  # where each text starts: see `place_of`
    texts: list[str]
    annotations: dict[str, list[str]]  # any of id, label and group
    keys: Sequence[str] | None = None  # the texts' labels in a saved index

    @property
    def cost(self) -> int:
        return sum(map(len, self.texts)) + TEXT_COST * len(self.texts)

    def only(self, chosen: Sequence[int]) -> "Documents":
        """Return the documents at some indices."""

        def taken(column: Any) -> Any:
            return column and [column[i] for i in chosen]

        annotations = {name: taken(column) for name, column in self.annotations.items()}
        lines, texts, keys = map(taken, (self.lines, self.texts, self.keys))
        return Documents(self.path, lines, texts, annotations, keys)


# A piece can be pickled. Calling it reads its documents, and adds any notes for the user to a list.
Piece = Callable[[list[str]], Iterable[Documents]]


class Corpus(NamedTuple):
    """A stream of pieces that can be read once, with the reader's notes for the user."""

    pieces: Iterator[Piece]
    notes: list[str]  # The list may grow as the pieces are made.
    expected: int = 1  # about how many pieces there are
    skips_blank_lines: bool = False  # whether every other line is a document


def batched(documents: Iterable[Documents], most: int) -> Iterator[list[Documents]]:
    """Yield lists that cost about `most` characters, in each of which all have the same columns."""
    batch, cost, before = list[Documents](), 0, None
    for some in documents:
        if not some.texts:
            continue
        columns = [*some.annotations], some.keys is None
        if batch and (cost >= most or columns != before):
            yield batch
            batch, cost = [], 0
        batch.append(some)
        cost, before = cost + some.cost, columns
    if batch:
        yield batch


def _given(documents: list[Documents], notes: list[str]) -> list[Documents]:
    return documents


def pieces_of(documents: Iterable[Documents]) -> Iterator[Piece]:
    """Make pieces that hold their documents, for a file that only one process can parse."""
    return (partial(_given, batch) for batch in batched(documents, spans.SPAN))


def numbered(path: Path, texts: Iterable[tuple[int, str]]) -> Documents:
    """Return documents with no annotations, from each one's line and text."""
    pairs = [*texts]
    return Documents(path, [line for line, _ in pairs], [text for _, text in pairs], {})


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
