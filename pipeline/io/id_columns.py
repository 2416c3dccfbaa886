"""Columns that may hold ids, but that would be left unused or be counted as features."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from narrows.errors import InputError
from narrows.io.options import ReadOptions
from narrows.kernels.arrays import Floats

SAMPLE = 1000  # lines
NO_COLUMNS = "none"  # As `ignore_columns`, it says that every column holds data.
_TABLE_FILE = re.compile(r"(?i).*\.(?:csv|tsv|tab|parquet|pq|xls[xmb]?|ods)(?:[.?].*)?")
_ID = re.compile(
    r"(?i:(?:.*[ _.-])?(?:id|uid|uuid|guid|no\.?|nr\.?)|docid|doc|document|index|key|unnamed: \d+)"
    r"|.*[a-z](?:Id|ID)"
)
_POSITION = re.compile(r"(?i)(?:.*[ _.-])?(?:start|end|pos|position|length|row|number)|x|\.\.\.1")


def unused_id_notes(names: Iterable[str], options: ReadOptions) -> Iterator[str]:
    """Yield a note if rows are numbered although a field is named like ids.

    That is refused if another file is joined to the rows by id, since it probably uses those ids.
    """
    names = list(names)
    candidates = [name for name in names if _ID.fullmatch(name)]
    if names[:1] == [""]:
        candidates.append("first")  # R and pandas leave the column of row names unnamed.
    if not candidates or options.id_column is not None or options.rows != "documents":
        return
    column = candidates[0]
    joined = {
        "labels": _TABLE_FILE.fullmatch(options.labels or ""),
        "constraints": options.constraints,
        "second_view": options.second_view,
    }
    for setting, is_joined in joined.items():
        if is_joined:
            raise InputError(
                f"The file of `{setting}` could name the rows by the column {column!r}, or by "
                f"their numbers from 0. Give `id_column={column!r}` or `id_column='none'`."
            )
    yield (
        f"The rows are numbered from 0, and the column {column!r} is not used. If it holds their "
        f"ids, give `id_column={column!r}`."
    )


class CountedIds:
    """A sample of the columns in which ids or positions may hide among the counts.

    These are the columns at either end of a table, and those that are named like ids.
    """

    def __init__(self, names: Sequence[str]) -> None:
        ends = {*range(8), len(names) - 1}
        self._fields = [j for j, name in enumerate(names) if j in ends or _ID.fullmatch(name)]
        self._names = [names[j] for j in self._fields]
        self._sample = np.empty((0, len(self._fields)))
        self._total, self._width = 0.0, len(names)

    def add(self, values: Floats) -> None:
        values = values[: SAMPLE - len(self._sample)]
        self._sample = np.vstack([self._sample, values[:, self._fields]])
        self._total += float(np.abs(values).sum())

    def _is_doubtful(self, name: str, column: Floats) -> bool:
        """Return whether a column has distinct whole numbers, and some other sign of ids."""
        if len(column) < 4 or (column % 1).any() or len(np.unique(column)) < 0.9 * len(column):
            return False
        counts_lines = (np.diff(column) == 1).all()
        swamps_others = self._width > 3 and column.sum() > 0.75 * self._total
        return bool(
            _ID.fullmatch(name) or _POSITION.fullmatch(name) or counts_lines or swamps_others
        )

    def check(self) -> None:
        """Refuse a column that may hold ids or positions, which would swamp the counts."""
        columns = zip(self._names, self._sample.T, strict=True)
        names = [name for name, column in columns if self._is_doubtful(name, column)]
        if names:
            raise InputError(
                f"{', '.join(map(repr, names))} may hold ids or positions, and would count as "
                f"data. Give `ignore_columns={','.join(names)!r}`, or name it with `id_column`. "
                f"If it is data, give `ignore_columns={NO_COLUMNS!r}`."
            )
