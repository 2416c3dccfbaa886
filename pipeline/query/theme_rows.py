"""The rows of a sweep's themes, from all its inputs, with their fits and their own columns."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from narrows.io.other_columns import unpack_fields
from narrows.matrix.kinds import FIELDS, FULL_TEXT
from narrows.model.result import to_input_order
from narrows.model.summary import Columns
from narrows.model.themes import Placement, ThemeState
from narrows.query.reader import SweepReader
from narrows.store.datasets import open_dataset

BATCH = "batch"  # the column that names each row's input


def placed_rows(state: ThemeState, ids: Any, placement: Placement) -> Columns:
    """Return the first columns of the export `rows`."""
    themes, names = state.live(placement.theme), np.full(state.next_id + 1, None, object)
    names[state.tables.themes["theme"]] = state.tables.themes["name"]
    columns = {
        "id": ids,
        "theme": themes,
        "name": names[themes],
        "fit": placement.fit.astype(float).round(3),
    }
    return columns | {
        "runner_up": state.live(placement.runner_up),
        "outlier": state.outliers(placement),
    }


def own_columns(annotations: Mapping[str, Sequence[str]]) -> Columns:
    """Return the text and the other columns that some rows came with, if those were kept."""
    found = {FULL_TEXT: [*annotations[FULL_TEXT]]} if FULL_TEXT in annotations else {}
    found = beside(found, unpack_fields(annotations.get(FIELDS, ())))
    return {name: np.array(values, object) for name, values in found.items()}


def beside(first: Mapping[str, Any], others: Mapping[str, Any]) -> dict[str, Any]:
    """Join two tables. A column of `others` whose name is taken gets the prefix input_."""
    joined = dict(first)
    for name, values in others.items():
        while name in joined:
            name = f"input_{name}"
        joined[name] = values
    return joined


class ThemeRows:
    """All the rows, input by input and in the order of each. Each column is read on first use."""

    def __init__(self, reader: SweepReader) -> None:
        self.state = reader.state
        self.datasets = [open_dataset(reader.store, part.dataset) for part in self.state.parts]

    @cached_property
    def ids(self) -> NDArray[Any]:
        return np.concatenate(
            [part.ids(own.ids) for part, own in zip(self.state.parts, self.datasets, strict=True)]
        )

    @cached_property
    def placement(self) -> Placement:
        parts = (
            [to_input_order(values, dataset.position) for values in part.placement()]
            for part, dataset in zip(self.state.parts, self.datasets, strict=True)
        )
        return Placement._make(map(np.concatenate, zip(*parts, strict=True)))

    @property
    def themes(self) -> NDArray[Any]:
        return self.state.live(self.placement.theme)

    @property
    def batches(self) -> list[str]:
        """A distinct name for each input."""
        names = [part.name for part in self.state.parts]
        return (
            names
            if len({*names}) == len(names)
            else [f"{n} ({i + 1})" for i, n in enumerate(names)]
        )

    def annotation(self, name: str, blank: str = "") -> NDArray[Any] | None:
        found = [dataset.annotation(name) for dataset in self.datasets]
        if all(own is None for own in found):
            return None
        lengths = (part.rows for part in self.state.parts)
        return np.concatenate(
            [
                np.full(n, blank, object) if own is None else own
                for own, n in zip(found, lengths, strict=True)
            ]
        )

    @cached_property
    def fields(self) -> Columns:
        """The inputs' other columns, and the name of each row's input if there are several."""
        packed = self.annotation(FIELDS, "{}")
        fields = own_columns({} if packed is None else {FIELDS: packed.tolist()})
        for name in "label", "group":  # A matrix has no other columns, but may have these.
            if packed is None and (values := self.annotation(name)) is not None:
                fields[name] = values
        if len(self.state.parts) == 1:
            return fields
        batch = np.repeat(np.array(self.batches, object), [part.rows for part in self.state.parts])
        return (
            beside(fields, {BATCH: batch})
            if BATCH not in fields
            else beside({BATCH: batch}, fields)
        )

    def table(self) -> Columns:
        texts = self.annotation(FULL_TEXT)
        columns = placed_rows(self.state, self.ids, self.placement)
        return beside(columns | ({} if texts is None else {FULL_TEXT: texts}), self.fields)
