"""Finding boilerplate from the data: passages that recur in rows that are otherwise unlike.

A passage is boilerplate if it passes three tests.

1. It recurs, and it stands apart from the sentences around it, which a common phrase does not.
2. Its rows have words of their own besides. A sentence that is all that they say is their subject.
3. Those words are hardly more alike than the words of any rows. If they are, the passage goes with
   a subject, and stays.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
from scipy.sparse import csr_array

from narrows.io.cleaning.passages import HashedTexts, is_among, only_passages
from narrows.kernels.arrays import Floats, Hashes, Ints, Mask
from narrows.kernels.passages import (
    FOLLOWS_COLON,
    HAS_DIGIT,
    IS_CAPITALISED,
    OPENS_CLAUSE,
    OPENS_LINE,
    WINDOW,
    Passages,
)
from narrows.matrix.cleaning import NO_BOILERPLATE

FEWEST_ROWS = 5
# A passage recurs if its rows, times its words, come to this share of all the rows.
LEAST_WEIGHT = 0.01
LONG_RUN = 12  # So many recurring words in a row need less punctuation to stand apart.
LONGEST_NAME = 3  # words
SHORT = 2  # A clause of so few words must be a clause in half the places where its words occur.
MOSTLY = 0.8  # the share of its places in which a passage must stand apart
OWN_WORDS = 2, 5  # the fewest that a row needs, and as many as are always enough
ALONE = 0.15  # A clause that is all of this share of its rows is their subject.
# The rows of a passage are unlike if their mean cosine is below so many times that with the other
# rows. If it is also below `FAINT`, it may be twice as many.
TIMES_AS_ALIKE = 2.5
FAINT = 0.025
FEWEST_OTHERS = 20  # rows without a passage, for a comparison with them
TIMES_AS_OFTEN = 4  # A later batch must have a passage so much more often than the earlier rows.


def _names_beside(texts: HashedTexts, is_recurring: Mask) -> Mask:
    """Mark the names and numbers that fill a slot among recurring words, as after "Regards,"."""
    starts, stops = texts.runs(~is_recurring, ends_at=OPENS_LINE)
    plain_words = np.append(0, np.cumsum(~texts.flagged(IS_CAPITALISED | HAS_DIGIT)))
    is_name = (stops - starts <= LONGEST_NAME) & (plain_words[stops] == plain_words[starts])
    is_name &= ~texts.flagged(FOLLOWS_COLON)[starts]
    starts, stops = starts[is_name], stops[is_name]

    text = texts.text_of_word[starts]
    follows = (starts > texts.cuts[text]) & is_recurring[starts - 1]
    precedes = (stops < texts.cuts[text + 1]) & is_recurring.take(stops, mode="clip")
    opens_line = texts.flagged(OPENS_LINE)
    is_inside_line = ~opens_line[starts] & ~opens_line.take(stops, mode="clip")
    # Above the rest of a text, such words are more likely its title.
    own_before = np.append(0, np.cumsum(~is_recurring))
    is_below_text = own_before[starts] > own_before[texts.cuts[text]]
    is_slot = np.where(is_below_text, follows | precedes, follows & precedes & is_inside_line)
    is_in_slot = texts.marked(starts[is_slot], stops[is_slot])
    own_words = texts.count_by_text(~is_recurring & ~is_in_slot)
    return np.asarray(is_in_slot & (own_words > 0)[texts.text_of_word])


def _meet_line_break(texts: HashedTexts, starts: Ints, stops: Ints) -> Mask:
    """Mark the runs of words that start a line, end one, or hold a line break."""
    lines_before = np.cumsum(np.concatenate([[False], texts.flagged(OPENS_LINE), [True]]))
    return np.asarray(lines_before[stops + 1] > lines_before[starts])


def boilerplate_words(texts: HashedTexts, boilerplate: Hashes) -> Mask:
    """Mark the words of the passages with some sorted hashes, and the names in their slots."""
    if len(boilerplate) == 0:
        return np.zeros(texts.cuts[-1], bool)
    passages = texts.passages()
    is_covered = texts.covered(only_passages(passages, is_among(passages.hashes, boilerplate)))
    if not is_covered.any():
        return is_covered
    # Only the texts that have any are looked at further.
    has_any = (texts.count_by_text(is_covered) > 0)[texts.text_of_word]
    some = texts.without(~has_any)
    is_found = is_covered[has_any]
    is_found |= _names_beside(some, is_found)
    starts, stops = some.runs(is_found)
    # A word or two inside a line, such as the "Inc." of a notice, belong to the text there.
    is_kept = (stops - starts > SHORT) | _meet_line_break(some, starts, stops)
    is_covered[has_any] = some.marked(starts[is_kept], stops[is_kept])
    return is_covered


class _Recurring:
    """The places of some distinct passages. `number` says which passage is at each place."""

    def __init__(self, texts: HashedTexts, places: Passages) -> None:
        self.texts = texts
        self.places = places
        self.hashes, first, self.number = np.unique(
            places.hashes, return_index=True, return_inverse=True
        )
        self.lengths = (places.stops - places.starts)[first]
        self.times = np.bincount(self.number)

    def holders(self) -> csr_array:
        """Return the (passages, texts) matrix with a 1 where a text has a passage."""
        cells = self.number, self.texts.text_of_word[self.places.starts]
        counts = csr_array((np.ones(len(self.number)), cells), (len(self.hashes), len(self.texts)))
        return counts.sign()

    def words(self) -> Mask:
        """Mark the words of the passages, and the names in their slots."""
        is_covered = self.texts.covered(self.places)
        return is_covered | _names_beside(self.texts, is_covered)

    def only(self, is_kept: Mask) -> "_Recurring":
        return _Recurring(self.texts, only_passages(self.places, is_kept[self.number]))

    def share_of_places(self, is_marked: Mask) -> Floats:
        """Return for each passage the share of its places at which every word is marked."""
        unmarked = np.append(0, np.cumsum(~is_marked))
        is_whole = unmarked[self.places.stops] == unmarked[self.places.starts]
        return np.asarray(np.bincount(self.number, is_whole) / self.times)


def _occurring(ordered: Hashes, times: int) -> Hashes:
    """Return those of some sorted hashes that occur at least so many times."""
    later = ordered[times - 1 :]
    return np.unique(later[later == ordered[: len(later)]])


def _recurring(texts: HashedTexts, rows: int) -> _Recurring:
    """Return the passages that recur in the first `rows` texts, and are rare in the others."""
    places = texts.passages()
    ordered = np.sort(places.hashes)
    frequent = _occurring(ordered, FEWEST_ROWS)
    very_frequent = _occurring(ordered, max(FEWEST_ROWS, int(LEAST_WEIGHT * rows / WINDOW)))
    is_long = places.stops - places.starts > WINDOW
    may_recur = is_among(places.hashes, very_frequent)
    may_recur[is_long] = is_among(places.hashes[is_long], frequent)
    recurring = _Recurring(texts, only_passages(places, may_recur))
    holders = recurring.holders()
    counts = holders @ (np.arange(len(texts)) < rows)
    earlier = holders.sum(axis=1) - counts
    is_kept = (counts >= FEWEST_ROWS) & (counts * recurring.lengths >= LEAST_WEIGHT * rows)
    is_kept &= counts * (len(texts) - rows) >= TIMES_AS_OFTEN * earlier * rows
    return recurring.only(is_kept)


def _are_mostly_clauses(recurring: _Recurring) -> Mask:
    """Mark all but the short clauses whose words occur more often inside other clauses."""
    words = recurring.texts.words.hashes
    starts = recurring.places.starts[np.unique(recurring.number, return_index=True)[1]]
    is_kept = np.ones(len(starts), bool)
    runs = words
    for length in range(1, SHORT + 1):
        if length > 1:
            runs = runs[:-1] * np.uint64(3) + words[length - 1 :]
        is_short = recurring.lengths == length
        own = runs[starts[is_short]]
        found = np.sort(runs[is_among(runs, np.unique(own))])
        times = np.searchsorted(found, own, "right") - np.searchsorted(found, own)
        is_kept[is_short] = 2 * recurring.times[is_short] >= times
    return is_kept


def _are_whole(recurring: _Recurring) -> Mask:
    """Mark all but the windows that lie partly in a far commoner passage.

    Such a window is the edge of that passage, with a word that happens to precede it now and then.
    """
    times = recurring.times[recurring.number]
    commonest = recurring.texts.highest(recurring.places, times)
    at_ends = np.maximum(commonest[recurring.places.starts], commonest[recurring.places.stops - 1])
    is_edge = np.bincount(recurring.number, at_ends > 2 * times) > recurring.times / 2
    opens_clause = np.append(recurring.texts.flagged(OPENS_CLAUSE), True)
    is_clause = opens_clause[recurring.places.starts] & opens_clause[recurring.places.stops]
    return np.asarray(~is_edge | (np.bincount(recurring.number, is_clause) == recurring.times))


def _standing_apart(recurring: _Recurring) -> Mask:
    """Mark the recurring words that are no mere phrase or frame of a sentence."""
    texts = recurring.texts
    is_recurring = recurring.words()
    # Each of these has one more entry, for the end of the last text.
    has_capital = np.append(texts.flagged(IS_CAPITALISED), True)
    opens_clause = np.append(texts.flagged(OPENS_CLAUSE), True)

    clause = np.cumsum(opens_clause[:-1])
    starts, stops = texts.runs((np.bincount(clause, ~is_recurring) == 0)[clause])
    is_sentence = (stops - starts >= WINDOW) & has_capital[stops]
    is_apart = _meet_line_break(texts, starts, stops) | is_sentence | (stops - starts >= LONG_RUN)
    are_clauses = texts.marked(starts[is_apart], stops[is_apart])

    # A passage may also have been joined to a text with no punctuation.
    starts, stops = texts.runs(is_recurring)
    text = texts.text_of_word[starts]
    opens = has_capital | opens_clause
    is_long = stops - starts >= LONG_RUN
    is_appended = (stops == texts.cuts[text + 1]) & (opens[starts] | is_long)
    is_inserted = ((starts == texts.cuts[text]) | (opens[starts] & is_long)) & opens[stops]
    is_apart = is_appended | is_inserted | (stops - starts >= 2 * LONG_RUN)
    return np.asarray(are_clauses | texts.marked(starts[is_apart], stops[is_apart]))


def _own_words(texts: HashedTexts, is_own: Mask) -> csr_array:
    """Return the texts' marked words as tf-idf rows of length 1, less those of one text."""
    columns = np.unique(texts.words.hashes[is_own], return_inverse=True)[1]
    cells = texts.text_of_word[is_own], columns
    rows = csr_array((np.ones(len(columns)), cells), (len(texts), columns.max(initial=0) + 1))
    frequency = np.bincount(rows.indices)[rows.indices]
    rows.data = np.log((len(texts) + 1) / frequency) * (frequency > 1)
    rows.eliminate_zeros()
    rows.data /= np.repeat(np.sqrt((rows * rows).sum(axis=1)), np.diff(rows.indptr))
    return rows


