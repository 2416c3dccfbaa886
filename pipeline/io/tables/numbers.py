"""Numbers as spreadsheets write them, with a decimal point or a decimal comma."""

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
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{other}{_SPACES}][0-9]{{3}})+"
    return re.compile(
        rf"[+-]?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    )


_PATTERNS = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}
_PLAIN = {
    "point": str.maketrans("", "", "," + _SPACES),
    "comma": str.maketrans(",", ".", "." + _SPACES),
}


def _readings(cell: str) -> dict[str, float]:
    """What it means under each decimal mark that can read it."""
    return {
        mark: float(cell.translate(_PLAIN[mark]))
        for mark, pattern in _PATTERNS.items()
        if pattern.fullmatch(cell)
    }


def is_number(cell: object) -> bool:
    return bool(_readings(cell.strip())) if isinstance(cell, str) else isinstance(cell, int | float)


class Numbers:
    """1,234 is taken for a fraction, which some other cell of the file must bear out."""

    def __init__(self, decimal: str, presume_point: bool) -> None:
        self._decimal, self._presume_point = decimal, presume_point
        self._settled: dict[str, str] = {}  # by decimal mark: the first cell that needs it
        self._doubted: dict[str, str] = {}  # the first that was read with it, and need not be

    def read(self, cells: NDArray[Any], place: Callable[[int, int], str], remedy: str) -> Floats:
        """Of a two-dimensional array of objects. A blank becomes NaN."""
        with suppress(ValueError, TypeError):
            if self._are_plain(cells, place):
                return cells.astype(float)
        known: dict[Any, float] = {"": np.nan, None: np.nan}
        values = cells.ravel().tolist()
        for at, cell in enumerate(values):
            key = cell if isinstance(cell, str | None) else str(cell)
            if key not in known:
                known[key] = self._parse(key.strip(), place(*divmod(at, cells.shape[1])), remedy)  # type: ignore[union-attr]
            values[at] = known[key]
        return np.array(values).reshape(cells.shape)

    def _are_plain(self, cells: NDArray[Any], place: Callable[[int, int], str]) -> bool:
        """Can Python's `float` read them all as we would?"""
        if not cells.size or not isinstance(cells.flat[0], str):
            return True  # They come typed, from Parquet.
        joined = "".join(cells.ravel().tolist())
        takes_point = self._decimal == "point" or "point" in self._settled
        return not re.search(r"[^-+0-9eE .]" if takes_point else r"[^-+0-9eE ]", joined)

    def _parse(self, cell: str, place: str, remedy: str) -> float:
        if not cell:
            return np.nan
        meanings = {m: v for m, v in _readings(cell).items() if self._decimal in ("auto", m)}
        if not meanings:
            how = "" if self._decimal == "auto" else f" with a decimal {self._decimal}"
            raise InputError(f"{place}: {cell[:60]!r} is not a number{how}. {remedy}")
        if self._decimal == "auto" and ("," in cell or "." in cell):
            mark = (
                next(iter(meanings)) if len(meanings) == 1 else "comma" if "," in cell else "point"
            )
            is_sure = len(meanings) == 1 or (mark == "point" and self._presume_point)
            (self._settled if is_sure else self._doubted).setdefault(mark, f"{place}: {cell!r}")
            return meanings[mark]
        return next(iter(meanings.values()))

    def check(self) -> None:
        """Call it when the whole file is read."""
        remedy = (
            "Give `decimal='point'` or `decimal='comma'`; the other mark then groups thousands."
        )
        if len(self._settled) > 1:
            point, comma = self._settled["point"], self._settled["comma"]
            raise InputError(f"{point} has a decimal point, but {comma} a decimal comma. {remedy}")
        for mark, cell in self._doubted.items():
            if mark not in self._settled:
                raise InputError(f"{cell} may be a fraction, or be in thousands. {remedy}")
