"""The job that reads one piece of a corpus and counts its words, over its own vocabulary."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from narrows.io.annotations import put_annotations, put_columns
from narrows.io.cleaning.cleaner import Cleaner, Excerpt, tidied
from narrows.io.cleaning.notes import removal_facts
from narrows.io.cleaning.repeats import sketched
from narrows.io.cleaning.sample import put_sample
from narrows.io.locate import spans
from narrows.io.locate.files import to_nfc
from narrows.io.text.contexts import check_groups
from narrows.io.text.cutting import PLACE, cut, paragraphs_of, passages_of
from narrows.io.text.documents import Documents, Piece, batched
from narrows.io.text.word_counts import WordCounts
from narrows.io.words.detection import language_of_each
from narrows.io.words.mixed import count_mixed
from narrows.io.words.tokens import BatchCounts, Tokeniser
from narrows.matrix.coo import put_entries
from narrows.matrix.kinds import CLEAN_TEXT, FULL_TEXT, GROUP, LANGUAGE, LENGTH
from narrows.matrix.scratch.staging import Load, Put
from narrows.matrix.scratch.strings import pack_strings, unpack_strings

SNIPPET_CHARACTERS = 200


def _rejoined(paragraphs: list[str], batch: list[Documents]) -> list[str]:
    """Return the documents that some paragraphs were cut from."""
    places = ((number, line) for number, some in enumerate(batch) for line in some.lines)
    documents = groupby(zip(places, paragraphs, strict=True), key=itemgetter(0))
    return ["\n\n".join(text for _, text in pairs) for _, pairs in documents]


def _joined_files(files: list[tuple[Path, int]]) -> list[tuple[Path, int]]:
    """Add up the rows of each run of entries for one file."""
    runs = groupby(files, key=itemgetter(0))
    return [(path, sum(rows for _, rows in run)) for path, run in runs]


def _snippet(text: str) -> str:
    """Return the start of a text, with single spaces."""
    start = text[: SNIPPET_CHARACTERS + 1]
    if not (start.isascii() and start.isprintable()) or "  " in f" {start} ":
        start = " ".join(to_nfc(text[: 4 * SNIPPET_CHARACTERS]).split())
    return start[:SNIPPET_CHARACTERS]


def _put_counts(put: Put, batch: BatchCounts, group: str | None = None) -> dict[str, Any]:
    cells = batch.counts
    facts: dict[str, Any] = {
        "group": group,
        "words": put(WordCounts.of(batch).packed()),
        "word_count": len(batch.words),
        "entries": put_entries(put, cells.row, cells.col, cells.data),
    }
    if batch.spellings:
        dropped = batch.spellings.dropped
        facts["dropped"] = put([*pack_strings([*dropped]), np.fromiter(dropped.values(), np.int64)])
    return facts


class Counting(NamedTuple):
    """How the pieces of a corpus are counted.

    Texts that are cleaned take two jobs, since their boilerplate is found in between.
    """

    tokeniser: Tokeniser
    paragraphs: bool
    passages: bool
    missing: Sequence[str]  # the marks for a missing value, which count as no text
    snippets: bool
    keep_text: bool
    window: int | None  # that of the contexts, if the rows are words
    cleans: bool
    embeds: bool

    def run(self, piece: Piece, put: Put) -> dict[str, Any]:
        """Keep each batch's annotations, and its counts or its tidied texts. Return their facts."""
        notes, batches, missing = list[str](), [], Counter[str]()
        documents = piece(notes)
        # Pairs of words take far more memory than the words themselves.
        most = 2 * spans.SPAN if self.tokeniser.is_plain and not self.window else spans.SPAN // 8
        for batch in batched(map(self._as_rows, documents), most):
            written = [*chain.from_iterable(some.texts for some in batch)]
            columns = {
                name: [*chain.from_iterable(some.annotations[name] for some in batch)]
                for name in batch[0].annotations
            }
            if self.cleans:
                facts = self._put_tidied(written, batch, put)
                texts = written
            else:
                texts = self._without_missing(written, missing)
                facts = self._put_counted(texts, columns, put)
            if self.keep_text or (self.embeds and not self.cleans):
                columns[FULL_TEXT] = texts
            index = batch[0].keys and [key for some in batch for key in some.keys or ()]
            lines = np.concatenate([np.asarray(some.lines, np.int64) for some in batch])
            files = [(some.path, len(some.texts)) for some in batch]
            facts["rows"] = put_annotations(_joined_files(files), lines, columns, index, put)
            batches.append(facts)
        return {"batches": batches, "notes": notes, "missing": [*missing.items()]}

    def _as_rows(self, documents: Documents) -> Documents:
        if self.paragraphs:
            return cut(documents, paragraphs_of)[0]
        if not self.passages:
            return documents
        if self.cleans:  # Markup and the parts of a mail can be told only in the whole text.
            documents = documents._replace(texts=tidied(documents.texts, []))
        passages, places = cut(documents, passages_of)
        if "id" not in passages.annotations:
            passages.annotations[PLACE] = [*map(str, places)]
        return passages

    def _put_tidied(self, written: list[str], batch: list[Documents], put: Put) -> dict[str, Any]:
        removals: list[Excerpt] = []
        texts = tidied(written, removals)
        facts: dict[str, Any] = {
            "texts": put(pack_strings(texts)),
            "removed": removal_facts(removals),
        }
        if not self.paragraphs:
            return facts | {"documents": facts["texts"], "sample": put_sample(texts, put)}
        # A signature is a paragraph of its own, so only its document shows what it is.
        documents = _rejoined(texts, batch)
        sample = put_sample(documents, put)
        return facts | {"documents": put(pack_strings(documents)), "sample": sample}

    def finish(self, cleaner: Cleaner, tidy: Load, put: Put) -> dict[str, Any]:
        """Keep the counts and the sketches of a batch of tidied texts, once they are clean."""
        removals: list[Excerpt] = []
        cleaned = cleaner.finish(unpack_strings(*tidy()), removals)
        columns = {CLEAN_TEXT: cleaned.texts} if self.embeds else {}
        facts = self._put_counted(cleaned.texts, columns, put)
        is_blank = np.fromiter((not text.strip() for text in cleaned.texts), bool)
        sketches, keys = sketched(cleaned.hashed, is_left_out=is_blank)
        return facts | {
            "columns": put_columns(put, columns),
            "sketches": put([sketches.ravel()]),
            "keys": put([keys]),
            "removed": removal_facts(removals),
        }

    def _without_missing(self, texts: Iterable[str], found: Counter[str]) -> list[str]:
        longest, kept = max(map(len, self.missing), default=0) + 2, [*texts]
        for i in np.flatnonzero(np.fromiter(map(len, kept), int, len(kept)) <= longest).tolist():
            if (mark := kept[i].strip()) in self.missing:
                found[mark] += 1
                kept[i] = ""
        return kept

    def _put_counted(
        self, texts: list[str], columns: dict[str, list[str]], put: Put
    ) -> dict[str, Any]:
        """Keep the counts of some texts, and add what follows from them to their `columns`."""
        if self.snippets:
            columns["snippet"] = [*map(_snippet, texts)]
        return {"counts": [*self._counts(texts, columns, put)]}

    def _counts(self, texts: list[str], columns: dict[str, list[str]], put: Put) -> Iterator[Any]:
        """Yield the counts of texts by words, or else those of contexts for each group.

        With a language, this adds the texts' lengths to their annotations, `columns`.
        """
        if self.window is None:
            if self.tokeniser.other_languages:
                columns[LANGUAGE] = language_of_each(texts, self.tokeniser.languages)
                batch = count_mixed(self.tokeniser, texts, columns[LANGUAGE])
            else:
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
