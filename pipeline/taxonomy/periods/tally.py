"""Counting rows by their values in up to two columns, a block at a time."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from narrows.errors import InputError
from narrows.kernels.arrays import Ints
from narrows.model.summary import Columns

MOST_VALUES = 2**18  # in one column

Key = Callable[[str], Hashable]


class _Values:
    """Numbers the values of a column. The first that has a key stands for all that have it."""

    def __init__(self, column: str, key: Key) -> None:
        self.values: list[str] = []
        self._column = column
        self._key = key
        self._numbers: dict[Hashable, int] = {}

    def _number(self, value: str) -> int:
        number = self._numbers.setdefault(self._key(value), len(self.values))
        if number == len(self.values):
            self.values.append(value)
        return number

    def numbers(self, values: NDArray[Any]) -> Ints:
        number_of = {value: self._number(value) for value in dict.fromkeys(values)}
        if len(self.values) > MOST_VALUES:
            raise InputError(
                f"The column {self._column!r} has more than {MOST_VALUES:,} values, which is too "
                "many for periods or groups. Name another."
            )
        return np.fromiter(map(number_of.__getitem__, values), np.int64, len(values))


class Tally:
    """It grows with the combinations of values that occur, and not with the rows."""

    def __init__(self, columns: Mapping[str, str], keys: Mapping[str, Key]) -> None:
        """`columns` gives the name that each has in messages. `keys` may join some values."""
        self._values = {
            name: _Values(shown, keys.get(name, str)) for name, shown in columns.items()
        }
        self._cells = np.empty(0, np.int64)
        self._counts = np.empty(0, np.int64)
        self._firsts = np.empty(0, np.int64)

    def add(self, columns: Columns, kinds: Ints, numbers: Ints) -> None:
        """Count some rows. Each also has a kind, which is a small integer, and its own number."""
        cells = kinds
        for name, values in self._values.items():
            cells = cells * MOST_VALUES + values.numbers(columns[name])
        self._cells, places = np.unique(np.append(self._cells, cells), return_inverse=True)
        counts = np.append(self._counts, np.ones(len(cells)))
        self._counts = np.bincount(places, counts).astype(np.int64)
        firsts = np.full(len(self._cells), np.iinfo(np.int64).max)
        np.minimum.at(firsts, places, np.append(self._firsts, numbers))
        self._firsts = firsts

    def table(self) -> Columns:
        """Return the values, the `kind` and the `count` of each combination, by its first row."""
        order = np.argsort(self._firsts)
        cells = self._cells[order]
        table: Columns = {"count": self._counts[order]}
        for name, values in reversed(self._values.items()):
            cells, numbers = np.divmod(cells, MOST_VALUES)
            table[name] = np.array(values.values, object)[numbers]
        return table | {"kind": cells}
