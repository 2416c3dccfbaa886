"""The job that parses a span of a long CSV file with Arrow, if its lines are plain.

In a plain line, no field holds a quote, a delimiter or a line break, though it may be in quotes. So
the lines can be cut anywhere, and they mean the same to Arrow and to Python's `csv`.
"""

import re
from typing import Any, NamedTuple

import numpy as np

from narrows.io.locate.spans import Span
from narrows.matrix.coo import put_entries
from narrows.matrix.scratch.staging import Put
from narrows.matrix.scratch.strings import pack_strings

_WHOLE, _WITH_POINT = re.compile(r"[0-9]+"), re.compile(r"[0-9]+(\.[0-9]+([eE][-+]?[0-9]+)?)?")
_FIELD = re.compile(r'"([^"\0]*)"|([^"\0\ufeff]*)')


def _unquoted(cells: list[str]) -> list[str] | None:
    if _FIELD.fullmatch(together := "".join(cells)) and '"' not in together:
        return cells
    matches = [*filter(None, map(_FIELD.fullmatch, cells))]
    return [match[1] or match[2] or "" for match in matches] if len(matches) == len(cells) else None


class PlainLines(NamedTuple):
    """The form of a file's lines."""

    delimiter: str
    width: int
    roles: dict[str, int]  # the fields of the id, the feature and any count
    has_point: bool  # whether a point can only be a decimal point

    def _columns(self, span: Span) -> list[Any] | None:
        """Return each field as an Arrow array of indices into its distinct cells."""
        if not self.delimiter.isascii():
            return None
        import pyarrow as pa
        from pyarrow import csv

        content, names = span.content().rstrip(b"\r\n"), [*map(str, range(self.width))]
        if not content:
            return None
        types = dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string()))
        try:
            table = csv.read_csv(
                pa.BufferReader(content),
                csv.ReadOptions(use_threads=False, column_names=names, block_size=len(content) + 1),
                csv.ParseOptions(
                    delimiter=self.delimiter, quote_char=False, ignore_empty_lines=False
                ),
                csv.ConvertOptions(column_types=types),
            )
        except pa.ArrowException:
            return None
        return [column.combine_chunks() for column in table.unify_dictionaries().columns]

    def parse(self, span: Span, put: Put) -> dict[str, Any] | None:
        """Keep the entries and the names of their rows and columns, or return None if not plain."""
        fields = self._columns(span) or []
        cells: list[Any] = [_unquoted(field.dictionary.to_pylist()) for field in fields]
        if not fields or None in cells:
            return None
        rows, columns = (self.roles[role] for role in ("id", "feature"))
        counts = np.ones(len(fields[0]))
        if (count := self.roles.get("count")) is not None:
            if not all(map((_WITH_POINT if self.has_point else _WHOLE).fullmatch, cells[count])):
                return None
            counts = np.array([*map(float, cells[count])])[fields[count].indices.to_numpy()]
        if not all(map(str.strip, cells[rows] + cells[columns])):
            return None
        indices = (fields[j].indices.to_numpy() for j in (rows, columns))
        names = [put(pack_strings(cells[j])) for j in (rows, columns)]
        return {"entries": put_entries(put, *indices, counts), "names": names}  # type: ignore[call-arg]
