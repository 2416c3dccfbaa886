"""A table, whatever file it came from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from narrows.errors import InputError
from narrows.io.annotate.annotations import place_of
from narrows.io.options import ReadOptions
from narrows.io.tables.numbers import Numbers
from narrows.kernels.arrays import Floats

# The names by which people head the parts of a table of counts.
USUAL_NAMES = {
    "id": {"id", "doc", "document", "doc_id", "docid", "row", "cell", "barcode"},
    "feature": {"word", "term", "token", "feature", "column", "col", "gene", "word_id", "wordid"},
    "count": {"count", "counts", "n", "freq", "frequency", "value", "weight", "tf", "data"},
}


def batch_lines(fields: int) -> int:
    """Few enough that long texts take little memory."""
    return max(1, min(2048, 2**17 // fields))


class Batch(NamedTuple):
    path: Path
    lines: Sequence[int]  # as `place_of` takes them
    cells: NDArray[Any]  # objects, (lines, fields)

    def place(self, row: int) -> str:
        return place_of(self.path, self.lines[row])

    def texts(self, field: int) -> list[str]:
        values = self.cells[:, field].tolist()
        if set(map(type, values)) == {str}:
            return list(values)
        return [self._as_text(value, row) for row, value in enumerate(values)]

    def _as_text(self, value: object, row: int) -> str:
        if isinstance(value, list | dict | bytes):
            raise InputError(
                f"{self.place(row)} holds {type(value).__name__} where text is needed."
            )
        if isinstance(value, float) and (value != value or value.is_integer()):
            return (
                "" if value != value else str(int(value))
            )  # as pandas keeps whole numbers with gaps
        return "" if value is None else str(value)


def same_name(first: str, second: str) -> bool:
    return first.strip().casefold() == second.strip().casefold()


@dataclass
class Table:
    path: Path
    header: list[str]
    batches: Iterator[Batch]  # none of them empty
    numbers: Numbers
    notes: list[str]

    def find(self, name: str) -> int | None:
        """A field, in whatever letter case its name is written. `last` may mean the last."""
        exact = [j for j, field in enumerate(self.header) if field == name]
        found = exact or [j for j, field in enumerate(self.header) if same_name(field, name)]
        if len(found) > 1:
            raise InputError(f"{self.path} has {len(found)} columns named {name!r}. Rename one.")
        return found[0] if found else len(self.header) - 1 if name == "last" else None

    def usual(self, role: str) -> int | None:
        """The one field that has a usual name for its role."""
        found = [j for j, name in enumerate(self.header) if name.lower() in USUAL_NAMES[role]]
        return found[0] if len(found) == 1 else None

    def require(self, name: str, flag: str) -> int:
        if (field := self.find(name)) is None:
            present = ", ".join(repr(name[:40]) for name in self.header[:20])
            raise InputError(
                f"{self.path} has no column {name!r}; it has {present}. Name one with {flag}, or "
                "check `delimiter` and `header_line`."
            )
        return field

    def annotation_fields(self, options: ReadOptions) -> dict[str, int]:
        """Those of id, label and group that are there or were asked for."""
        named = {
            "id": options.id_column,
            "label": options.label_column,
            "group": options.group_column,
        }
        if options.id_column == "none" and self.find("none") is None:
            del named["id"]
        fields = {key: self.require(name, f"`{key}_column`") for key, name in named.items() if name}
        if options.id_column is None and (field := self.find("id")) is not None:
            fields["id"] = field
        return fields

    def first_line(self) -> list[Any]:
        if (first := next(self.batches, None)) is None:
            raise InputError(f"{self.path} has nothing below its header. Check `header_line`.")
        self.batches = chain([first], self.batches)
        return list(first.cells[0])

    def read_numbers(self, batch: Batch, fields: list[int], remedy: str) -> Floats:
        def place(row: int, j: int) -> str:
            return f"{batch.place(row)}, column {self.header[fields[j]]!r}"

        return self.numbers.read(batch.cells[:, fields], place, remedy)


def chained(first: Table, others: Iterator[Table]) -> Table:
    """Several files with one header, each opened when its turn comes."""

    def batches(own: Iterator[Batch]) -> Iterator[Batch]:
        yield from own
        for other in others:
            if len(other.header) != len(first.header) or not all(
                map(same_name, first.header, other.header)
            ):
                raise InputError(f"{other.path} and {first.path} have different headers.")
            yield from other.batches
            first.notes += other.notes

    first.batches = batches(first.batches)
    return first
