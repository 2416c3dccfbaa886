"""The sampled texts of a taxonomy, read once, and each theme's part of them."""

from collections.abc import Iterator, Sequence
from itertools import chain
from math import ceil

import numpy as np

from narrows.io.words.languages import marked
from narrows.io.words.tokens import Tokeniser
from narrows.kernels.arrays import Floats
from narrows.model.summary import only
from narrows.model.taxonomy import Sums
from narrows.taxonomy.naming.evidence import evidence_of
from narrows.taxonomy.naming.sample import sample_texts
from narrows.taxonomy.naming.sentences import Text, TextReader
from narrows.taxonomy.naming.subject import Subject
from narrows.taxonomy.naming.usage import Usage
from narrows.taxonomy.taxonomy import BATCH, Taxonomy

AMPERSAND = " & "
DOUBT = 20  # Each leaf counts as so many rows larger, lest a tiny one lead in all its words.
GROUP_TEXTS = 600  # the most by which a group is named


def _highest_shares(sums: Sums) -> Floats:
    """Return the highest share of a leaf's rows that have each column."""
    present = sums.present
    sizes = np.repeat(sums.sizes + DOUBT, np.diff(present.indptr))
    highest = np.full(present.shape[1], 1e-12)
    np.maximum.at(highest, present.indices, present.data / sizes)
    return highest


class Corpus:
    """All the leaves are sampled, since a word is judged by how the others use it too."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self._taxonomy = taxonomy
        tokeniser = Tokeniser.stored(taxonomy.fitted.tokeniser or {})
        self.reader = TextReader(tokeniser, taxonomy.vocabulary)
        samples = sample_texts(taxonomy, taxonomy.state.leaves)
        self._texts = {leaf: [*map(self.reader.read, own)] for leaf, own in samples.items()}
        self.usage = Usage(chain(*self._texts.values()), self.reader.grammar)
        marks = tuple(marked("", language) for language in tokeniser.other_languages)
        is_foreign = [name.endswith(marks) for name in taxonomy.vocabulary.names]
        self._may_name = taxonomy.vocabulary.is_shown & ~np.array(is_foreign, bool)
        self._highest = _highest_shares(taxonomy.sums)

    @property
    def conjunction(self) -> str:
        """What joins two topics. A language that narrows does not know gets a sign."""
        conjunction = self.reader.grammar.conjunction
        return conjunction if self.reader.is_in_language or self.usage.is_prose else AMPERSAND

    def terms(self, theme: int, subject: Subject) -> list[str]:
        """Return a theme's terms, in its own spelling unless the columns are no single words."""
        return subject.spelt_terms(self.usage) or self._taxonomy.listed_terms([theme])[theme]

    def _texts_below(self, theme: int, most: int) -> list[Text]:
        """Return about so many texts, to which each leaf adds by its size."""
        sizes = self._taxonomy.sizes
        texts = []
        for leaf in self._taxonomy.state.leaves_below[theme]:
            texts += self._texts[leaf][: ceil(most * sizes[leaf] / max(1, sizes[theme]))]
        return texts

    def subjects(self, themes: Sequence[int]) -> Iterator[tuple[int, Subject]]:
        """Yield each of some themes with what its name rests on."""
        taxonomy = self._taxonomy
        for start in range(0, len(themes), BATCH):
            batch = list(themes[start : start + BATCH])
            sums = taxonomy.sums_of(batch)
            for row, theme in enumerate(batch):
                children = taxonomy.state.children.get(theme, [theme])
                by_child = [self._texts_below(c, GROUP_TEXTS // len(children)) for c in children]
                texts = [text for own in by_child for text in own]
                if not texts:
                    continue
                numbers = np.repeat(np.arange(len(children)), [*map(len, by_child)])
                weights = np.sqrt([taxonomy.sizes[child] for child in children])
                markers = taxonomy.term_finder.markers(sums, row)
                shown = only(markers, self._may_name[markers["column"]])
                evidence = evidence_of(shown, self.reader.keys, self._highest, texts, self.usage)
                yield theme, Subject(texts, numbers, weights / weights.sum(), evidence)
