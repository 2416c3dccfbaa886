"""The job that reads one piece of a corpus and counts its words, over its own vocabulary."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from narrows.io.annotations import packed_columns
from narrows.io.locate import spans
from narrows.io.locate.files import to_nfc
from narrows.io.text.contexts import check_groups
from narrows.io.text.documents import Documents, Piece, batched
from narrows.io.words.tokens import BatchCounts, Tokeniser
from narrows.matrix.coo import put_entries
from narrows.matrix.kinds import FULL_TEXT, GROUP, LENGTH
from narrows.matrix.scratch.staging import Put
from narrows.matrix.scratch.strings import pack_strings

SNIPPET_CHARACTERS = 200
BLANK_LINE = re.compile(r"\r?\n\s*\n")


def _paragraphs(documents: Documents) -> Documents:
    """Return each paragraph as a document, with /0, /1 and so on appended to any id."""
    parts = ([*filter(str.strip, BLANK_LINE.split(text))] or [""] for text in documents.texts)
    found = [(i, n, text) for i, texts in enumerate(parts) for n, text in enumerate(texts)]

    def with_numbers(names: Sequence[str]) -> list[str]:
        return [name and f"{name}/{n}" for name, (_, n, _) in zip(names, found, strict=True)]

    split = documents.only([i for i, _, _ in found])
    if "id" in split.annotations:
        split.annotations["id"] = with_numbers(split.annotations["id"])
    keys = split.keys and with_numbers(split.keys)
    return split._replace(texts=[text for *_, text in found], keys=keys)


def _snippet(text: str) -> str:
    """Return the start of a text, with single spaces."""
    start = text[: SNIPPET_CHARACTERS + 1]
    if not (start.isascii() and start.isprintable()) or "  " in f" {start} ":
        start = " ".join(to_nfc(text[: 4 * SNIPPET_CHARACTERS]).split())
    return start[:SNIPPET_CHARACTERS]


def _put_counts(put: Put, batch: BatchCounts, group: str | None = None) -> dict[str, Any]:
    words = put([*pack_strings(batch.words), batch.totals, batch.document_frequency])
    cells = batch.counts
    entries = put_entries(put, cells.row, cells.col, cells.data)
    facts: dict[str, Any] = {"group": group, "words": words, "entries": entries}
    if batch.spellings:
        kept, dropped = batch.spellings
        facts["spellings"] = put([*pack_strings([*kept]), np.fromiter(kept.values(), np.int64)])
        facts["dropped"] = [*dropped.items()]
    return facts


class Counting(NamedTuple):
    """How the pieces of a corpus are counted."""

    tokeniser: Tokeniser
    paragraphs: bool
    missing: Sequence[str]  # the marks for a missing value, which count as no text
    snippets: bool
    keep_text: bool
    window: int | None  # that of the contexts, if the rows are words

    def run(self, piece: Piece, put: Put) -> dict[str, Any]:
        """Keep each batch's counts and annotations, and return the facts that join them."""
        notes, batches, missing = list[str](), [], Counter[str]()
        documents = piece(notes)
        # Pairs of words take far more memory than the words themselves.
        most = 2 * spans.SPAN if self.tokeniser.is_plain and not self.window else spans.SPAN // 8
        for batch in batched(map(_paragraphs, documents) if self.paragraphs else documents, most):
            texts = self._without_missing(chain.from_iterable(d.texts for d in batch), missing)
            columns = self._annotations(batch, texts)
            index = batch[0].keys and [key for some in batch for key in some.keys or ()]
            files = [(str(some.path), len(some.texts)) for some in batch]
            lines = put([np.concatenate([np.asarray(some.lines, np.int64) for some in batch])])
            counts = [*self._counts(texts, columns, put)]
            named = [(name, put(packed)) for name, packed in packed_columns(columns, index).items()]
            batches.append({"files": files, "lines": lines, "columns": named, "counts": counts})
        return {"batches": batches, "notes": notes, "missing": [*missing.items()]}

    def _without_missing(self, texts: Iterable[str], found: Counter[str]) -> list[str]:
        longest, kept = max(map(len, self.missing), default=0) + 2, [*texts]
        for i in np.flatnonzero(np.fromiter(map(len, kept), int, len(kept)) <= longest).tolist():
            if (mark := kept[i].strip()) in self.missing:
                found[mark] += 1
                kept[i] = ""
        return kept

    def _annotations(self, batch: list[Documents], texts: list[str]) -> dict[str, list[str]]:
        names = batch[0].annotations
        columns = {n: [*chain.from_iterable(some.annotations[n] for some in batch)] for n in names}
        if self.snippets:
            columns["snippet"] = [*map(_snippet, texts)]
        if self.keep_text:
            columns[FULL_TEXT] = texts
        return columns

    def _counts(self, texts: list[str], columns: dict[str, list[str]], put: Put) -> Iterator[Any]:
        """Yield the counts of texts by words, or else those of contexts for each group.

        With a language, this adds the texts' lengths to their annotations, `columns`.
        """
        if self.window is None:
            batch = self.tokeniser.count_words(texts)
            if self.tokeniser.language:
                lengths = np.bincount(batch.counts.row, batch.counts.data, len(texts))
                columns[LENGTH] = [*map(str, lengths.astype(int).tolist())]
            yield _put_counts(put, batch)
            return
        groups = columns.get(GROUP)
        by_group: dict[str | None, list[str]] = defaultdict(list)
        for i, text in enumerate(texts):
            by_group[to_nfc(groups[i]) if groups else None].append(text)
        if ungrouped := by_group.pop("", None):
            yield {"group": "", "texts": len(ungrouped)}
        check_groups(by_group)
        for group, own in by_group.items():
            yield _put_counts(put, self.tokeniser.count_contexts(own, self.window), group)
