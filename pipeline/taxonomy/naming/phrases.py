"""The phrases of some texts that can stand alone, and how those texts spell them.

A phrase is a run of words inside a clause. Its own words and those on either side say whether it
is whole there. "wrong exchange" is not, before "rate", and nor is "arrived", after "hasn't".
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from narrows.io.words.grammar import Grammar, Role
from narrows.taxonomy.naming.sentences import TIGHT_JOINTS, Clause, Text, Word
from narrows.taxonomy.naming.usage import CAPITALS_SHARE, INFINITIVE, SURE_NOUN, Usage

LONGEST = 7  # words in a phrase
LONGEST_NOUN_PHRASE = 4
BOUND_SHARE = 0.6  # A phrase that follows one word so often is the end of a longer one.
_OPENING = Role.CONTENT, Role.NEGATION, Role.OPENER
_ENDING = Role.CONTENT, Role.PARTICLE
# Before one of these, a phrase breaks off: "wrong exchange | rate", "change | my PIN".
_CONTINUING = Role.CONTENT, Role.PARTICLE, Role.DETERMINER, Role.NEGATION
_BETWEEN_NOUNS = Role.CONTENT, Role.PREPOSITION, Role.DETERMINER, Role.PARTICLE
_BEFORE_OBJECTS = [Role.CONTENT, Role.DETERMINER], [Role.FILLER, Role.DETERMINER]
_SUBJECTS = Role.DETERMINER, Role.PRONOUN


class Occurrence(NamedTuple):
    text: int  # its place among the texts that were searched
    clause: Clause
    start: int
    stop: int

    @property
    def words(self) -> list[Word]:
        return self.clause.words[self.start : self.stop]

    def joined(self, forms: Sequence[str]) -> str:
        """Return some forms of its words, with what is written between them."""
        joints = "", *self.clause.joints[self.start + 1 : self.stop]
        return "".join(joint + form for joint, form in zip(joints, forms, strict=True))

    @property
    def written(self) -> str:
        return self.joined([word.written for word in self.words])

    def neighbours(self) -> Iterator[str]:
        """Yield the word before it, and any that is joined to it within a proper name."""
        words = self.clause.words
        if self.start and words[self.start - 1].role is Role.CONTENT:
            yield words[self.start - 1].key
        for own, step in (self.start, -1), (self.stop - 1, 1):
            other = own + 2 * step
            is_joined = 0 <= other < len(words) and words[own + step].role is Role.CONJUNCTION
            if is_joined and words[own].written.istitle() and words[other].written.istitle():
                yield words[other].key


@dataclass(frozen=True)
class Phrase:
    keys: tuple[str, ...]
    occurrences: list[Occurrence]  # where it is whole

    @property
    def words(self) -> list[Word]:
        return self.occurrences[0].words

    @cached_property
    def texts(self) -> set[int]:
        return {occurrence.text for occurrence in self.occurrences}

    def repeats_a_word(self) -> bool:
        keys = [word.key for word in self.words if word.role is Role.CONTENT]
        return len(set(keys)) < len(keys)

    def is_bound(self) -> bool:
        """Say whether it is part of a longer phrase, as "States" is of "United States"."""
        beside = Counter(key for own in self.occurrences for key in own.neighbours())
        return max(beside.values(), default=0) >= BOUND_SHARE * len(self.occurrences)

    def leans_on_others(self, usage: Usage) -> bool:
        """Say whether it ends in no noun, and mostly needs the words beside it for its sense.

        So it is with "get my | PIN unblocked", and with "hasn't gone | through".
        """
        form = self.forms[0]
        last = form[0].words[-1]
        if last.role is not Role.CONTENT or usage.nounness(last.written) >= SURE_NOUN:
            return False
        leaning = Counter[str]()
        for _, clause, start, stop in form:
            before = [word.role for word in clause.words[max(0, start - 2) : start]]
            if before in _BEFORE_OBJECTS:
                leaning["a verb"] += 1
            after = clause.words[stop : stop + 1]
            leaning.update(word.key for word in after if word.role is Role.PREPOSITION)
        return max(leaning.values(), default=0) >= BOUND_SHARE * len(form)

    def has_only_noun_roles(self) -> bool:
        """Say whether its function words are those of a noun phrase, as in "point of sale"."""
        words = self.words
        if len(words) > LONGEST_NOUN_PHRASE:
            return False
        for before, word in pairwise(words):
            is_object = word.role is Role.DETERMINER and before.role is not Role.PREPOSITION
            if is_object or word.key == INFINITIVE or word.role not in _BETWEEN_NOUNS:
                return False
        return words[0].role is Role.CONTENT and words[-1].role in _ENDING

    @cached_property
    def forms(self) -> list[list[Occurrence]]:
        """Return the occurrences of each form, whatever their capitals, from the commonest down."""
        by_form = defaultdict(list)
        for occurrence in self.occurrences:
            by_form[occurrence.written.lower()].append(occurrence)
        return [by_form[form] for form in sorted(by_form, key=lambda f: (-len(by_form[f]), f))]


def spelling(form: list[Occurrence], usage: Usage) -> str:
    """Return one form of a phrase, with capitals where it or its words nearly always have them."""
    first, *others = form[0].words
    forms = [usage.usual_form(word.written) for word in others]
    if first.role is not Role.CONTENT:
        return form[0].joined([first.written.lower(), *forms])
    inside = [own for own in form if own.start or not own.clause.opens_sentence]
    for written, count in Counter(own.written for own in inside).most_common(1):
        if count >= max(3, CAPITALS_SHARE * len(inside)):
            return written
    opens_name = bool(forms) and forms[0].istitle() and usage.only_opens_sentences(first.written)
    return form[0].joined(
        [first.written if opens_name else usage.usual_form(first.written), *forms]
    )


def _has_negation(outwards: Iterable[Word]) -> bool:
    """Say whether some words come to a negation before they come to another part of the clause."""
    for word in outwards:
        if word.role in (Role.NEGATION, Role.CONJUNCTION, Role.OPENER):
            return word.role is Role.NEGATION
    return False


def _is_inverted(clause: Clause, start: int, grammar: Grammar) -> bool:
    """Say whether a word is in the subject of a question such as "did the ATM keep it"."""
    words = clause.words
    for place in reversed(range(start)):
        if words[place].role not in (Role.CONTENT, Role.DETERMINER, Role.PARTICLE):
            opens_question = place == 0 or words[place - 1].role is Role.OPENER
            has_subject = opens_question or words[place + 1].role is Role.DETERMINER
            return has_subject and words[place].plain in grammar.inverting
    return False


def _may_start(clause: Clause, start: int, grammar: Grammar) -> bool:
    words = clause.words
    role = words[start].role
    if role not in _OPENING or clause.joints[start] in TIGHT_JOINTS:
        return False
    before = words[start - 1].role if start else None
    if role is Role.OPENER:
        return before is not Role.CONTENT
    if _has_negation(reversed(words[:start])):
        return False
    if role is Role.NEGATION:
        is_ending = before is Role.CONTENT and not clause.joints[start]
        has_subject_after = any(word.role in _SUBJECTS for word in words[start + 1 : start + 2])
        return not (is_ending or has_subject_after)
    return before is not Role.OPENER and not _is_inverted(clause, start, grammar)


def _may_end_clause(words: Sequence[Word], grammar: Grammar) -> bool:
    """Say whether a phrase is whole, given that it runs to the end of its clause."""
    last = words[-1]
    if last.role in _ENDING:
        return True
    if len(words) == 1 or words[-2].role is not Role.CONTENT:
        return False
    if last.role is Role.PREPOSITION:
        return words[0].role is Role.OPENER or last.plain in grammar.stranded
    return last.role is Role.NEGATION


def _may_stop(clause: Clause, start: int, stop: int, usage: Usage) -> bool:
    words = clause.words
    if stop == len(words):
        return _may_end_clause(words[start:], usage.grammar)
    last = words[stop - 1].role
    following = words[stop]
    if last not in _ENDING or clause.joints[stop] in TIGHT_JOINTS:
        return False
    if words[-1].role is Role.NEGATION and _has_negation(words[stop:]):
        return False  # A negation that ends the clause is about the words before it.
    if not usage.is_prose:
        return True
    if words[start].role is Role.OPENER:
        return following.role is Role.CONJUNCTION
    if stop + 1 == len(words) and following.role in (Role.PRONOUN, Role.PREPOSITION):
        return False  # It belongs to the verb: "cancel | it", "came | from".
    is_name = stop - start > 1 and all(word.written.istitle() for word in words[start:stop])
    if is_name and following.role is Role.CONTENT:
        return following.written.islower()  # "Apple Pay | works"
    return following.role not in _CONTINUING


def _may_hold(clause: Clause, start: int, place: int) -> bool:
    """Say whether a phrase can go on through a word."""
    word = clause.words[place]
    if word.key == INFINITIVE and start and place + 1 < len(clause.words):
        # After a noun, a verb with "to" belongs to an earlier one: "use a | cheque to top up".
        is_noun = clause.words[start - 1].role is Role.DETERMINER
        return not (is_noun and clause.words[place + 1].role is Role.CONTENT)
    return not word.is_barred and word.role is not Role.CONJUNCTION


def _spans(clause: Clause, wanted: Set[str], usage: Usage) -> Iterator[tuple[int, int]]:
    """Yield the start and the stop of each whole phrase that has a wanted word."""
    words = clause.words
    places = [place for place, word in enumerate(words) if word.key in wanted]
    starts = {start for place in places for start in range(max(0, place - LONGEST + 1), place + 1)}
    for start in sorted(starts):
        if not _may_start(clause, start, usage.grammar):
            continue
        is_wanted = False
        for place in range(start, min(len(words), start + LONGEST)):
            if not _may_hold(clause, start, place):
                break
            is_wanted = is_wanted or words[place].key in wanted
            if is_wanted and _may_stop(clause, start, place + 1, usage):
                yield start, place + 1


def phrases_in(texts: Sequence[Text], wanted: Set[str], usage: Usage) -> list[Phrase]:
    """Return the whole phrases that have one of the wanted words, and no word twice.

    One of several words must occur more than once.
    """
    occurrences: dict[tuple[str, ...], list[Occurrence]] = defaultdict(list)
    for number, text in enumerate(texts):
        for clause in text.clauses:
            keys = tuple([word.key for word in clause.words])
            if not wanted.isdisjoint(keys):
                for start, stop in _spans(clause, wanted, usage):
                    occurrences[keys[start:stop]].append(Occurrence(number, clause, start, stop))
    phrases = (Phrase(k, own) for k, own in occurrences.items() if len(own) > 1 or len(k) == 1)
    return [phrase for phrase in phrases if not phrase.repeats_a_word()]
