"""Which languages a corpus is in, judged by its function words and its script."""

from collections import Counter
from collections.abc import Mapping

import regex

from narrows.errors import InputError
from narrows.io.words.languages import HAN_OR_KANA, Language, function_word_lists, is_one_han

# A few function words of any language are names or words of another, as "war" and "Los" are. So a
# language shows by the share of the tokens that its function words have, without the commonest.
COINCIDENCES = 3
LEAST_SHARE = 0.007
# A corpus is plainly in one language if that has this share of all the function words in it, and
# those are this share of the tokens.
PLAIN_MAJORITY = 0.8
PLAIN_SHARE = 0.05
# Chinese that is read as Japanese, or the reverse, has the other's grammar in this share of tokens.
MISREAD_SHARE = 0.1

_SCRIPTS = {
    "chinese": HAN_OR_KANA,
    "japanese": HAN_OR_KANA,
    "greek": r"\p{Greek}",
    "russian": r"\p{Cyrillic}",
}
_GRAMMAR = {"japanese": r"\p{Hiragana}", "chinese": "的了是这這们們吗嗎很在我你"}
_OTHERWISE = (
    "If narrows has no list for the language, give `function_words=False`, and a file of its "
    "function words as `stop_words`."
)


def is_telling(word: str) -> bool:
    """Say whether a word is evidence of a language. A single letter may be an initial."""
    return len(word) > 1 or is_one_han(word)


def other_languages(counts: Mapping[str, float], language: str, total: float) -> Counter[str]:
    """Return the other languages that a corpus has, each with the count of its function words.

    `counts` are those of the words that were not dropped, among `total` tokens. Languages share
    function words, so each word counts only for the most frequent language that has it.
    """
    lists = function_word_lists()
    unexplained = {
        name: {word for word in words - lists[language] if word in counts and is_telling(word)}
        for name, words in lists.items()
    }

    def evidence(name: str) -> float:
        ascending = sorted(counts[word] for word in unexplained[name])
        return sum(ascending[:-COINCIDENCES])

    present = Counter[str]()
    while True:
        likeliest = max(unexplained, key=evidence)
        if evidence(likeliest) <= max(1, LEAST_SHARE * total):
            return present
        explained = unexplained[likeliest]
        present[likeliest] = round(sum(counts[word] for word in explained))
        unexplained = {name: words - explained for name, words in unexplained.items()}


def foreign_function_words(counts: Mapping[str, float], language: str) -> frozenset[str]:
    """Return the function words of the other languages that a corpus has."""
    present = other_languages(counts, language, sum(counts.values()))
    return frozenset().union(*(function_word_lists()[name] for name in present))


def _count_with(characters: str, counts: Mapping[str, int]) -> int:
    """Count the tokens that have one of some characters, which are the inside of a class."""
    pattern = regex.compile(f"[{characters}]")
    return sum(count for word, count in counts.items() if pattern.search(word))


def _wrong_language(language: str, actual: str) -> InputError:
    return InputError(
        f"The text looks like {actual.capitalize()}, but would be read as {language.capitalize()}. "
        f"Give `language={actual!r}`. {_OTHERWISE}"
    )


def check_language(kept: Counter[str], dropped: Counter[str], language: str) -> None:
    """Raise InputError if a corpus is plainly in one other language that narrows has."""
    every = kept + dropped
    if not Language(language).has_spaces:
        [other] = _GRAMMAR.keys() - {language}
        if _count_with(_GRAMMAR[other], every) > max(COINCIDENCES, MISREAD_SHARE * every.total()):
            raise _wrong_language(language, other)
    present = other_languages(kept, language, every.total())
    if not present:
        return
    [(likeliest, count)] = present.most_common(1)
    if Language(language).has_spaces:
        own_words = dropped.keys() - function_word_lists()[likeliest]
        own_count = sum(dropped[word] for word in own_words if is_telling(word))
    else:
        own_count = _count_with(HAN_OR_KANA, every)
    is_alone = count >= PLAIN_MAJORITY * (present.total() + own_count)
    is_most_of_the_text = count >= PLAIN_SHARE * every.total()
    # Chinese and Japanese share too many characters to be told apart here.
    if is_alone and is_most_of_the_text and Language(likeliest).has_spaces:
        raise _wrong_language(language, likeliest)


def check_script(kept: Counter[str], language: str) -> None:
    """Raise InputError if nearly all the words are in another script than the language's."""
    words = _count_with(r"\p{L}", kept)
    in_own_script = _count_with(_SCRIPTS.get(language, r"\p{Latin}"), kept)
    if in_own_script >= (1 - PLAIN_MAJORITY) * words:
        return
    fitting = [
        f"`language={name!r}`"
        for name, script in _SCRIPTS.items()
        if 2 * _count_with(script, kept) > words
    ]
    remedy = " or ".join(fitting) or "its `language`"
    raise InputError(
        f"The text would be read as {language.capitalize()}, but is in another script. "
        f"Give {remedy}. {_OTHERWISE}"
    )
