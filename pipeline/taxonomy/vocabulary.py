"""The columns of a taxonomy: which may be terms, and how those of any input are matched to them."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate, takewhile

import numpy as np
import regex

from narrows.io.words.identification import foreign_function_words
from narrows.io.words.tokens import Tokeniser
from narrows.matrix.kinds import FULL_TEXT
from narrows.store.datasets import StoredDataset
from narrows.store.taxonomy.layers import Vocabulary

ADDRESS = re.compile(r"(?<!\S)\S*?(?:\w[@!]\w|://|\bwww\.|\w\.(?:com|edu|org|gov)\b)\S*")
SAMPLE_CHARACTERS = 1_000_000  # of the texts in which addresses are sought
_WORDLIKE = regex.compile(r"\p{L}|.*\p{L}{3}")  # This leaves out 000, 1st and 13bn.


def column_keys(dataset: StoredDataset, names: Iterable[str]) -> list[str]:
    """Return what columns are matched by. Two corpora may prefer different forms of a word."""
    return Tokeniser.stored(dataset.tokeniser).keys([*names]) if dataset.tokeniser else [*names]


def _address_fragments(dataset: StoredDataset) -> set[str]:
    """Return the keys of the words that are mostly parts of web and mail addresses."""
    if dataset.is_cleaned or not dataset.artifact.has(f"obs/{FULL_TEXT}"):
        return set()
    first = [text[:2000] for text in next(dataset.annotation_chunks(FULL_TEXT))]
    ends = takewhile(SAMPLE_CHARACTERS.__ge__, accumulate(map(len, first)))
    texts = first[: len(list(ends))]
    pieces = (piece for text in texts for piece in text.split() if not piece.isalpha())
    addresses = [piece for piece in pieces if ADDRESS.match(piece)]
    if not addresses:
        return set()
    tokeniser = Tokeniser.stored(dataset.tokeniser or {})

    def word_counts(some: list[str]) -> Counter[str]:
        counted = tokeniser.count_words(some)
        return Counter(dict(zip(counted.words, counted.totals.tolist(), strict=True)))

    everywhere = word_counts(texts)
    return {word for word, count in word_counts(addresses).items() if 2 * count > everywhere[word]}


def _foreign_function_words(dataset: StoredDataset) -> frozenset[str]:
    """Return those of a mixed corpus's other languages. The first block is a random sample."""
    language = (dataset.tokeniser or {}).get("language")
    if not language:
        return frozenset()
    totals = dataset.block(0).sum(axis=0)[: dataset.own_columns].tolist()
    return foreign_function_words(dict(zip(dataset.columns, totals, strict=False)), language)


def vocabulary_of(dataset: StoredDataset) -> Vocabulary:
    """Return a data set's columns. In text, numbers and parts of addresses may not be terms."""
    is_shown = np.ones(len(dataset.columns), bool)
    if dataset.tokeniser and not (dataset.rows_are_words or dataset.classes):
        is_shown &= [bool(_WORDLIKE.match(name)) for name in dataset.columns]
        foreign = _foreign_function_words(dataset) - {*dataset.tokeniser.get("keep_words", ())}
        is_shown &= [name not in foreign for name in dataset.columns]
        if fragments := _address_fragments(dataset):
            is_shown &= [key not in fragments for key in column_keys(dataset, dataset.columns)]
    is_shown[dataset.landmark_columns] = False
    return Vocabulary(dataset.columns, is_shown)
