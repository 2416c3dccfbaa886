"""The words for results that the terminal and the report share."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from narrows.model.method import Figure, Method
from narrows.model.summary import Columns, Summary

_FIT = {"objective": Figure("objective", 4), "held_out": Figure("held-out", 4)}
AGREEMENTS = {
    "group_ami": Figure("AMI with groups", 3),
    "agreement": Figure("restarts' ARI", 3),
    "ami": Figure("AMI", 3),
    "ari": Figure("ARI", 3),
    "accuracy": Figure("accuracy", 3),
}


def filled(figures: Mapping[str, Figure], columns: Columns) -> dict[str, Figure]:
    """Those that have something to show."""
    return {
        name: figure
        for name, figure in figures.items()
        if name in columns and not np.isnan(columns[name]).all()
    }


def level_titles(method: Method[Any], summary: Summary) -> dict[str, Figure]:
    return filled({**_FIT, **method.figures, **AGREEMENTS}, summary.levels)


def k_ranges(ks: Iterable[int]) -> str:
    """Sorted numbers as -k takes them: 2..5,10."""
    spans: list[list[int]] = []
    for k in ks:
        if spans and spans[-1][1] == k - 1:
            spans[-1][1] = k
        else:
            spans.append([k, k])
    return ",".join(str(low) if low == high else f"{low}..{high}" for low, high in spans)


def size(count: float) -> str:
    """Of bytes."""
    unit, length = next(((u, n) for u, n in (("GB", 1e9), ("MB", 1e6)) if count >= n), ("kB", 1e3))
    return f"{count / length:.{int(count < 10 * length)}f} {unit}"


def duration(seconds: float) -> str:
    for unit, length in ("days", 86400), ("h", 3600), ("min", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.{int(0 < seconds < 2)}f} s"
