"""Word classes: a stored clustering of words, used as the columns of another matrix."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from narrows.errors import InputError
from narrows.io.locate.files import to_nfc
from narrows.io.options import ReadOptions
from narrows.model.dataset import InputData
from narrows.query.reader import SweepReader
from narrows.query.rows import row_ids, row_labels
from narrows.query.tables import clusters
from narrows.wording import SEPARATOR


class WordClasses(NamedTuple):
    names: list[str]
    of_word: dict[str, int]


def load_word_classes(options: ReadOptions) -> WordClasses | None:
    """Read the classes from the store that `word_classes` names, or return None if it is unset.

    Each class is named after its first three terms.
    """
    method, k = options.word_classes_method, options.word_classes_k
    if options.word_classes is None:
        if method or k:
            raise InputError("Name the store of the word classes with `word_classes`.")
        return None
    try:
        reader = SweepReader(options.word_classes, prefix="word_classes_")
        labels = row_labels(reader, method, k)
        terms = clusters(reader, method, k)["terms"]
    except InputError as error:
        raise InputError(f"`word_classes`: {error}") from None
    pairs = zip(row_ids(reader).tolist(), labels.tolist(), strict=True)
    names = ["/".join(words.split(SEPARATOR)[:3]) for words in terms]
    return WordClasses(names, {to_nfc(word): c for word, c in pairs if c >= 0})


def with_word_classes(reading: InputData, classes: WordClasses, source: str) -> InputData:
    """Sum the word columns of the input by class, and drop the words that have no class."""
    places = np.array([classes.of_word.get(name, -1) for name in reading.columns or []], int)
    kept = np.count_nonzero(places >= 0)
    if not kept:
        raise InputError(
            f"No column of {source} has the name of a row of `word_classes`, such as "
            f"{next(iter(classes.of_word))!r}. That store must cluster words, as with "
            "`rows='words'`."
        )
    note = f"Replaced {kept:,} words by their classes. Left out {len(places) - kept:,} with none."
    values = reading.values.with_columns(places, len(classes.names))
    reading = replace(reading, values=values, columns=classes.names, classes=classes.of_word)
    return replace(reading, notes=[*reading.notes, note])
