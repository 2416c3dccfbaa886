"""Cleaning stored texts again, by the rules with which they were counted."""

from collections import Counter

import numpy as np

from narrows.errors import InputError
from narrows.io.cleaning.cleaner import KINDS, Cleaner, Excerpt
from narrows.matrix.kinds import FULL_TEXT
from narrows.model.summary import Columns
from narrows.store.datasets import StoredDataset


def cleaner_of(dataset: StoredDataset) -> Cleaner | None:
    """Return the rules by which a data set's texts were cleaned, if they were."""
    if not (dataset.tokeniser and dataset.is_cleaned):
        return None
    return Cleaner.stored(dataset.tokeniser, dataset.boilerplate)


def _passages(cleaner: Cleaner, texts: list[str]) -> list[tuple[str, str]]:
    """List the kind and the text of each removal, once a row and with single spaces."""
    removals: list[Excerpt] = []
    cleaner.clean(texts, removals)
    distinct = {(row, kind, " ".join(text.split())) for row, kind, text in removals}
    return [(kind, text) for _, kind, text in distinct]


def set_aside_table(datasets: list[StoredDataset]) -> Columns:
    """Return each kind and text that was set aside, with the number of rows that had it."""
    rows = Counter[tuple[str, str]]()
    for dataset in datasets:
        if cleaner := cleaner_of(dataset):
            if not dataset.artifact.has(f"obs/{FULL_TEXT}"):
                raise InputError("The store keeps no texts, so it cannot list parts of them.")
            for texts in dataset.annotation_chunks(FULL_TEXT):
                rows.update(_passages(cleaner, texts))
    ranked = sorted(rows, key=lambda passage: (KINDS.index(passage[0]), -rows[passage], passage))
    return {
        "kind": np.array([kind for kind, _ in ranked], object),
        "rows": np.array([rows[passage] for passage in ranked], int),
        "text": np.array([text for _, text in ranked], object),
    }
