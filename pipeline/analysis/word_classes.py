"""A stored clustering of words, as the columns of another matrix."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from narrows.analysis.tables import SweepTables
from narrows.analysis.terms import SEPARATOR
from narrows.io.files import composed
from narrows.io.options import ReadOptions
from narrows.model.dataset import Reading
from narrows.model.errors import InputError

_FLAGS = "--word-classes-method", "--word-classes-k"


class WordClasses(NamedTuple):
    names: list[str]
    of_word: dict[str, int]


def load_word_classes(options: ReadOptions) -> WordClasses | None:
    method, k = options.word_classes_method, options.word_classes_k
    if options.word_classes is None:
        if method or k:
            raise InputError("Name the store of the word classes with --word-classes.")
        return None
    try:
        tables = SweepTables(options.word_classes, flags=_FLAGS)
        labels = tables.labels(method, k)
        terms = tables.clusters(method, k)["terms"]
    except InputError as error:
        raise InputError(f"--word-classes: {error}") from None
    pairs = zip(labels["id"].tolist(), labels["cluster"].tolist(), strict=True)
    names = ["/".join(words.split(SEPARATOR)[:3]) for words in terms]
    return WordClasses(names, {composed(word): c for word, c in pairs if c >= 0})


def with_word_classes(reading: Reading, classes: WordClasses, source: str) -> Reading:
    places = np.array([classes.of_word.get(name, -1) for name in reading.columns or []], int)
    if not (places >= 0).any():
        raise InputError(
            f"No column of {source} has the name of a row of --word-classes, such as "
            f"{next(iter(classes.of_word))!r}. That store must cluster words, as with --rows words."
        )
    kept = np.count_nonzero(places >= 0)
    notes = [
        *reading.notes,
        f"Replaced {kept:,} words by their classes. Left out {len(places) - kept:,} with none.",
    ]
    values = reading.values.with_columns(places, len(classes.names))
    return replace(
        reading, values=values, columns=classes.names, classes=classes.of_word, notes=notes
    )