def _have_own_words(holders: csr_array, lengths: Ints) -> Mask:
    """Mark the passages whose rows mostly have half as many words of their own as is usual."""
    usual = np.median(lengths[lengths > 0]) if lengths.any() else 0
    has_enough = lengths >= np.clip(usual // 2, *OWN_WORDS)
    return np.asarray(holders @ has_enough >= holders.sum(axis=1) / 2)


def _are_unlike(holders: csr_array, own: csr_array) -> Mask:
    """Mark the passages whose rows are unlike, by the cosines of their own words."""
    is_filled = np.diff(own.indptr) > 0
    counts = holders @ is_filled
    others = is_filled.sum() - counts
    sums = holders @ own
    squares = (sums * sums).sum(axis=1)
    within = (squares - counts) / np.maximum(counts * (counts - 1), 1)
    across = (sums @ own.sum(axis=0) - squares) / np.maximum(counts * others, 1)
    is_unlike = within <= TIMES_AS_ALIKE * across * np.where(within < FAINT, 2, 1)
    return np.asarray(is_unlike | (others < FEWEST_OTHERS))


def _distinct_rows(holders: csr_array) -> tuple[csr_array, Ints]:
    """Return a matrix's distinct rows, and which each row is. The windows of a notice share one."""
    tags = np.random.default_rng(0).integers(2**36, size=holders.shape[1]).astype(float)
    _, first, number = np.unique(holders @ tags, return_index=True, return_inverse=True)
    return holders[first], number


def _among_words(texts: HashedTexts, words: Iterable[str]) -> Mask:
    """Mark the words of some texts that are in a list."""
    listed = HashedTexts.of(list(words))
    single_words = listed.words.hashes[(np.diff(listed.cuts) == 1)[listed.text_of_word]]
    return is_among(texts.words.hashes, np.unique(single_words))


def _without_kept(recurring: _Recurring, keep_words: Iterable[str]) -> _Recurring:
    """Leave out the passages of every clause that has one of some words."""
    texts = recurring.texts
    clause = np.cumsum(texts.flagged(OPENS_CLAUSE))
    is_free = (np.bincount(clause, _among_words(texts, keep_words)) == 0)[clause]
    return recurring.only(recurring.share_of_places(is_free) > 0.5)


def find_boilerplate(
    sample: Mapping[str, int],
    earlier: Sequence[str],
    stop_words: Iterable[str],
    keep_words: Collection[str] = (),
) -> Hashes:
    """Return the sorted hashes of the boilerplate in some texts, given the copies of each.

    If they are a later batch, `earlier` are some texts that came before. A passage that those have
    about as often was judged with them, and stays.
    """
    texts = HashedTexts.of([*sample, *earlier])
    recurring = _recurring(texts, len(sample))
    if len(recurring.hashes) == 0:
        return NO_BOILERPLATE
    recurring = recurring.only(_are_mostly_clauses(recurring))
    recurring = recurring.only(_are_whole(recurring))
    recurring = recurring.only(recurring.share_of_places(_standing_apart(recurring)) >= MOSTLY)
    if keep_words:
        recurring = _without_kept(recurring, keep_words)
    if len(recurring.hashes) == 0:
        return NO_BOILERPLATE

    own = _own_words(texts, ~recurring.words() & ~_among_words(texts, stop_words))
    holders, row_set = _distinct_rows(recurring.holders())
    copies = np.array([*sample.values(), *[1] * len(earlier)])
    lengths = np.diff(own.indptr)
    is_one_clause = texts.count_by_text(texts.flagged(OPENS_CLAUSE)) == 1
    times_alone = holders @ (copies * (is_one_clause & (lengths == 0)))
    is_boilerplate = _have_own_words(holders, lengths) & _are_unlike(holders, own)
    is_boilerplate &= times_alone < ALONE * (holders @ copies)
    return np.asarray(recurring.hashes[is_boilerplate[row_set]])
