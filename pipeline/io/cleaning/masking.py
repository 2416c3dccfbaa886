"""What is left out of a report or a prompt: where files lie, and how people are reached.

Numbers are known by their shape. A check digit or a numbering plan would let through those that
were mistyped, cut short with their text, or written without their country.
"""

import re
from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import Any

import regex

from narrows.io.locate.urls import is_url

FEWEST_DIGITS = 7  # in a phone number that is written in groups
FEWEST_BARE_DIGITS = 8  # in one that is not. Shorter numbers are mostly counts and row numbers.
FEWEST_JOINED_DIGITS = 10  # in one that follows a letter, unlike the number in most codes
FEWEST_IBAN_DIGITS = 8

_DASH = r"\p{Dash_Punctuation}\N{MINUS SIGN}"
# Every repeat is bounded or possessive, so a search takes linear time.
_MAIL = r"[\w.%+'-]{1,64}+(?:@|\N{FULLWIDTH COMMERCIAL AT}|%40)[\w.-]*+"
_IBAN = r"(?<![A-Z\d])[A-Z]{2}\d\d(?:[\s-]?[A-Z\d]{4}){2,7}(?:[\s-]?[A-Z\d]{1,3})?(?![A-Z\d])"
_YEAR = r"(?:1[5-9]|20)\d\d"
_DAY = r"(?:[0-2]?\d|3[01])"
_HARMLESS = "|".join(
    [
        rf"{_YEAR}[-/.]{_DAY}[-/.]{_DAY}(?:[ T]\d\d?:\d\d)?",
        rf"{_DAY}[-/.]{_DAY}[-/.]{_YEAR}(?: \d\d?:\d\d)?",
        rf"{_YEAR} ?[{_DASH}/] ?{_YEAR}",
        rf"{_YEAR}(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])",
        r"ENS[A-Z]{1,6}\d{11}(?:\.\d\d?)?",  # Ensembl's genes
        r"chr\w{1,2}[:_-]\d{1,9}[_-]\d{1,9}",  # genomic regions
        r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}",  # UUIDs
    ]
)
_DIGIT_GROUPS = rf"(?:\+ ?)?\(?\d++(?:[\s().{_DASH}/]{{1,3}}+\d++)*+"
_PERSONAL = regex.compile(
    rf"(?i)(?<![A-Z\d])(?P<harmless>{_HARMLESS})(?![.{_DASH}/]?\d)"
    rf"|(?P<number>{_DIGIT_GROUPS})"
)
_MAILS = regex.compile(_MAIL)
_IBANS = regex.compile(f"(?i){_IBAN}")


def _digits(text: str) -> int:
    return sum(map(str.isdecimal, text))


def _masked_iban(match: regex.Match[str]) -> str:
    return "[IBAN]" if _digits(match[0]) >= FEWEST_IBAN_DIGITS else str(match[0])


def _masked_number(match: regex.Match[str]) -> str:
    number = match["number"]
    if not number:
        return str(match[0])
    before = match.string[match.start() - 1 : match.start()]
    if not number.isdecimal():
        fewest = FEWEST_DIGITS
    elif before.isascii() and before.isalpha():
        fewest = FEWEST_JOINED_DIGITS
    else:
        fewest = FEWEST_BARE_DIGITS
    return "[number]" if _digits(number) >= fewest else str(number)


def masked(text: str) -> str:
    """Return a text with a mark for each mail address, IBAN, phone number and card number."""
    text = _MAILS.sub("[mail address]", text)
    text = _IBANS.sub(_masked_iban, text)
    return str(_PERSONAL.sub(_masked_number, text))


def file_name(place: str) -> str:
    """Return the last part of an absolute path or a URL, and any other text as it is."""
    return PurePath(place).name if PurePath(place).is_absolute() or is_url(place) else place


def masking_with_folders(places: Iterable[str]) -> Callable[[str], str]:
    """Return a function like `masked`, which also removes the folders of some paths or URLs."""
    folders = {re.split(r"[*?[]", place)[0].rstrip("/").rpartition("/")[0] for place in places}
    longest_first = sorted(filter(None, folders), key=len, reverse=True)

    def mask(text: str) -> str:
        for folder in longest_first:
            text = text.replace(f"{folder}/", "")
        return masked(text)

    return mask


def with_each_text(change: Callable[[str], str], value: Any) -> Any:
    """Return nested dicts and lists with each text changed. The keys stay as they are."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: with_each_text(change, inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_each_text(change, inner) for inner in value]
    return value
