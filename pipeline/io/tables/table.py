"""The interface that CSV files, Parquet files and DataFrames share once they are open."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.errors import InputError
from narrows.io.annotations import place_of
from narrows.io.options import ReadOptions
from narrows.io.tables.numbers import NumberParser
from narrows.io.text.documents import is_token_list, text_advice
from narrows.io.text.rich_text import text_of_pieces
from narrows.kernels.arrays import Floats

# These are the usual header names for each role in a table of counts.
USUAL_NAMES = {
    "id": {"id", "doc", "document", "doc_id", "docid", "row", "cell", "barcode"},
    "feature": {"word", "term", "token", "feature", "column", "col", "gene", "word_id", "wordid"},
    "count": {"count", "counts", "n", "freq", "frequency", "value", "weight", "tf", "data"},
}


def batch_lines(fields: int) -> int:
    """Return the number of lines in a batch, few enough that long texts take little memory."""
    return max(1, min(2048, 2**17 // fields))


class ErrorCell(str):
    """A workbook's cell that holds an error code, such as #REF!. It is no text, id or label."""


class UnsavedFormula(str):
    """A workbook's formula that no spreadsheet has computed yet."""


UNSAVED_FORMULA = UnsavedFormula("(formula with no saved value)")
SAVE_AGAIN = "Open the workbook in a spreadsheet program and save it, which computes its formulas."


class Batch(NamedTuple):
    """Consecutive lines of a table."""

    path: Path
    lines: Sequence[int]  # line numbers, or negative row numbers: see `place_of`
    cells: NDArray[Any]  # objects, (lines, fields)
    keys: Sequence[str] | None = None  # each line's label in a saved index

    def place(self, row: int) -> str:
        return place_of(self.path, self.lines[row])

    def texts(self, field: int) -> list[str]:
        """Return one field of every line as text, with "" for a missing value."""
        values = self.cells[:, field].tolist()
        if set(map(type, values)) == {str}:
            return list(values)
        return [self._as_text(value, row) for row, value in enumerate(values)]

    def _as_text(self, value: object, row: int) -> str:
        if isinstance(value, UnsavedFormula):
            raise InputError(f"{self.place(row)} has a formula with no saved value. {SAVE_AGAIN}")
        if isinstance(value, ErrorCell):
            return ""
        value = value.tolist() if isinstance(value, np.ndarray) else value
        if is_token_list(value):
            return " ".join(filter(None, value))
        joined = text_of_pieces(value)
        if joined is not None:
            return joined
        if isinstance(value, list | dict | bytes):
            kind = type(value).__name__
            remedy = "Check `encoding`" if kind == "bytes" else "Name another column"
            raise InputError(f"{self.place(row)} holds {kind} where text is needed. {remedy}.")
        if isinstance(value, float) and value.is_integer():
            return str(int(value))  # pandas stores integers as floats if some are missing.
        is_missing = value is None or (isinstance(value, float) and value != value)
        return "" if is_missing else str(value)


def same_name(first: str, second: str) -> bool:
    """Return whether two column names are equal apart from case and surrounding spaces."""
    return first.strip().casefold() == second.strip().casefold()


@dataclass
class Table:
    """An open table: its header, and its lines as a stream that can be read once."""

    path: Path
    header: list[str]
    batches: Iterator[Batch]  # none of them empty
    numbers: NumberParser
    notes: list[str]
    index_fields: int = 0  # the number of leading fields that hold a saved index
    delimiter: str | None = None  # if the file is delimited text
    # If the file can be read in parts, these open each as a table of its own. They can be pickled.
    parts: Sequence["Opener"] = ()

    def find(self, name: str) -> int | None:
        """Return the position of a column, or None if there is none with that name.

        An exact match is preferred to one that ignores case. "first" and "last" mean those
        columns, unless a column has that name.
        """
        exact = [j for j, field in enumerate(self.header) if field == name]
        found = exact or [j for j, field in enumerate(self.header) if same_name(field, name)]
        if len(found) > 1:
            raise InputError(f"{self.path} has {len(found)} columns named {name!r}. Rename one.")
        if not found and name in ("first", "last"):
            return 0 if name == "first" else len(self.header) - 1
        return found[0] if found else None

    def usual(self, role: str) -> int | None:
        """Return the position of the column with a usual name for a role, if just one has."""
        found = [j for j, name in enumerate(self.header) if name.lower() in USUAL_NAMES[role]]
        return found[0] if len(found) == 1 else None

    def require(self, name: str, setting: str) -> int:
        """Return the position of a column, or raise an error that points to `setting`."""
        if (field := self.find(name)) is None:
            present = ", ".join(repr(name[:40]) for name in self.header[:20])
            remedy = self.text_advice() if "text" in setting else f"Name one with {setting}."
            raise InputError(
                f"{self.path} has no column {name!r}; it has {present}. {remedy} Otherwise, check "
                "`delimiter` and `header_line`."
            )
        return field

    def text_advice(self) -> str:
        """Return a sentence that suggests the column which looks most like texts."""
        return text_advice(self.samples())

    def samples(self) -> dict[str, list[Any]]:
        """Return the first few values of each column, without consuming them."""
        batch = self.first_batch()
        return dict(zip(self.header, batch.cells[:20].T.tolist() if batch else [], strict=False))

    def annotation_fields(self, options: ReadOptions) -> dict[str, int]:
        """Return the positions of the id, label and group columns, by those keys.

        A column that a setting names must exist. A column called id is used without being named.
        """
        named = {key: getattr(options, f"{key}_column") for key in ("id", "label", "group")}
        if options.id_column == "none" and self.find("none") is None:
            del named["id"]
        fields = {key: self.require(name, f"`{key}_column`") for key, name in named.items() if name}
        if options.id_column is None and (field := self.find("id")) is not None:
            fields["id"] = field
        return fields

    def first_batch(self) -> Batch | None:
        """Return the first lines below the header, if there are any, without consuming them."""
        if first := next(self.batches, None):
            self.batches = chain([first], self.batches)
        return first

    def first_line(self) -> list[Any]:
        if (first := self.first_batch()) is None:
            raise InputError(f"{self.path} has nothing below its header. Check `header_line`.")
        return list(first.cells[0])

    def read_numbers(self, batch: Batch, fields: list[int], remedy: str) -> Floats:
        """Return some fields of a batch as floats, (lines, fields), with NaN for a blank."""

        def place(row: int, j: int) -> str:
            return f"{batch.place(row)}, column {self.header[fields[j]]!r}"

        return self.numbers.read(batch.cells[:, fields], place, remedy)


Opener = Callable[[Path, ReadOptions, str], Table]


def check_same_header(first: Table, other: Table) -> None:
    same_width = len(other.header) == len(first.header)
    if not same_width or not all(map(same_name, first.header, other.header)):
        raise InputError(f"{other.path} and {first.path} have different headers.")


def chained(first: Table, others: Iterator[Table]) -> Table:
    """Extend the first table with the others, which must have the same header.

    Each of the others is opened only when the one before it has been read.
    """

    def batches(own: Iterator[Batch]) -> Iterator[Batch]:
        yield from own
        for other in others:
            check_same_header(first, other)
            yield from other.batches
            first.notes += other.notes

    first.batches = batches(first.batches)
    return first
