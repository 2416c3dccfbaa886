"""The rows of a taxonomy, from all its inputs, with their fits and their own columns."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from narrows.io.other_columns import unpack_fields
from narrows.kernels.arrays import Ints
from narrows.matrix.kinds import FIELDS, FULL_TEXT
from narrows.model.result import to_input_order
from narrows.model.summary import Columns
from narrows.model.taxonomy import Placement
from narrows.taxonomy.taxonomy import Taxonomy

BATCH = "batch"  # the column that names each row's input


def placed_rows(taxonomy: Taxonomy, ids: Any, placement: Placement) -> Columns:
    """Return the first columns of the export `rows`."""
    state = taxonomy.state
    themes = state.live(placement.theme)
    names = np.full(state.next_id + 1, None, object)
    names[list(state.names)] = list(state.names.values())
    return {
        "id": ids,
        "theme": themes,
        "name": names[themes],
        "fit": placement.fit.astype(float).round(3),
        "runner_up": placement.runner_up(state),
        "outlier": taxonomy.outliers(placement),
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

    def __init__(self, taxonomy: Taxonomy) -> None:
        self.taxonomy = taxonomy
        self.state = taxonomy.state

    @cached_property
    def numbers(self) -> Ints:
        """Each row's number across the inputs. Those of forgotten rows are missing."""
        parts = zip(self.taxonomy.datasets, self.taxonomy.starts, strict=False)
        forgotten = [dataset.position[dataset.forgotten] + start for dataset, start in parts]
        return np.delete(np.arange(self.taxonomy.starts[-1]), np.concatenate(forgotten))

    @property
    def ids(self) -> NDArray[Any]:
        return self.taxonomy.ids[self.numbers]

    @cached_property
    def placement(self) -> Placement:
        parts = map(self.taxonomy.part_placement, range(len(self.state.parts)))
        return Placement.joined(parts).only(self.numbers)

    @property
    def themes(self) -> NDArray[Any]:
        return self.state.live(self.placement.theme)

    @property
    def batches(self) -> list[str]:
        """A distinct name for each input."""
        names = [part.name for part in self.state.parts]
        if len(set(names)) == len(names):
            return names
        return [f"{name} ({number})" for number, name in enumerate(names, 1)]

    def annotation(self, name: str, blank: str = "") -> NDArray[Any] | None:
        by_part = [dataset.annotation(name) for dataset in self.taxonomy.datasets]
        if all(values is None for values in by_part):
            return None
        filled = [
            np.full(part.rows, blank, object) if values is None else values
            for part, values in zip(self.state.parts, by_part, strict=True)
        ]
        return np.asarray(np.concatenate(filled)[self.numbers])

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
        sizes = [part.rows for part in self.state.parts]
        batch = {BATCH: np.repeat(np.array(self.batches, object), sizes)[self.numbers]}
        return beside(batch, fields) if BATCH in fields else beside(fields, batch)

    def repeated_ids(self) -> NDArray[Any]:
        """Return the id of the earlier row that each repeats, or else None.

        If that row was forgotten, the first of its repeats stands for it.
        """
        originals = np.concatenate([
            to_input_order(dataset.originals(slice(None)), dataset.position)
            for dataset in self.taxonomy.datasets
        ])[self.numbers]  # fmt: skip
        groups = np.where(originals < 0, self.numbers, originals)
        _, first, group = np.unique(groups, return_index=True, return_inverse=True)
        is_repeat = first[group] != np.arange(len(groups))
        return np.where(is_repeat, self.ids[first[group]], np.array(None))

    def table(self) -> Columns:
        texts = self.annotation(FULL_TEXT)
        columns = placed_rows(self.taxonomy, self.ids, self.placement)
        if self.taxonomy.fitted.is_cleaned:
            columns["repeats"] = self.repeated_ids()
        return beside(columns | ({} if texts is None else {FULL_TEXT: texts}), self.fields)
