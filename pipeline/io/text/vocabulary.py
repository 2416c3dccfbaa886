"""Choosing the words of a corpus to keep, by jobs that each hold one bucket of all its words."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from narrows.io.options import TextOptions
from narrows.io.text.word_counts import Strings, WordCounts, added_up, alphabetical, commonest
from narrows.io.words.spelling import Spelling
from narrows.kernels.arrays import Ints, Mask
from narrows.matrix.coo import CooPart
from narrows.matrix.scratch.columns import Column
from narrows.matrix.scratch.exchange import by_bucket, shares
from narrows.matrix.scratch.staging import Load, Put, Staging
from narrows.matrix.scratch.strings import pack_strings, unpack_strings
from narrows.wording import counted

MIN_COUNT = {"documents": 1, "words": 10}
WORDS_AT_ONCE = 2**19  # in the tables that one job adds up
MOST_SPELLINGS = 2**17  # by which the language is checked
# By default the commonest words are the columns. A large corpus also keeps the words of its small
# themes: one that a tenth of a theme of one row in 10,000 use is in one row in 100,000.
USUAL_COLUMNS = 10_000
LARGE_CORPUS = 200_000  # rows
RAREST_ONE_IN = 100_000
FEWEST_ROWS = 5
MOST_COLUMNS = 100_000
_LONG_NUMBER = re.compile(r"\d{7}")


class CountedBatch(NamedTuple):
    """The counts of some texts, over their own words."""

    words: Load  # gives a packed `WordCounts`
    word_count: int
    dropped: Load | None  # gives the stop words and their counts, if there is a language
    entries: CooPart  # of texts by words, or of words by words
    rows: slice  # of the texts in the corpus
    group: str | None


def _are_among(words: Strings, some: Collection[str]) -> Mask:
    if not some:
        return np.zeros(len(words), bool)
    return np.fromiter(map(some.__contains__, words.tolist()), bool, len(words))


class WordLimits(NamedTuple):
    """The rules by which words are kept."""

    options: TextOptions
    documents: int
    protected: frozenset[str]  # No limit drops these.
    known: frozenset[str] | None  # the words that the store has, if it is to keep no text
    max_features: int | None

    def _failures(self, table: WordCounts) -> Iterator[tuple[str, Mask]]:
        """Yield the note for each limit, with a place for the number of words, and who fails it."""
        limits = self.options.min_df, self.options.max_df
        fewest, most = (n if isinstance(n, int) else n * self.documents for n in limits)
        least = self.options.min_count or MIN_COUNT[self.options.rows]
        frequency = table.document_frequency
        yield f"Left out {{}} with a count under {least:,} (`min_count`).", table.totals < least
        yield f"Left out {{}} in fewer than {fewest:,g} documents (`min_df`).", frequency < fewest
        yield f"Left out {{}} in more than {most:,g} documents (`max_df`).", frequency > most
        if self.known is not None:  # These words would give away a text that is not stored.
            is_number = np.array([bool(_LONG_NUMBER.search(word)) for word in table.words], bool)
            note = "No text is stored, so left out {}: those of a single row, and long numbers."
            yield note, ((frequency <= 1) | is_number) & ~_are_among(table.words, self.known)

    def allowed(self, table: WordCounts) -> tuple[Mask, list[tuple[str, int]]]:
        """Mark the words within the limits, and count those that each limit leaves out."""
        is_kept = table.totals > 0  # The others occur only in repeats.
        may_go = ~_are_among(table.words, self.protected)
        left_out = []
        for note, fails in self._failures(table):
            left_out.append((note, int(np.count_nonzero(is_kept & fails & may_go))))
            is_kept &= ~(fails & may_go)
        return is_kept, left_out

    def columns(self, table: WordCounts) -> Mask:
        """Mark the commonest words. Those of a whole corpus are among those of its buckets."""
        if self.max_features == 0:
            return np.ones(len(table.words), bool)
        priority = table.totals + 2**62 * _are_among(table.words, self.protected)
        is_column = np.zeros(len(table.words), bool)
        is_column[commonest(table.words, priority, self.max_features or USUAL_COLUMNS)] = True
        is_large = self.options.rows == "documents" and self.documents > LARGE_CORPUS
        if self.max_features is None and is_large:
            fewest = max(FEWEST_ROWS, self.documents / RAREST_ONE_IN)
            some = np.flatnonzero(table.document_frequency >= fewest)
            is_column[some[commonest(table.words[some], priority[some], MOST_COLUMNS)]] = True
        return is_column

    def wanted(self, table: WordCounts) -> WordCounts:
        """Return the columns or, if the rows are words too, every word."""
        return table if self.options.rows == "words" else table.only(self.columns(table))


class Vocabulary(NamedTuple):
    """The words that are kept, in the alphabetical order of their stems."""

    words: list[str]
    names: list[str]  # the commonest spelling of each
    columns: Ints  # the indices of those that are columns
    is_complete: bool  # whether every word of the corpus is a column
    spelling: Spelling
    notes: list[str]


def _without_repeats(batch: CountedBatch, is_repeat: Column | None) -> WordCounts:
    """Return a batch's frequencies. The repeats do not count, so that they choose no columns."""
    table = WordCounts.unpacked(batch.words())
    if is_repeat is None or not (marks := is_repeat[:]).any():
        return table
    cells = batch.entries.read()
    cells = cells.only(marks[cells.rows])
    totals = np.bincount(cells.columns, cells.values, len(table.words)).astype(np.int64)
    frequency = np.bincount(cells.columns, minlength=len(table.words))
    return table._replace(
        totals=table.totals - totals, document_frequency=table.document_frequency - frequency
    )


