"""From the settings to a tokeniser, and to the record by which later texts get the same words."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import regex

from narrows.io.options import TextOptions
from narrows.io.words.languages import Language
from narrows.io.words.stop_words import english_stop_words
from narrows.io.words.tokens import LANGUAGE_SETTINGS, Tokeniser

_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\u30fc\uff70"  # and the long vowels
_UNSPACED = regex.compile(f"[{_UNSPACED_SCRIPTS}]{{5}}")
# These settings are stored, since new text must be tokenised with them to get the same columns.
_SAME_COLUMNS = {"rows", "paragraphs", "token_pattern", "lowercase", "ngrams", "window", "contexts"}
_SAME_COLUMNS |= {*LANGUAGE_SETTINGS}


def check_spacing(names: list[str], options: TextOptions) -> Iterator[str]:
    if options.language and not Language(options.language).has_spaces:
        return
    if 10 * len(_UNSPACED.findall(" ".join(names))) > len(names):
        yield (
            "Warning: much of this text has no spaces between words. Give `language='chinese'` or "
            "`language='japanese'`. For another language, count characters and pairs: "
            rf"`token_pattern=r'[{_UNSPACED_SCRIPTS}]|[^\W{_UNSPACED_SCRIPTS}]{{2,}}'` `ngrams=2`"
        )


def _has_function_words(options: TextOptions) -> bool:
    """Say whether the function words of `language` are dropped. They are contexts of words."""
    return options.function_words and options.stop_words != "none" and options.rows != "words"


def expects_function_words(options: TextOptions) -> bool:
    """Say whether a text in the right language would lose many of its tokens to them."""
    is_plain = options.ngrams == (1, 1) and not options.token_pattern
    return is_plain and _has_function_words(options) and Language(str(options.language)).has_spaces


def tokeniser_for(options: TextOptions) -> Tokeniser:
    shortest = 1 if options.rows == "words" else 2
    default = "none" if options.rows == "words" or options.language else "english"
    words: Iterable[str] = default if options.stop_words is None else options.stop_words
    if words in ("english", "none"):
        words = english_stop_words() if words == "english" else ()
    given = options.model_dump(include={"lowercase", "ngrams", *LANGUAGE_SETTINGS})
    build = partial(Tokeniser, options.token_pattern, shortest, **given)
    own = build(stop_words=frozenset(words))
    if not (options.language and _has_function_words(options)):
        return own
    both = build(stop_words=own.stop_words | Language(options.language).function_words())
    both.notes = own.notes  # Only the user's own list is remarked on.
    return both


def stored_settings(options: TextOptions, tokeniser: Tokeniser) -> dict[str, Any]:
    settings = options.model_dump(mode="json", include=_SAME_COLUMNS)
    settings["stop_words"] = sorted(tokeniser.stop_words)
    if options.language:
        settings["function_words"] = False  # They are among the stop words by now.
    return settings
