"""Names that say what a leaf's texts say, such as "card hasn't arrived". They suit short texts.

A statement scores by the sum of its words' gains, in units of the gain of the most telling word.
Of several wordings with the same telling words, the commonest is taken.
"""

from collections import defaultdict
from collections.abc import Sequence
from math import log

from narrows.io.words.grammar import Role
from narrows.taxonomy.naming.phrases import Phrase, spelling
from narrows.taxonomy.naming.sentences import NOT, TELLING
from narrows.taxonomy.naming.subject import CHOICES, Choice, Subject, best_first
from narrows.taxonomy.naming.usage import Usage

WORD_COST = 0.05
# These words make a name read like talk and less like a heading, and cost so much more.
TALK, TALK_COST = (Role.PRONOUN, Role.DETERMINER, Role.OPENER, Role.FILLER), 0.1
# A word that fewer rows have is a detail, such as "restaurant" in "charged twice for a restaurant".
DETAIL_SHARE, DETAIL_COST = 0.12, 0.15
LONE_COST = 0.4  # of a name of one word, which seldom says enough
COUNT_WEIGHT = 0.03  # of the log of the number of texts that have a statement
NEGATION_WEIGHT = 2.0  # A negation is common everywhere, and yet turns a name around.
FEWEST_TEXTS = 2
# A statement is about the whole leaf if so many of its texts have one of its telling words.
COVERED = 0.4
TELLING_BITS = 1.0


def _telling_keys(phrase: Phrase) -> tuple[str, ...]:
    return tuple(sorted({word.key for word in phrase.words if word.role in TELLING}))


def _covers(subject: Subject, phrase: Phrase) -> bool:
    evidence = subject.evidence
    terms = evidence.terms.intersection(phrase.keys)
    having = (subject.having(key) for key in terms if evidence.bits[key] >= TELLING_BITS)
    return subject.spread(set().union(*having)) >= COVERED


def _cost(subject: Subject, phrase: Phrase) -> float:
    words = phrase.words
    talk = sum(word.role in TALK for word in words)
    shares = (subject.evidence.shares.get(w.key, 0) for w in words if w.role is Role.CONTENT)
    details = sum(share < DETAIL_SHARE for share in shares)
    lone = len(words) == 1
    return WORD_COST * len(words) + TALK_COST * talk + DETAIL_COST * details + LONE_COST * lone


def statements(subject: Subject, phrases: Sequence[Phrase], usage: Usage) -> list[Choice]:
    """Return the best statements that are about the whole leaf. A mixed leaf may have none."""
    unit = max(1e-9, *map(subject.gain, subject.evidence.terms))

    def score(phrase: Phrase) -> float:
        keys = _telling_keys(phrase)
        gain = sum(subject.gain(key) * (NEGATION_WEIGHT if key == NOT else 1) for key in keys)
        return gain / unit - _cost(subject, phrase) + COUNT_WEIGHT * log(len(phrase.texts))

    wordings = defaultdict(list)
    for phrase in phrases:
        if len(phrase.texts) >= FEWEST_TEXTS:
            wordings[_telling_keys(phrase)].append(phrase)
    choices: list[Choice] = []
    for same in sorted(wordings.values(), key=lambda same: -round(max(map(score, same)), 6)):
        if len(choices) == CHOICES:
            break
        whole = [own for own in same if not (own.is_bound() or own.leans_on_others(usage))]
        if whole and _covers(subject, whole[0]):
            usual = max(whole, key=lambda own: (len(own.texts), round(score(own), 6)))
            choices.append(Choice((spelling(usual.forms[0], usage),), max(map(score, whole))))
    return best_first(choices)
