"""Names that say what a leaf's texts say, such as "card hasn't arrived". They suit short texts.

A statement scores by the sum of its words' gains, in units of the gain of the most telling word.
"""

from collections.abc import Sequence
from math import log

from narrows.taxonomy.naming.phrases import Phrase, spelling
from narrows.taxonomy.naming.sentences import TELLING
from narrows.taxonomy.naming.subject import CHOICES, Choice, Subject, best_first
from narrows.taxonomy.naming.usage import Usage

WORD_COST = 0.06
LONE_COST = 0.4  # of a name of one word, which seldom says enough
COUNT_WEIGHT = 0.06  # of the log of the number of texts that have a statement
FEWEST_TEXTS = 2
# A statement is about the whole leaf if so many of its texts have one of its telling words.
COVERED = 0.4
TELLING_BITS = 1.0


def _coverage(subject: Subject, phrase: Phrase) -> float:
    evidence = subject.evidence
    terms = evidence.terms.intersection(phrase.keys)
    having = (subject.having(key) for key in terms if evidence.bits[key] >= TELLING_BITS)
    return subject.spread(set().union(*having))


def statements(subject: Subject, phrases: Sequence[Phrase], usage: Usage) -> list[Choice]:
    """Return the best statements that are about the whole leaf. A mixed leaf may have none."""
    unit = max(1e-9, *map(subject.gain, subject.evidence.terms))

    def score(phrase: Phrase) -> float:
        gain = sum(subject.gain(word.key) for word in phrase.words if word.role in TELLING)
        length = len(phrase.keys)
        cost = WORD_COST * length + (LONE_COST if length == 1 else 0)
        return gain / unit - cost + COUNT_WEIGHT * log(len(phrase.texts))

    repeated = [phrase for phrase in phrases if len(phrase.texts) >= FEWEST_TEXTS]
    choices: list[Choice] = []
    for phrase in sorted(repeated, key=lambda phrase: (-round(score(phrase), 6), phrase.keys)):
        if len(choices) == CHOICES:
            break
        if not phrase.is_bound() and _coverage(subject, phrase) >= COVERED:
            choices.append(Choice((spelling(phrase.forms()[0], usage),), score(phrase)))
    return best_first(choices)
