"""How a corpus writes its words: the stop words in it, and the signs of other languages."""

from collections import Counter
from collections.abc import Iterable, Iterator

from narrows.io.words.identification import (
    check_language,
    check_script,
    is_telling,
    other_languages,
)
from narrows.io.words.languages import Language
from narrows.kernels.arrays import Ints

NAMED = 12  # the dropped words that a note names
# Function words are a third or more of ordinary prose, and a quarter of titles. Those of another
# language match under a twentieth of the tokens, if single letters are not counted.
FEWEST_FUNCTION_WORDS = 0.08


class Spelling:
    """The counts of a corpus's stop words and of its commonest others, as they were written."""

    def __init__(self) -> None:
        self._kept = Counter[str]()
        self._dropped = Counter[str]()
        self._kept_tokens = 0

    def add_kept(self, words: list[str], counts: Ints, tokens: int) -> None:
        """Add the commonest of some words, all of which together occur `tokens` times."""
        self._kept.update(dict(zip(words, counts.tolist(), strict=True)))
        self._kept_tokens += tokens

    def add_dropped(self, counts: Iterable[tuple[str, int]]) -> None:
        self._dropped.update(dict(counts))

    def notes(self, language: str, expects_function_words: bool) -> Iterator[str]:
        """Yield what was dropped and which other languages there are, or refuse a wrong one."""
        total = self._kept_tokens + self._dropped.total()
        telling = sorted(filter(is_telling, self._dropped))
        dropped = Counter({word: self._dropped[word] for word in telling})
        share = dropped.total() / max(1, total)
        if dropped:
            named = ", ".join(word for word, _ in dropped.most_common(NAMED))
            yield f"Dropped {share:.0%} of the words, above all: {named} (`keep_words`)."
        if not (expects_function_words and self._kept):
            return
        check_language(self._kept, self._dropped, language)
        if share < FEWEST_FUNCTION_WORDS:
            check_script(self._kept, language)
        others = other_languages(self._kept, language, total)
        if others:
            names = ", ".join(name.capitalize() for name in others)
            yield (
                f"The text also has function words of {names}. Named themes do not show those. To "
                "read each text in its own language, give `language='auto'`. Themes that run "
                "across the languages also need `embed=True`."
            )
        elif share < FEWEST_FUNCTION_WORDS and Language(language).has_spaces:
            yield (
                f"Warning: only {share:.0%} of the words are {language.capitalize()} function "
                "words. That is right if they were removed before. Otherwise give the `language` "
                "or, if narrows has no list for it, a file of `stop_words`."
            )
