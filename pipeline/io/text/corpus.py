"""Turning documents from any format into counts of words or of words' contexts."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from narrows.errors import InputError
from narrows.io.annotations import Annotations
from narrows.io.options import ReadOptions
from narrows.io.text.contexts import Contexts
from narrows.io.text.counting import Counting
from narrows.io.text.documents import Corpus
from narrows.io.text.vocabulary import Vocabulary
from narrows.io.words.settings import (
    check_spacing,
    expects_function_words,
    stored_settings,
    tokeniser_for,
)
from narrows.io.words.spelling import Spelling
from narrows.matrix.coo import CooPart, CooStream, entries_of
from narrows.matrix.kinds import GROUP, LENGTH
from narrows.matrix.scratch.files import ScratchFile
from narrows.matrix.scratch.staging import Output, Staging
from narrows.matrix.scratch.strings import unpack_strings
from narrows.model.dataset import InputData
from narrows.wording import counted

# R, pandas, Excel and databases write these for a missing value.
MISSING = "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", r"\N"


class _Tally:
    """The sum of the outputs of `Counting.run`, over one vocabulary. It holds no nonzeros."""

    def __init__(self, by_word: bool) -> None:
        self.vocabulary, self.rows, self.contexts = Vocabulary(), Annotations(), Contexts()
        self.parts: list[CooPart] = []  # of texts by words
        self.missing, self.spelling = Counter[str](), Spelling()
        self._by_word, self._scratch = by_word, ScratchFile()

    def add(self, output: Output) -> None:
        self.missing.update(dict(output.facts["missing"]))
        for batch in output.facts["batches"]:
            for counts in batch["counts"]:
                self._add_counts(output, counts)
            files = [(Path(name), count) for name, count in batch["files"]]
            columns = {name: output.groups[group]() for name, group in batch["columns"]}
            self.rows.add(files, output.groups[batch["lines"]]()[0], columns)

    def _add_counts(self, output: Output, counts: dict[str, Any]) -> None:
        if counts["group"] == "":
            self.contexts.ungrouped += counts["texts"]
            return
        content, lengths, totals, frequency = output.groups[counts["words"]]()
        numbers = self.vocabulary.add(unpack_strings(content, lengths), totals, frequency)
        if "spellings" in counts:
            content, lengths, times = output.groups[counts["spellings"]]()
            self.spelling.add(unpack_strings(content, lengths), times, counts["dropped"])
        places = self._scratch.keep([numbers])
        part = entries_of(output, counts["entries"]).with_columns(places)
        if self._by_word:
            self.contexts.add(counts["group"], part.with_rows(places), numbers, totals)
        else:
            self.parts.append(part.below(len(self.rows)))

    def notes(self, corpus: Corpus) -> Iterator[str]:
        if corpus.skips_blank_lines and (skipped := self.rows.skipped_lines()):
            yield (
                f"Skipped {counted(skipped, 'blank line')}; ids count the others from 0. "
                "If blank lines separate the documents, add `paragraphs=True`."
            )
        if found := self.missing:
            yield (
                f"Read {counted(found.total(), 'text')} of only {' or '.join(map(repr, found))} as "
                "missing. To count them as words, give `missing_text='none'`."
            )


def count_corpus(corpus: Corpus, source: str, options: ReadOptions, staging: Staging) -> InputData:
    """Return the counts of documents by words or, with `rows='words'`, of words by contexts.

    If `options.stop_words` named a file, the caller must have replaced it with that file's words.
    """
    tokeniser, by_word = tokeniser_for(options), options.rows == "words"
    are_documents = not (by_word or options.transpose)
    counting = Counting(
        tokeniser,
        options.paragraphs,
        MISSING if options.missing_text is None else options.missing_text,
        options.snippets and are_documents,
        are_documents and (options.keep_text or bool(options.embed)),
        options.window if by_word else None,
    )
    tally, notes = _Tally(by_word), corpus.notes
    jobs = (partial(counting.run, piece) for piece in corpus.pieces)
    for output in staging.run("Reading", jobs, corpus.expected):
        tally.add(output)
        notes += [note for note in output.facts["notes"] if note not in notes]
    notes += [*tally.notes(corpus), *tokeniser.notes]
    vocabulary, rows = tally.vocabulary, tally.rows
    if not rows:
        raise InputError(f"{source} holds no documents. Check that it is the right file.")

    vocabulary.protected = tokeniser.keys([*tokeniser.keep_words])
    if options.language:
        vocabulary.forms = tally.spelling.commonest_forms(tokeniser)
        notes += tally.spelling.notes(options.language, expects_function_words(options))
    words = vocabulary.within_limits(options, len(rows), notes)
    limit = 0 if options.word_classes else options.max_features
    columns = vocabulary.commonest(words, limit, notes)
    names = vocabulary.names(columns)
    notes += check_spacing(names, options)
    settings = stored_settings(options, tokeniser)
    if by_word:
        notes.insert(0, f"Counted the contexts of words in {counted(len(rows), 'text')}.")
        reading = tally.contexts.matrix(vocabulary, words, columns, options)
        if options.contexts == "apart":
            names = [f"{name} _" for name in names] + [f"_ {name}" for name in names]
    else:
        entries = CooStream((len(rows), len(vocabulary)), tally.parts)
        places = vocabulary.places(columns)
        annotations = rows.finished(notes, unique=not options.transpose)
        if len(columns) == len(vocabulary) or not are_documents or options.word_classes:
            annotations.pop(LENGTH, None)
        reading = InputData(entries.with_columns(places, len(names)), rows=annotations)
    return replace(reading, columns=names, tokeniser=settings, notes=notes + reading.notes)


def missing_mark_warnings(rows: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Yield a warning for labels or groups such as NA, which may be North America or missing."""
    for name in "label", GROUP:
        if found := Counter(filter(frozenset(MISSING).__contains__, rows.get(name, ()))):
            yield (
                f"Warning: the {name} of {counted(found.total(), 'row')} is "
                f"{' or '.join(map(repr, found))}, which counts as a {name} like any other. If it "
                "is missing, leave it empty."
            )
