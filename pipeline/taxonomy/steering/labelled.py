"""The column of an input in which people have given some rows their themes."""

from collections.abc import Mapping

import numpy as np

from narrows.errors import InputError, suggest
from narrows.io.other_columns import field_of, unpack_fields
from narrows.io.text.corpus import MISSING
from narrows.kernels.arrays import Labels
from narrows.matrix.kinds import FIELDS
from narrows.model.taxonomy import State
from narrows.store.datasets import StoredDataset
from narrows.wording import as_name


def labels_in(dataset: StoredDataset, block: int, column: str) -> list[str]:
    """Return the label of each row of a block, or "" if it has none."""
    span = dataset.spans[block]
    values = field_of(dataset.annotation_in(FIELDS, span) or (), column)
    if values is None:
        return [""] * (span.stop - span.start)
    return ["" if value in MISSING else as_name(value) for value in values]


def require_column(dataset: StoredDataset, column: str) -> None:
    known: set[str] = set()
    for span in dataset.spans:
        packed = dataset.annotation_in(FIELDS, span) or ()
        if field_of(packed, column) is not None:
            return
        known.update(unpack_fields(packed))
    hint = suggest(column, sorted(known)) if known else "It has none, or `keep_columns` is off."
    raise InputError(f"`codebook` names no file, and the input has no column {column!r}. {hint}")


def numbered(labels: list[str], number_of: Mapping[str, int]) -> Labels:
    """Look some labels up, in any case. One that is not known gets -1."""
    return np.array([number_of.get(label.casefold(), -1) for label in labels], np.int32)


def given_themes(state: State, dataset: StoredDataset, block: int) -> Labels | None:
    """Return the leaf that each row of a block is labelled with, if the themes have a column."""
    if not state.labelled_by:
        return None
    codes = {state.themes[leaf].code.casefold(): leaf for leaf in state.leaves}
    codes.pop("", None)
    return numbered(labels_in(dataset, block, state.labelled_by), codes)
