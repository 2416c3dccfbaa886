"""A theme that is to be named, with its texts, and the names that it could have."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from narrows.kernels.arrays import Floats, Ints
from narrows.taxonomy.naming.evidence import Evidence
from narrows.taxonomy.naming.sentences import Text
from narrows.taxonomy.naming.usage import Usage

SHORT_TEXT = 160  # characters
CHOICES = 24  # the most names that a theme chooses among


class Choice(NamedTuple):
    parts: tuple[str, ...]  # one phrase, or two that "and" is to join
    score: float  # The best has about 1 or 2.


def best_first(choices: Iterable[Choice]) -> list[Choice]:
    """Rounding keeps the last digits of a sum, or of a model's vector, from deciding a tie."""
    return sorted(choices, key=lambda choice: (-round(choice.score, 3), choice.parts))


@dataclass(frozen=True)
class Subject:
    texts: Sequence[Text]
    children: Ints  # (texts,): the number of each text's child, or 0 in a leaf
    child_weights: Floats  # They add up to 1.
    evidence: Evidence

    @property
    def is_group(self) -> bool:
        return len(self.child_weights) > 1

    @cached_property
    def has_short_texts(self) -> bool:
        return bool(np.median([text.characters for text in self.texts]) <= SHORT_TEXT)

    @cached_property
    def _texts_by_key(self) -> dict[str, set[int]]:
        texts = defaultdict(set)
        for number, text in enumerate(self.texts):
            for key in text.keys:
                texts[key].add(number)
        return texts

    def having(self, key: str) -> set[int]:
        """Return the numbers of the texts that have a word."""
        return self._texts_by_key[key]

    def spelt_terms(self, usage: Usage) -> list[str]:
        """Return its terms as its own texts most often spell them, from the most telling down."""
        forms: dict[str, Counter[str]] = {key: Counter() for key in self.evidence.terms}
        for clause in (clause for text in self.texts for clause in text.clauses):
            for word in clause.words:
                if word.key in forms:
                    forms[word.key][usage.usual_form(word.written)] += 1
        ranked = sorted(forms, key=lambda key: (-round(self.gain(key), 6), key))
        return [forms[key].most_common(1)[0][0] for key in ranked]

    @cached_property
    def _sampled(self) -> Ints:
        return np.bincount(self.children, minlength=len(self.child_weights)).clip(min=1)

    def spread(self, texts: set[int]) -> float:
        """Return the share of the rows that some texts stand for, less if they are in few children.

        It is the square of the mean root of their share of each child.
        """
        if not self.is_group:
            return len(texts) / len(self.texts)
        counts = np.bincount(self.children[list(texts)], minlength=len(self.child_weights))
        return float(self.child_weights @ np.sqrt(counts / self._sampled)) ** 2

    @cached_property
    def _gains(self) -> dict[str, float]:
        return {}

    def gain(self, key: str) -> float:
        """Return what a word tells of the theme. In a group, that is less unless it is shared."""
        if key not in self._gains:
            gain = self.evidence.gain(key)
            if gain and self.is_group:
                texts = self.having(key)
                gain *= self.spread(texts) * len(self.texts) / len(texts)
            self._gains[key] = gain
        return self._gains[key]
