"""The name of a theme: one phrase or a few, which no other theme has.

A phrase scores by the share of the theme's texts that have it, to `SHARE_POWER`, times the bits
by which its words are commoner in the theme than outside. More phrases are added while most texts
have none of those that were chosen, and those that cover other texts are preferred.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.taxonomy.naming.phrases import Phrase, Phrases
from narrows.wording import SEPARATOR

MOST_PARTS, MOST_WORDS = 3, 4  # A name grows past these only to differ from another.
COVERED = 0.5  # the share of the texts that a finished name covers
MOST_BITS = 6.0  # A word that is rarer outside than this says no more about a theme.
CANDIDATES = 40
SHARE_POWER = 0.6
LEAST_SHARE = 0.15  # A phrase of several words that fewer texts have is a detail of the theme.


class Evidence(NamedTuple):
    """What all of a theme's rows say of its words. The phrases come from a sample of them."""

    bits: Mapping[int, float]  # the log2 of the fold change of each column that may be in a name
    shares: Mapping[int, float]  # the share of the rows that have each of those
    terms: Set[int]  # A phrase must have one of these.


class _Candidate(NamedTuple):
    phrase: Phrase
    score: float
    texts: NDArray[np.bool_]  # which texts of the sample have it


def _bits(phrase: Phrase, bits: Mapping[int, float]) -> float:
    """Return what a phrase says. Its other words count half as much as its most telling one."""
    own = [min(MOST_BITS, bits[word]) for word in phrase if isinstance(word, int)]
    says = max(own) + sum(value / 2 + 0.5 for value in sorted(own)[:-1])
    is_particle = isinstance(phrase[-1], str)
    return says + 2 * is_particle - (len(phrase) - len(own) - is_particle)


def _scores(
    phrases: Phrases, shares: Mapping[Phrase, float], known: Evidence
) -> dict[Phrase, float]:
    """Score the phrases that could be in a name, given the share of the sample that has each."""
    scores = {}
    for phrase, share in shares.items():
        words = [word for word in phrase if isinstance(word, int)]
        if len(set(phrase)) < len(phrase) or not all(word in known.bits for word in words):
            continue
        # A small sample may overstate a phrase, but it is no commoner than its rarest word.
        most = min(known.shares[word] for word in words)
        share = most if len(phrase) == 1 else min(share, most)
        if len(phrase) == 1 or (share >= LEAST_SHARE and phrases.is_complete(phrase)):
            scores[phrase] = round(share**SHARE_POWER * max(0, _bits(phrase, known.bits)), 9)
    return scores


def _candidates(
    phrases: Phrases, leaves: Sequence[int], sizes: Mapping[int, int], known: Evidence
) -> tuple[list[_Candidate], NDArray[np.float64]]:
    """Return the best phrases of some leaves, and the share of their rows for each text."""
    counts = [phrases.sizes[leaf] for leaf in leaves]
    rows = np.array([sizes[leaf] for leaf in leaves])
    each = rows / max(1, rows.sum()) / np.maximum(counts, 1)
    weights, starts = np.repeat(each, counts), np.cumsum([0, *counts])
    shares: dict[Phrase, float] = defaultdict(float)
    for leaf, weight in zip(leaves, each.tolist(), strict=True):
        for phrase, texts in phrases.texts[leaf].items():
            if not known.terms.isdisjoint(phrase):
                shares[phrase] += weight * len(texts)
    scores, found = _scores(phrases, shares, known), []
    for phrase in sorted(filter(scores.get, scores), key=lambda p: -scores[p])[:CANDIDATES]:
        has = np.zeros(len(weights), bool)
        for leaf, start in zip(leaves, starts, strict=False):
            has[start:][phrases.texts[leaf].get(phrase, [])] = True
        found.append(_Candidate(phrase, scores[phrase], has))
    return found, weights


def phrase_names(
    phrases: Phrases, leaves: Sequence[int], sizes: Mapping[int, int], known: Evidence
) -> Iterator[list[str]]:
    """Yield the parts of ever longer names for a theme, from the shortest that is good enough."""
    candidates, weights = _candidates(phrases, leaves, sizes, known)
    covered, parts, words, is_enough = np.zeros(len(weights), bool), [], 0, False

    def gain(candidate: _Candidate) -> float:
        known_share = np.average(covered[candidate.texts], weights=weights[candidate.texts])
        return round(candidate.score * float(1 - 0.4 * known_share), 9)

    while candidates:
        best = max(candidates, key=gain)
        own = {word for word in best.phrase if isinstance(word, int)}
        used = own | phrases.columns_like(best.phrase)
        candidates = [other for other in candidates if used.isdisjoint(other.phrase)]
        covered, words = covered | best.texts, words + len(own)
        parts.append(phrases.spelling(best.phrase))
        is_clear = len(parts) + len(best.phrase) > 2 and bool(weights @ covered >= COVERED)
        is_enough |= is_clear or len(parts) == MOST_PARTS or words >= MOST_WORDS
        if is_enough or not candidates:
            yield [*parts]


def term_names(terms: Sequence[str]) -> Iterator[list[str]]:
    """Yield ever longer names that list a theme's first terms, for rows that have no text."""
    return ([*terms[:length]] for length in range(min(MOST_PARTS, len(terms)), len(terms) + 1))


class Namer:
    """Gives out names, none of which has the same parts as an earlier one, in any order."""

    def __init__(self, taken: Sequence[str] = ()) -> None:
        self._taken = {self._key(name.split(SEPARATOR)) for name in taken}

    @staticmethod
    def _key(parts: Sequence[str]) -> frozenset[str]:
        return frozenset(part.casefold() for part in parts)

    def name(self, choices: Iterator[list[str]]) -> str:
        """Return the first free name among some choices, or else number the first of them."""
        first = None
        for parts in filter(None, choices):
            first = first or parts
            if self._key(parts) not in self._taken:
                break
        else:
            *start, last = first or ["other"]
            numbered = ([*start, f"{last} ({n})" if n > 1 else last] for n in count(1))
            parts = next(parts for parts in numbered if self._key(parts) not in self._taken)
        self._taken.add(self._key(parts))
        return SEPARATOR.join(parts)
