"""Turning documents from any format into counts of words or of words' contexts."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.io.cleaning.cleaner import Cleaner
from narrows.io.cleaning.passages import Hashes, Mask
from narrows.io.cleaning.repeats import find_originals, find_repeats
from narrows.io.cleaning.sample import with_boilerplate
from narrows.io.options import ReadOptions
from narrows.io.text.counting import Counting
from narrows.io.text.documents import Corpus
from narrows.io.text.tally import Tally
from narrows.io.words.settings import (
    check_spacing,
    expects_function_words,
    stored_settings,
    tokeniser_for,
)
from narrows.kernels.arrays import Ints
from narrows.matrix.cleaning import NO_BOILERPLATE, Precedent
from narrows.matrix.coo import CooPart, CooStream
from narrows.matrix.kinds import LENGTH
from narrows.matrix.scratch.staging import Output, Staging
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


def _column_totals(part: CooPart, is_repeat: Mask) -> tuple[Any, Ints, Ints]:
    """Return the columns of the repeats in a part, with their totals and their numbers of rows."""
    cells = part.read()
    cells = cells.only(is_repeat[cells.rows])
    columns, number = np.unique(cells.columns, return_inverse=True)
    return columns, np.bincount(number, cells.values).astype(np.int64), np.bincount(number)


def _count_repeats_once(tally: Tally, is_repeat: Mask, staging: Staging) -> None:
    """Take the repeats out of the words' frequencies, so that they do not choose the columns."""
    calls = [partial(_column_totals, part, is_repeat) for part in tally.parts if is_repeat.any()]
    for totals in staging.map("Discounting repeats", calls):
        tally.vocabulary.subtract(*totals)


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
    tokeniser, by_word = tokeniser_for(options), options.rows == "words"
    are_documents = not (by_word or options.transpose)
    counting = Counting(
        tokeniser,
        paragraphs=options.paragraphs,
        missing=MISSING if options.missing_text is None else options.missing_text,
        snippets=options.snippets and are_documents,
        keep_text=options.keep_text and are_documents,
        window=options.window if by_word else None,
        cleans=options.clean,
        embeds=bool(options.embed) and are_documents,
    )
    settings = stored_settings(options, tokeniser)
    tally, notes = Tally(by_word), corpus.notes
    jobs = (partial(counting.run, piece) for piece in corpus.pieces)
    outputs = tally.noting(staging.run("Reading", jobs, corpus.expected), notes)
    boilerplate = None
    if counting.cleans:
        boilerplate = _tally_cleaned(tally, outputs, counting, settings, precedent, staging)
    else:
        for output in outputs:
            for batch in output.facts["batches"]:
                tally.add(output, batch)
    keeps_texts = options.snippets or options.keep_text
    notes += [*tally.notes(corpus), *tally.set_aside.notes(options.keep_text), *tokeniser.notes]
    vocabulary, rows = tally.vocabulary, tally.rows
    if not rows:
        raise InputError(f"{source} holds no documents. Check that it is the right file.")

    fingerprints, repeats = tally.fingerprints(), None
    hides_words = not (keeps_texts or by_word) and (precedent is None or precedent.is_stored)
    if fingerprints and precedent is None:
        repeats = find_repeats(fingerprints, staging)
        _count_repeats_once(tally, repeats.left_out(), staging)
    elif fingerprints and hides_words:  # A row that was sent twice is still one row's.
        originals = find_originals(fingerprints.sketches, len(rows), staging)
        _count_repeats_once(tally, originals >= 0, staging)
    vocabulary.protected = tokeniser.keys([*tokeniser.keep_words])
    if options.language:
        vocabulary.forms = tally.spelling.commonest_forms(tokeniser)
        notes += tally.spelling.notes(options.language, expects_function_words(options))
    words = vocabulary.within_limits(options, repeats.distinct if repeats else len(rows), notes)
    if hides_words:
        words = vocabulary.shared(words, precedent.words if precedent else (), notes)
    limit = 0 if options.word_classes else options.max_features
    columns = vocabulary.commonest(words, limit, notes)
    names = vocabulary.names(columns)
    check_spacing(names, options)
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
    reading = replace(reading, boilerplate=boilerplate, fingerprints=fingerprints, repeats=repeats)
    return replace(reading, columns=names, tokeniser=settings, notes=notes + reading.notes)
