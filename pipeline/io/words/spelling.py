"""How a corpus writes its words: the commonest form of each stem, and the stop words in it."""

from collections import Counter
from collections.abc import Iterable, Iterator

from narrows.io.words.tokens import Tokeniser
from narrows.kernels.arrays import Ints

NAMED = 12  # the dropped words that a note names
# Function words are a third or more of ordinary prose, and a quarter of titles. Those of another
# language match under a twentieth of the tokens, if single letters are not counted.
FEWEST_FUNCTION_WORDS = 0.08


class Spelling:
    """The counts of a corpus's words as they were written."""

    def __init__(self) -> None:
        self._kept, self._dropped = Counter[str](), Counter[str]()

    def add(self, words: list[str], counts: Ints, dropped: Iterable[tuple[str, int]]) -> None:
        self._kept.update(dict(zip(words, counts.tolist(), strict=True)))
        self._dropped.update(dict(dropped))

    def commonest_forms(self, tokeniser: Tokeniser) -> dict[str, str]:
        """Return the commonest word for each stem. A tie goes to the first in the alphabet."""
        words = sorted(sorted(self._kept, reverse=True), key=self._kept.__getitem__)
        return dict(zip(tokeniser.keys(words), words, strict=True))

    def notes(self, language: str, expects_function_words: bool) -> Iterator[str]:
        """Yield the commonest words that were dropped, and a warning if there were hardly any."""
        dropped = Counter(dict(sorted(pair for pair in self._dropped.items() if len(pair[0]) > 1)))
        share = dropped.total() / max(1, self._kept.total() + self._dropped.total())
        if dropped:
            named = ", ".join(word for word, _ in dropped.most_common(NAMED))
            yield f"Dropped {share:.0%} of the words, above all: {named} (`keep_words`)."
        if expects_function_words and self._kept and share < FEWEST_FUNCTION_WORDS:
            yield (
                f"Warning: only {share:.0%} of the words are {language.capitalize()} function "
                "words. Unless they were removed before, the text is in another language: name "
                "it with `language`."
            )
