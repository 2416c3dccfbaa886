"""The rows of a taxonomy, from all its inputs, with their fits and their own columns."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from narrows.io.export.documents import as_documents, whole_documents
from narrows.io.export.ordering import in_order
from narrows.io.other_columns import unpack_fields
from narrows.kernels.arrays import Ints, Labels
from narrows.matrix.kinds import FIELDS, FULL_TEXT, LANGUAGE
from narrows.matrix.scratch.files import ScratchFile
from narrows.model.summary import Columns, joined, only
from narrows.model.taxonomy import Placement
from narrows.taxonomy.taxonomy import Taxonomy

BATCH = "batch"  # the column that names each row's input
NUMBER = "\0number"  # the one that numbers the rows across the inputs. No input's has this name.

ReadBlock = Callable[[int, int], Columns]  # Given a part and a block of it, it reads some columns.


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


class _IdFile:
    """The ids of the rows that have passed in input order, from which any can be read again."""

    def __init__(self) -> None:
        self._ids = ScratchFile()
        self._offsets = ScratchFile()  # where each row's id starts, followed by the end
        self._offsets.keep([np.zeros(1, np.int64)])

    def extend(self, ids: list[str]) -> None:
        encoded = [id.encode() for id in ids]
        start = self._ids.keep([np.frombuffer(b"".join(encoded), np.uint8)]).offset
        self._offsets.keep([start + np.cumsum([*map(len, encoded)], dtype=np.int64)])

    def read(self, number: int) -> str:
        ends = np.empty(2, np.int64)
        self._offsets.read_into([ends], number * ends.itemsize)
        content = np.empty(ends[1] - ends[0], np.uint8)
        self._ids.read_into([content], int(ends[0]))
        return content.tobytes().decode()


def _with_repeated_ids(pieces: Iterator[Columns], forgotten: Ints) -> Iterator[Columns]:
    """Replace the numbers in the column `repeats` with the ids of those rows, and -1 with None.

    If such a row was forgotten, the first of its repeats stands for it.
    """
    passed = _IdFile()
    heirs: dict[int, str] = {}
    for piece in pieces:
        passed.extend(piece["id"].tolist())
        originals = np.where(np.isin(piece[NUMBER], forgotten), -1, piece["repeats"])
        numbers, places = np.unique(originals, return_inverse=True)
        ids = [passed.read(number) if number >= 0 else None for number in numbers.tolist()]
        repeated = np.array(ids, object)[places]
        for row in np.flatnonzero(np.isin(originals, forgotten)).tolist():
            repeated[row] = heirs.get(int(originals[row]))
            heirs.setdefault(int(originals[row]), piece["id"][row])
        yield piece | {"repeats": repeated}


def _numbered_values(values: list[str]) -> tuple[list[str], Ints]:
    """Return the distinct values, and the place of each of the given ones among those."""
    place_of = {value: place for place, value in enumerate(dict.fromkeys(values))}
    return list(place_of), np.fromiter(map(place_of.__getitem__, values), np.int64, len(values))


class ThemeRows:
    """The rows of all the inputs, which are read a block at a time. Forgotten ones are left out."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self.taxonomy = taxonomy
        self.state = taxonomy.state

    @cached_property
    def _forgotten(self) -> Ints:
        parts = zip(self.taxonomy.datasets, self.taxonomy.starts, strict=False)
        return np.concatenate([data.position_at(data.forgotten) + start for data, start in parts])

    @property
    def numbers(self) -> Ints:
        """Every row's number across the inputs."""
        return np.delete(np.arange(self.taxonomy.starts[-1]), self._forgotten)

    def _remaining(self, columns: Columns) -> Columns:
        if len(self._forgotten) == 0:
            return columns
        return only(columns, ~np.isin(columns[NUMBER], self._forgotten))

    def _numbered(self, read: ReadBlock, part: int) -> Iterator[Columns]:
        for block in range(len(self.taxonomy.datasets[part].spans)):
            yield {NUMBER: self.taxonomy.numbers_in(part, block)} | read(part, block)

    def blocks(self, read: ReadBlock) -> Iterator[Columns]:
        """Yield some columns of each block in stored order, after the rows' numbers."""
        for part in range(len(self.state.parts)):
            yield from map(self._remaining, self._numbered(read, part))

    def _sorted(self, read: ReadBlock) -> Iterator[Columns]:
        for part, dataset in enumerate(self.taxonomy.datasets):
            bounds = [self.taxonomy.starts[part] + bound for bound in dataset.metadata["bounds"]]
            yield from in_order(self._numbered(read, part), NUMBER, bounds)

    def _finished(self, piece: Columns) -> Columns:
        return {name: values for name, values in self._remaining(piece).items() if name != NUMBER}

    def in_order(self, read: ReadBlock) -> Iterator[Columns]:
        """Yield some columns in pieces, input by input and in the order of each."""
        return map(self._finished, self._sorted(read))

    def by_document(self, pieces: Iterator[Columns]) -> Iterator[Columns]:
        """Return a table that has ids and themes, with one row for the passages of a document."""
        if not self.taxonomy.fitted.has_passages:
            return pieces
        return map(as_documents, whole_documents(pieces))

    def column(self, read: Callable[[int, int], NDArray[Any]], name: str = "only") -> NDArray[Any]:
        """Return one whole column in that order. With the `name` id, it has documents' ids."""

        def columns(part: int, block: int) -> Columns:
            if not self.taxonomy.fitted.has_passages:
                return {name: read(part, block)}
            passages = {"id": self.ids_in(part, block), "theme": self.themes_in(part, block)}
            return passages | {name: read(part, block)}

        return joined(self.by_document(self.in_order(columns)))[name]

    def ids_in(self, part: int, block: int) -> NDArray[Any]:
        stored = self._annotation("id", part, block)
        return np.array(self.state.parts[part].ids(stored), object)

    def texts_in(self, part: int, block: int) -> NDArray[Any]:
        return np.array(self._annotation(FULL_TEXT, part, block), object)

    def themes_in(self, part: int, block: int) -> Labels:
        return self.state.live(self.taxonomy.placement(part, block).theme)

    @property
    def batches(self) -> list[str]:
        """A distinct name for each input."""
        names = [part.name for part in self.state.parts]
        if len(set(names)) == len(names):
            return names
        return [f"{name} ({number})" for number, name in enumerate(names, 1)]

    def _has(self, annotation: str) -> bool:
        return any(data.artifact.has(f"obs/{annotation}") for data in self.taxonomy.datasets)

    def _annotation(self, name: str, part: int, block: int, blank: str = "") -> list[str]:
        dataset = self.taxonomy.datasets[part]
        span = dataset.spans[block]
        return dataset.annotation_in(name, span) or [blank] * (span.stop - span.start)

    @cached_property
    def _layouts(self) -> list[str]:
        """The packed fields of the first row that has each list of names, in input order."""
        firsts: dict[tuple[str, ...], tuple[int, str]] = {}
        for part, block in self.taxonomy.blocks():
            numbers = self.taxonomy.numbers_in(part, block)
            packed, places = _numbered_values(self._annotation(FIELDS, part, block, "{}"))
            earliest = np.full(len(packed), numbers.max())
            np.minimum.at(earliest, places, numbers)
            layouts = map(tuple, json.loads(f"[{','.join(packed)}]"))
            for names, number, row in zip(layouts, earliest.tolist(), packed, strict=True):
                if names not in firsts or number < firsts[names][0]:
                    firsts[names] = number, row
        return [row for _, row in sorted(firsts.values())]

    def _own_fields(self, part: int, block: int) -> Columns:
        roles = {}
        if not (self._has(FIELDS) and self.taxonomy.fitted.tokeniser):  # A matrix may have these.
            names = filter(self._has, ("label", "group"))
            roles = {name: np.array(self._annotation(name, part, block), object) for name in names}
        if self._has(LANGUAGE):
            roles[LANGUAGE] = np.array(self._annotation(LANGUAGE, part, block), object)
        if not self._has(FIELDS):
            return roles
        packed, places = _numbered_values(self._annotation(FIELDS, part, block, "{}"))
        # With those rows in front, every block has the same columns.
        fields = own_columns({FIELDS: [*self._layouts, *packed]})
        fields = only(fields, places + len(self._layouts))
        return fields | {name: values for name, values in roles.items() if name not in fields}

    def _with_batch(self, fields: Columns, batch: NDArray[Any]) -> Columns:
        if len(self.state.parts) == 1:
            return fields
        return beside({BATCH: batch}, fields) if BATCH in fields else beside(fields, {BATCH: batch})

    def fields_in(self, part: int, block: int) -> Columns:
        """Return the inputs' other columns, and the name of the input if there are several."""
        span = self.taxonomy.datasets[part].spans[block]
        batch = np.array([self.batches[part]], object).repeat(span.stop - span.start)
        return self._with_batch(self._own_fields(part, block), batch)

    @cached_property
    def field_names(self) -> list[str]:
        return list(self.fields_in(0, 0))

    def table_of(self, part: int, block: int) -> Columns:
        taxonomy = self.taxonomy
        columns = placed_rows(taxonomy, self.ids_in(part, block), taxonomy.placement(part, block))
        if taxonomy.fitted.is_cleaned:
            dataset = taxonomy.datasets[part]
            columns["repeats"] = dataset.originals(dataset.spans[block])
        if self._has(FULL_TEXT):
            columns[FULL_TEXT] = self.texts_in(part, block)
        return beside(columns, self.fields_in(part, block))

    def table(self) -> Iterator[Columns]:
        """Yield the export `rows` in pieces."""
        pieces = self._sorted(self.table_of)
        if self.taxonomy.fitted.is_cleaned:
            pieces = _with_repeated_ids(pieces, self._forgotten)
        return self.by_document(map(self._finished, pieces))
