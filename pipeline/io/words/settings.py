"""From the settings to a tokeniser, and to the record by which later texts get the same words."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import regex

from narrows.errors import InputError
from narrows.io.options import FIRST_WORD_RULES, LATEST_WORD_RULES, TextOptions
from narrows.io.words.languages import HAN_OR_KANA, Language
from narrows.io.words.stop_words import english_stop_words
from narrows.io.words.tokens import LANGUAGE_SETTINGS, Tokeniser

_UNSPACED_ALPHABETS = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Few words are this long, so text that its owner has segmented does not match.
_CLAUSE = regex.compile(
    rf"(?=.{{0,4}}[\p{{Han}}\p{{Hiragana}}])[{HAN_OR_KANA}]{{5}}|[{_UNSPACED_ALPHABETS}]{{16}}"
)
# These settings are stored, since new text must be tokenised with them to get the same columns.
_SAME_COLUMNS = {"rows", "paragraphs", "token_pattern", "lowercase", "ngrams", "window", "contexts"}
_SAME_COLUMNS |= {*LANGUAGE_SETTINGS}


def check_spacing(names: list[str], options: TextOptions) -> None:
    """Raise InputError if over a tenth of the words are whole clauses."""
    is_settled = options.token_pattern or options.word_rules
    if not is_settled and 10 * sum(bool(_CLAUSE.search(name)) for name in names) > len(names):
        unspaced = HAN_OR_KANA + _UNSPACED_ALPHABETS
        raise InputError(
            "Much of this text has no spaces between words. Give `language='chinese'` or "
            "`language='japanese'`. For another language, count characters and pairs: "
            rf"`token_pattern=r'[{unspaced}]|[^\W{unspaced}]{{2,}}'` `ngrams=2`"
        )


def _has_function_words(options: TextOptions) -> bool:
    """Say whether the function words of `language` are dropped. They are contexts of words."""
    return options.function_words and options.stop_words != "none" and options.rows != "words"


def expects_function_words(options: TextOptions) -> bool:
    """Say whether they show the text's language. New rows are read as their store's, unchecked."""
    is_plain = (
        options.ngrams == (1, 1) and not options.token_pattern and len(options.languages) == 1
    )
    return is_plain and _has_function_words(options) and options.word_rules is None


def tokeniser_for(options: TextOptions) -> Tokeniser:
    shortest = 1 if options.rows == "words" else 2
    default = "none" if options.rows == "words" or options.language else "english"
    words: Iterable[str] = default if options.stop_words is None else options.stop_words
    if words in ("english", "none"):
        words = english_stop_words() if words == "english" else ()
    given = options.model_dump(include={"lowercase", "ngrams", *LANGUAGE_SETTINGS})
    if options.languages:
        given |= {"language": options.languages[0], "other_languages": options.languages[1:]}
    rules = options.word_rules or LATEST_WORD_RULES
    build = partial(Tokeniser, options.token_pattern, shortest, word_rules=rules, **given)
    own = build(stop_words=frozenset(words))
    if not (options.language and _has_function_words(options)):
        return own
    both = build(stop_words=own.stop_words | Language(options.languages[0]).function_words())
    both.notes = own.notes  # Only the user's own list is remarked on.
    return both


def stored_settings(options: TextOptions, tokeniser: Tokeniser) -> dict[str, Any]:
    settings = options.model_dump(mode="json", include=_SAME_COLUMNS)
    settings["stop_words"] = sorted(tokeniser.stop_words)
    if options.language:
        settings["language"] = options.languages[0]
        settings["function_words"] = False  # They are among the stop words by now.
    if tokeniser.other_languages:
        settings["other_languages"] = list(tokeniser.other_languages)
    if options.passages:
        settings["passages"] = True
    if options.clean:
        settings |= options.model_dump(mode="json", include={"clean", "missing_text"})
    if options.language or tokeniser.stop_phrases:  # Nothing else differs between the versions.
        settings["word_rules"] = tokeniser.word_rules
    return settings


def inherited_settings(stored: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return the options that read new text as a data set's was read. A matrix has none."""
    if not stored:
        return {}
    settings = {"word_rules": FIRST_WORD_RULES, **stored}
    if others := settings.pop("other_languages", None):
        settings["language"] = [settings["language"], *others]
    return settings
