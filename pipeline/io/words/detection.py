"""Finding the language of each text, with py3langid."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from narrows.io.locate.files import encodable
from narrows.io.options import LANGUAGE_CODES

READ_CHARACTERS = 400  # of a text
SURE = 0.8  # the probability from which a text counts as evidence of its language
LEAST_SHARE, FEWEST_TEXTS = 0.03, 3  # of that evidence, for a language of the corpus

_NAMES = {code: name for name, code in LANGUAGE_CODES.items()}


@lru_cache(maxsize=2)
def _identifier(languages: tuple[str, ...]) -> Any:
    """Return a model that chooses among some languages or, given none, among all that it knows."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages([LANGUAGE_CODES[name] for name in languages] or None)
    return identifier


def _classified(texts: Sequence[str], languages: tuple[str, ...]) -> list[tuple[str, float]]:
    identifier = _identifier(languages)
    return [identifier.classify(encodable(text[:READ_CHARACTERS])) for text in texts]


def language_of_each(texts: Sequence[str], languages: tuple[str, ...]) -> list[str]:
    """Return each text's likeliest language among some. A text with no letter gets the first."""
    pairs = zip(texts, _classified(texts, languages), strict=True)
    return [
        _NAMES[code] if any(map(str.isalpha, text)) else languages[0] for text, (code, _) in pairs
    ]


def languages_of_corpus(sample: Sequence[str]) -> list[str]:
    """Return those of narrows' languages that a sample is written in, from the commonest down."""
    texts = Counter(code for code, probability in _classified(sample, ()) if probability >= SURE)
    fewest = max(FEWEST_TEXTS, LEAST_SHARE * len(sample))
    ranked = sorted(texts, key=lambda code: (-texts[code], code))
    return [_NAMES[code] for code in ranked if code in _NAMES and texts[code] >= fewest]
