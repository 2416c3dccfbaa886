"""Names that are a noun phrase, or two that "and" joins. They suit long texts and groups.

A noun phrase scores by the gains of its words. That is scaled by how often its most telling word
is in this very phrase, and by how surely its last word is a noun.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from narrows.io.words.grammar import Role
from narrows.taxonomy.naming.evidence import LEAD_POWER
from narrows.taxonomy.naming.phrases import Occurrence, Phrase, spelling
from narrows.taxonomy.naming.sentences import TELLING
from narrows.taxonomy.naming.subject import CHOICES, Choice, Subject, best_first
from narrows.taxonomy.naming.usage import SURE_NOUN, Usage

TOPICS = 10  # the noun phrases from which names are made
FEWEST_TEXTS = 3  # that have a phrase of several words, or half the texts if that is fewer
FURTHER_WORDS = 0.6  # Each further word's gain counts for this much of the one before.
COHESION_POWER, GROUP_COHESION_POWER = 0.3, 0.4
LENGTH_COST = 0.08  # times the square of the words beyond two
SECOND_COST = 0.45  # A second topic must add this share of the best one's score.
LEAST_SHARE = 0.07  # A topic that fewer short texts have is a detail, and is in no pair.
SAME_TEXTS = 0.4  # A second topic counts for this much if it covers no further text.
PLURAL_SHARE = 0.12  # A topic is put in the plural if that is so common beside its usual form.
LONE_COST = 0.15  # of one word for long texts, which are seldom about so little
ROOT_LETTERS = 4  # Words that start alike, as "postal" and "post" do, make no pair.


class _Topic(NamedTuple):
    keys: tuple[str, ...]
    texts: set[int]
    form: list[Occurrence]
    score: float

    @property
    def roots(self) -> set[str]:
        return {word.key[:ROOT_LETTERS] for word in self.form[0].words if word.role in TELLING}


def _nounness(form: list[Occurrence], usage: Usage) -> float:
    first, last = form[0].words[0], form[0].words[-1]
    if last.plain in usage.grammar.adverbs:
        return 0
    if last.role is not Role.CONTENT:
        return 1
    if first is not last and usage.is_verb(first.written):
        return 0
    return usage.nounness(last.written)


def _noun_form(phrase: Phrase, usage: Usage) -> list[Occurrence]:
    """Return the form that is most often a noun, or its plural if that is at all common."""
    forms = phrase.forms
    usual = max(forms, key=lambda form: len(form) * _nounness(form, usage))
    ending = usage.grammar.plural
    if not (ending and spelling(usual, usage).islower()):
        return usual
    for form in forms:
        last = form[0].words[-1].written
        is_plural = last.endswith(ending) and last.isalpha() and _is_same_noun(form[0], usual[0])
        is_common = len(form) >= max(2, PLURAL_SHARE * len(usual))
        if is_plural and is_common and _nounness(form, usage) > SURE_NOUN:
            return form
    return usual


def _is_same_noun(first: Occurrence, second: Occurrence) -> bool:
    """Two forms of a noun differ in a short ending. "publication" is no form of "public"."""
    shorter, longer = sorted((first.written.lower(), second.written.lower()), key=len)
    return longer.startswith(shorter[:-1]) and len(longer) - len(shorter) <= 2


def _gain(subject: Subject, key: str, usage: Usage) -> float:
    """A topic has few words, so it matters more that no other theme has them as often."""
    gain = subject.gain(key) * subject.evidence.leads.get(key, 1) ** LEAD_POWER
    return float(gain if subject.has_short_texts else gain * usage.topicality(key))


class _Candidate(NamedTuple):
    """A noun phrase, before its forms have been looked at. They can only lower its score."""

    phrase: Phrase
    says: float
    with_best_word: set[int]  # the texts that have its most telling word

    def score(self, subject: Subject, texts: set[int], nounness: float) -> float:
        power = GROUP_COHESION_POWER if subject.is_group else COHESION_POWER
        cohesion = (subject.spread(texts) / subject.spread(self.with_best_word)) ** power
        brevity = 1 - LENGTH_COST * max(0, len(self.phrase.keys) - 2) ** 2
        return float(self.says * cohesion * brevity * nounness**2)


def _candidate(subject: Subject, phrase: Phrase, usage: Usage) -> _Candidate:
    keys = (word.key for word in phrase.words if word.role in TELLING)
    gains = {key: _gain(subject, key, usage) for key in keys}
    ranked = sorted(gains, key=lambda key: -round(gains[key], 6))
    says = sum(gains[key] * FURTHER_WORDS**rank for rank, key in enumerate(ranked))
    return _Candidate(phrase, says, subject.having(ranked[0]))


def _topic(subject: Subject, candidate: _Candidate, usage: Usage) -> _Topic:
    phrase = candidate.phrase
    form = _noun_form(phrase, usage)
    alike = (own for own in phrase.forms if _is_same_noun(own[0], form[0]))
    in_this_form = {occurrence.text for own in alike for occurrence in own}
    score = candidate.score(subject, in_this_form, _nounness(form, usage))
    texts = phrase.texts if len(phrase.keys) > 1 else candidate.with_best_word
    return _Topic(phrase.keys, texts, form, score)


def _best_topics(subject: Subject, phrases: Sequence[Phrase], usage: Usage) -> list[_Topic]:
    """The candidates are taken by the most that each could score, until that is too little."""
    fewest = max(2, min(FEWEST_TEXTS, len(subject.texts) // 2))
    repeated = (own for own in phrases if len(own.keys) == 1 or len(own.texts) >= fewest)
    candidates = (_candidate(subject, own, usage) for own in repeated if own.has_only_noun_roles())
    bounded = [(round(own.score(subject, own.phrase.texts, 1), 6), own) for own in candidates]
    best: list[_Topic] = []
    for bound, candidate in sorted(bounded, key=lambda pair: -pair[0]):
        if len(best) == TOPICS and bound < round(best[-1].score, 6):
            break
        if not candidate.phrase.is_bound():
            best.append(_topic(subject, candidate, usage))
            best.sort(key=lambda topic: (-round(topic.score, 6), topic.keys))
            del best[TOPICS:]
    return best


def topics(subject: Subject, phrases: Sequence[Phrase], usage: Usage) -> list[Choice]:
    """Return the best noun phrases and the best pairs of them."""
    best = _best_topics(subject, phrases, usage)
    if not best:
        return []
    unit = max(1e-9, best[0].score)
    spelt = {topic.keys: spelling(topic.form, usage) for topic in best}
    singles = []
    for topic in best:
        cost = LONE_COST if len(topic.keys) == 1 and not subject.has_short_texts else 0
        singles.append(Choice((spelt[topic.keys],), topic.score / unit - cost))
    pairs = []
    fewest = LEAST_SHARE * len(subject.texts) if subject.has_short_texts else 0
    common = [topic for topic in best if len(topic.texts) >= fewest]
    for first, second in combinations(common, 2):
        if first.roots.isdisjoint(second.roots):
            added = subject.spread(first.texts | second.texts) - subject.spread(first.texts)
            newness = min(1, added / subject.spread(second.texts))
            together = first.score + second.score * (SAME_TEXTS + (1 - SAME_TEXTS) * newness)
            parts = spelt[first.keys], spelt[second.keys]
            pairs.append(Choice(parts, together / unit - SECOND_COST))
    return best_first([*singles, *best_first(pairs)[: CHOICES - TOPICS]])
