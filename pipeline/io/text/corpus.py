"""Turning documents from any format into counts of words or of words' contexts."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from narrows.errors import InputError
from narrows.io.cleaning.cleaner import Cleaner
from narrows.io.cleaning.repeats import find_repeats, repeat_marks
from narrows.io.cleaning.sample import with_boilerplate
from narrows.io.options import ReadOptions
from narrows.io.text.contexts import context_matrix
from narrows.io.text.counting import Counting
from narrows.io.text.cutting import PLACE, numbered_ids
from narrows.io.text.documents import Corpus
from narrows.io.text.survey import settled
from narrows.io.text.tally import Tally
from narrows.io.text.vocabulary import Vocabulary, WordLimits, choose_vocabulary, word_numbers
from narrows.io.words.settings import (
    check_spacing,
    expects_function_words,
    stored_settings,
    tokeniser_for,
)
from narrows.io.words.tokens import Tokeniser
from narrows.kernels.arrays import Hashes
from narrows.matrix.cleaning import NO_BOILERPLATE, Precedent, Repeats
from narrows.matrix.coo import CooStream
from narrows.matrix.kinds import LENGTH
from narrows.matrix.scratch.staging import Output, Staging
from narrows.matrix.scratch.strings import StringColumn
from narrows.model.dataset import InputData
from narrows.wording import counted

# R, pandas, Excel and databases write these for a missing value.
MISSING = "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", r"\N"


def _tally_cleaned(
    tally: Tally,
    outputs: Iterable[Output],
    counting: Counting,
    settings: dict[str, Any],
    precedent: Precedent | None,
    staging: Staging,
) -> Hashes:
    """Find the boilerplate of some tidied texts, count them without it, and return it."""
    batches = [(output, batch) for output in outputs for batch in output.facts["batches"]]
    loads = [(output.groups[b["documents"]], output.groups[b["sample"]]) for output, b in batches]
    cleaner = Cleaner.stored(settings, precedent.boilerplate if precedent else NO_BOILERPLATE)
    if batches and (precedent is None or precedent.is_stored):
        earlier = precedent.texts if precedent else ()
        cleaner = with_boilerplate(cleaner, loads, earlier, settings["stop_words"], staging)
    jobs = [partial(counting.finish, cleaner, output.groups[b["texts"]]) for output, b in batches]
    for batch, finished in zip(batches, staging.run("Counting", jobs, len(jobs)), strict=True):
        tally.add(*batch, finished)
    return cleaner.boilerplate


def _vocabulary(
    tally: Tally,
    tokeniser: Tokeniser,
    options: ReadOptions,
    precedent: Precedent | None,
    repeats: Repeats | None,
    staging: Staging,
) -> Vocabulary:
    keeps_texts = options.snippets or options.keep_text
    is_stored = precedent is None or precedent.is_stored
    hides_words = is_stored and not keeps_texts and options.rows != "words"
    limits = WordLimits(
        options,
        documents=repeats.distinct if repeats else len(tally.rows),
        protected=frozenset(tokeniser.keys([*tokeniser.keep_words])),
        known=frozenset(precedent.words if precedent else ()) if hides_words else None,
        max_features=0 if options.word_classes else options.max_features,
    )
    fingerprints = tally.fingerprints()
    is_repeat = repeats.left_out if repeats else None
    if fingerprints and hides_words and not repeats:  # A row that was sent twice is one row's.
        is_repeat = repeat_marks(fingerprints, staging)
    return choose_vocabulary(tally.batches, limits, is_repeat, staging)


def _notes_on_rows(options: ReadOptions, rows: int) -> Iterator[str]:
    if options.passages:
        yield (
            f"Cut the texts into {counted(rows, 'passage')}, among which the themes are found. "
            "To keep them whole, give `passages=False`."
        )
    if len(options.languages) > 1:
        names = ", ".join(name.capitalize() for name in options.languages)
        yield f"Read each text in its own language, among {names}."


def count_corpus(
    corpus: Corpus,
    source: str,
    options: ReadOptions,
    staging: Staging,
    precedent: Precedent | None = None,
) -> InputData:
    """Return the counts of documents by words or, with `rows='words'`, of words by contexts.

    If `options.stop_words` named a file, the caller must have replaced it with that file's words.
    """
    corpus, options = settled(corpus, options)
    tokeniser, by_word = tokeniser_for(options), options.rows == "words"
    are_documents = not (by_word or options.transpose)
    counting = Counting(
        tokeniser,
        paragraphs=options.paragraphs,
        passages=bool(options.passages),
        missing=MISSING if options.missing_text is None else options.missing_text,
        snippets=options.snippets and are_documents,
        keep_text=options.keep_text and are_documents,
        window=options.window if by_word else None,
        cleans=options.clean,
        embeds=bool(options.embed) and are_documents,
    )
    settings = stored_settings(options, tokeniser)
    tally, notes = Tally(), corpus.notes
    jobs = (partial(counting.run, piece) for piece in corpus.pieces)
    outputs = tally.noting(staging.run("Reading", jobs, corpus.expected), notes)
    boilerplate = None
    if counting.cleans:
        boilerplate = _tally_cleaned(tally, outputs, counting, settings, precedent, staging)
    else:
        for output in outputs:
            for batch in output.facts["batches"]:
                tally.add(output, batch)
    notes += [*tally.notes(corpus), *tally.set_aside.notes(options.keep_text), *tokeniser.notes]
    rows = tally.rows
    if not rows:
        raise InputError(f"{source} holds no documents. Check that it is the right file.")

    fingerprints = tally.fingerprints()
    repeats = find_repeats(fingerprints, staging) if fingerprints and precedent is None else None
    vocabulary = _vocabulary(tally, tokeniser, options, precedent, repeats, staging)
    if options.language:
        notes += vocabulary.spelling.notes(options.languages[0], expects_function_words(options))
    notes += vocabulary.notes
    if precedent is None:
        notes += _notes_on_rows(options, len(rows))
    names = [vocabulary.names[j] for j in vocabulary.columns.tolist()]
    check_spacing(names, options)
    numbers = word_numbers(tally.batches, vocabulary, staging)
    if by_word:
        notes.insert(0, f"Counted the contexts of words in {counted(len(rows), 'text')}.")
        reading = context_matrix(tally.batches, numbers, vocabulary, options)
        if tally.ungrouped:
            notes.append(f"Left out {counted(tally.ungrouped, 'text')} with no group.")
        if options.contexts == "apart":
            names = [f"{name} _" for name in names] + [f"_ {name}" for name in names]
    else:
        parts = [
            batch.entries.with_columns(load).below(batch.rows.start)
            for batch, load in zip(tally.batches, numbers, strict=True)
        ]
        annotations = rows.finished(notes, unique=are_documents, staging=staging)
        if vocabulary.is_complete or not are_documents or options.word_classes:
            annotations.pop(LENGTH, None)
        entries = CooStream((len(rows), len(names)), parts)
        reading = InputData(entries, rows=annotations, has_unique_ids=are_documents)
        if (places := annotations.pop(PLACE, None)) and "id" not in annotations:
            reading.rows = {"id": StringColumn(numbered_ids(places)), **annotations}
            reading.is_numbered = True
    reading = replace(reading, boilerplate=boilerplate, fingerprints=fingerprints, repeats=repeats)
    return replace(reading, columns=names, tokeniser=settings, notes=notes)
