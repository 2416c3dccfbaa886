"""Parsing numbers as spreadsheets write them, with a decimal point or a decimal comma."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from narrows.errors import InputError
from narrows.kernels.arrays import Floats

_SPACES = " \u00a0\u202f'\u2019"


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    """Return the pattern of a number with a decimal `mark`, where `other` may group thousands."""
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{other}{_SPACES}][0-9]{{3}})+"
    mantissa = rf"(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+"
    return re.compile(rf"[+-]?(?:{mantissa})(?:[eE][+-]?[0-9]+)?")


_PATTERNS = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}
_PLAIN = {
    "point": str.maketrans("", "", "," + _SPACES),
    "comma": str.maketrans(",", ".", "." + _SPACES),
}


def _interpretations(cell: str) -> dict[str, float]:
    """Return the cell's value under each decimal mark that makes it a valid number."""
    marks = (mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(cell))
    return {mark: float(cell.translate(_PLAIN[mark])) for mark in marks}


def is_number(cell: object) -> bool:
    return (
        bool(_interpretations(cell.strip()))
        if isinstance(cell, str)
        else isinstance(cell, int | float)
    )


class NumberParser:
    """A parser of one table's numbers, which infers the decimal mark if that is "auto".

    An ambiguous cell such as 1,234 is read as a fraction. `check` then requires that some other
    cell confirms that mark. With `presume_point`, a cell such as 1.234 needs no confirmation.
    """

    def __init__(self, decimal: str, presume_point: bool) -> None:
        self._decimal, self._presume_point = decimal, presume_point
        self._confirmed: dict[str, str] = {}  # for each mark, the first cell that proves it
        self._assumed: dict[str, str] = {}  # for each mark, the first cell where it was assumed

    def read(self, cells: NDArray[Any], place: Callable[[int, int], str], remedy: str) -> Floats:
        """Convert a two-dimensional array of objects to floats, with NaN for a blank.

        For an error message, `place(row, column)` describes a cell's position and `remedy` ends it.
        """
        with suppress(ValueError, TypeError):
            if self._are_plain(cells):
                return cells.astype(float)
        parsed: dict[Any, float] = {"": np.nan, None: np.nan}
        values = cells.ravel().tolist()
        for at, cell in enumerate(values):
            key = cell if isinstance(cell, str | None) else str(cell)
            if key not in parsed:
                parsed[key] = self._parse(key.strip(), place(*divmod(at, cells.shape[1])), remedy)  # type: ignore[union-attr]
            values[at] = parsed[key]
        return np.array(values).reshape(cells.shape)

    def _are_plain(self, cells: NDArray[Any]) -> bool:
        """Return whether Python's `float` would read all the cells as `_parse` does."""
        if not cells.size or not isinstance(cells.flat[0], str):
            return True  # Parquet files and DataFrames give numbers, not strings.
        joined = "".join(cells.ravel().tolist())
        takes_point = self._decimal == "point" or "point" in self._confirmed
        return not re.search(r"[^-+0-9eE .]" if takes_point else r"[^-+0-9eE ]", joined)

    def _parse(self, cell: str, place: str, remedy: str) -> float:
        if not cell:
            return np.nan
        meanings = {m: v for m, v in _interpretations(cell).items() if self._decimal in ("auto", m)}
        if not meanings:
            how = "" if self._decimal == "auto" else f" with a decimal {self._decimal}"
            raise InputError(f"{place}: {cell[:60]!r} is not a number{how}. {remedy}")
        if self._decimal == "auto" and ("," in cell or "." in cell):
            mark = "comma" if "," in cell else "point"
            if len(meanings) == 1:
                [mark] = meanings
            is_sure = len(meanings) == 1 or (mark == "point" and self._presume_point)
            (self._confirmed if is_sure else self._assumed).setdefault(mark, f"{place}: {cell!r}")
            return meanings[mark]
        return next(iter(meanings.values()))

    def check(self) -> None:
        """Raise an error if the marks conflict or one is unconfirmed. Call this last."""
        remedy = (
            "Give `decimal='point'` or `decimal='comma'`; the other mark then groups thousands."
        )
        if len(self._confirmed) > 1:
            point, comma = self._confirmed["point"], self._confirmed["comma"]
            raise InputError(f"{point} has a decimal point, but {comma} a decimal comma. {remedy}")
        for mark, cell in self._assumed.items():
            if mark not in self._confirmed:
                raise InputError(f"{cell} may be a fraction, or be in thousands. {remedy}")
