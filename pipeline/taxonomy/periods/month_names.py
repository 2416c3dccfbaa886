"""The names of the months, in English and in the language of a store."""

import re
import unicodedata
from functools import cache

from dateutil.parser import parserinfo

from narrows.io.options import LANGUAGE_CODES

_WORD = re.compile(r"[^\W\d_]+")


def plain_words(text: str) -> list[str]:
    """Return the words of a text, in lower case and without accents."""
    letters = unicodedata.normalize("NFKD", text.upper().casefold())
    return _WORD.findall("".join(c for c in letters if not unicodedata.combining(c)))


@cache
def month_numbers(language: str | None) -> dict[str, int]:
    """Return the month of each name and abbreviation, as `plain_words` spells it."""
    numbers = {
        name.lower(): number for number, names in enumerate(parserinfo.MONTHS, 1) for name in names
    }
    if language is None or language == "english":
        return numbers
    from dateparser.languages import default_loader  # This is slow to import.

    code = "nb" if language == "norwegian" else LANGUAGE_CODES[language]
    translations = default_loader.get_locale(code).info
    for number, english in enumerate(parserinfo.MONTHS, 1):
        for name in translations[english[-1].lower()]:
            word = plain_words(name)[-1]  # Catalan has "de març".
            if len(word) > 2:  # A shorter one, such as the Roman I, is also an ordinary word.
                numbers[word] = number
    return numbers
