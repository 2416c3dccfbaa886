"""The parts that words play in a phrase, as far as lists can tell them."""

import tomllib
from collections.abc import Mapping
from enum import Enum, auto
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from narrows.io.words.languages import function_word_classes


class Role(Enum):
    CONTENT = auto()
    NEGATION = auto()
    OPENER = auto()
    PARTICLE = auto()
    FILLER = auto()
    DETERMINER = auto()
    PRONOUN = auto()
    PREPOSITION = auto()
    CONJUNCTION = auto()
    AUXILIARY = auto()
    OTHER = auto()  # any other function word


_OF_FUNCTION_WORDS = {
    "determiners": Role.DETERMINER,
    "pronouns": Role.PRONOUN,
    "prepositions": Role.PREPOSITION,
    "postpositions": Role.PREPOSITION,
    "conjunctions": Role.CONJUNCTION,
    "auxiliaries": Role.AUXILIARY,
}
_OF_FURTHER_WORDS = _OF_FUNCTION_WORDS | {
    "negations": Role.NEGATION,
    "openers": Role.OPENER,
    "particles": Role.PARTICLE,
    "fillers": Role.FILLER,
}


class Grammar(NamedTuple):
    roles: Mapping[str, Role]  # of words in lower case
    conjunction: str  # "and", with its spaces
    stranded: frozenset[str]
    inverting: frozenset[str]
    adverbs: frozenset[str]
    plural: str | None
    participle: str | None

    def role(self, word: str) -> Role | None:
        """Return the role of a listed word. A contraction such as "I've" has its pronoun's."""
        head, _, tail = word.partition("'")
        if tail and word not in self.roles and self.roles.get(head) is Role.PRONOUN:
            return Role.PRONOUN
        return self.roles.get(word)


@cache
def grammar_of(language: str) -> Grammar:
    text = files("narrows.io.words").joinpath("grammar.toml").read_text("utf-8")
    further = tomllib.loads(text)[language]
    roles: dict[str, Role] = {}
    for word_class, words in function_word_classes()[language].items():
        role = _OF_FUNCTION_WORDS.get(word_class, Role.OTHER)
        roles = dict.fromkeys(words.split(), role) | roles
    for word_class, role in _OF_FURTHER_WORDS.items():
        roles |= dict.fromkeys(further.get(word_class, "").split(), role)
    return Grammar(
        roles,
        conjunction=further["and"],
        stranded=frozenset(further.get("stranded", "").split()),
        inverting=frozenset(further.get("inverting", "").split()),
        adverbs=frozenset(further.get("adverbs", "").split()),
        plural=further.get("plural"),
        participle=further.get("participle"),
    )