def _deal_words(
    batches: list[tuple[CountedBatch, Column | None]], buckets: int, put: Put
) -> list[tuple[str, int]]:
    """Deal the words of some batches into buckets, and return the counts of the stop words."""
    for table in added_up(_without_repeats(*batch) for batch in batches).dealt(buckets):
        put(table.packed())
    dropped = Counter[str]()
    for batch, _ in batches:
        if batch.dropped:
            *words, counts = batch.dropped()
            dropped.update(dict(zip(unpack_strings(*words), counts.tolist(), strict=True)))
    return [*dropped.items()]


def _choose_in_bucket(groups: list[Load], limits: WordLimits, spellings: int, put: Put) -> Any:
    """Keep the words of a bucket that may be wanted, and its commonest spellings."""
    table = added_up(WordCounts.unpacked(load()) for load in groups)
    is_allowed, left_out = limits.allowed(table)
    put(limits.wanted(table.only(is_allowed)).packed())
    common = commonest(table.spellings, table.spelling_counts, spellings)
    put([*pack_strings(table.spellings[common].tolist()), table.spelling_counts[common]])
    return {
        "words": len(table.words),
        "allowed": int(is_allowed.sum()),
        "left_out": left_out,
        "tokens": int(table.spelling_counts.sum()),
    }


def _shares(batches: Sequence[CountedBatch]) -> list[list[CountedBatch]]:
    return [*shares(batches, [batch.word_count for batch in batches], WORDS_AT_ONCE)]


def _word_buckets(
    batches: Sequence[CountedBatch], is_repeat: Column | None, spelling: Spelling, staging: Staging
) -> list[list[Load]]:
    """Deal all the words into buckets, and add the stop words to `spelling`."""
    divided = _shares(batches)
    jobs = []
    for share in divided:
        marked = [(batch, is_repeat and is_repeat.part(batch.rows)) for batch in share]
        jobs.append(partial(_deal_words, marked, len(divided)))
    outputs = []
    for output in staging.run("Adding up words", jobs, len(jobs)):
        spelling.add_dropped(output.facts)
        outputs.append(output._replace(facts=None))
    return by_bucket(outputs)


def choose_vocabulary(
    batches: Sequence[CountedBatch], limits: WordLimits, is_repeat: Column | None, staging: Staging
) -> Vocabulary:
    """Return the words to keep. The rows that `is_repeat` marks have no say."""
    spelling = Spelling()
    if not batches:
        return Vocabulary([], [], np.empty(0, np.int64), True, spelling, [])
    buckets = _word_buckets(batches, is_repeat, spelling, staging)
    spellings = max(1, MOST_SPELLINGS // len(buckets))
    jobs = [partial(_choose_in_bucket, groups, limits, spellings) for groups in buckets]
    tables: list[WordCounts] = []
    left_out = Counter[str]()
    sizes = Counter[str]()
    for facts, (wanted, common) in staging.run("Choosing words", jobs, len(jobs)):
        tables.append(WordCounts.unpacked(wanted()))
        held = [len(table.words) for table in tables]
        if sum(held) > 3 * held[0]:  # So each word is added up only a few times.
            tables = [limits.wanted(added_up(tables))]
        *written, counts = common()
        spelling.add_kept(unpack_strings(*written), counts, facts["tokens"])
        left_out.update(dict(facts["left_out"]))
        sizes.update(words=facts["words"], allowed=facts["allowed"])
    table = limits.wanted(added_up(tables))
    order = alphabetical(table.words, np.arange(len(table.words)))
    columns = np.flatnonzero(limits.columns(table)[order])
    notes = [note.format(counted(words, "word")) for note, words in left_out.items() if words]
    if len(columns) < sizes["allowed"]:
        notes.append(
            f"Kept the {len(columns):,} commonest of {sizes['allowed']:,} words as columns "
            "(`max_features`)."
        )
    words = table.words[order].tolist()
    names = table.names()[order].tolist()
    return Vocabulary(words, names, columns, len(columns) == sizes["words"], spelling, notes)


def _look_up(tables: list[Load], vocabulary: list[str], put: Put) -> None:
    number = dict(zip(vocabulary, range(len(vocabulary)), strict=True))
    for load in tables:
        words = WordCounts.words_in(load()).tolist()
        put([np.fromiter(map(number.get, words, repeat(-1)), np.int32, len(words))])


def word_numbers(
    batches: Sequence[CountedBatch], vocabulary: Vocabulary, staging: Staging
) -> list[Load]:
    """Return a loader for each batch, of its words' indices in the vocabulary, or else -1."""
    tables = ([batch.words for batch in share] for share in _shares(batches))
    jobs = [partial(_look_up, some, vocabulary.words) for some in tables]
    outputs = staging.run("Numbering words", jobs, len(jobs))
    return [load for output in outputs for load in output.groups]
