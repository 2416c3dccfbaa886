"""The words for results that the terminal and the report share."""

from collections.abc import Iterable

import numpy as np

from narrows.model.summary import Summary

_TITLES = {
    "objective": ("objective", 4),
    "held_out": ("held-out", 4),
    "evidence": ("evidence", 0),
    "bits": ("bits", 3),
    "held_out_bits": ("held-out bits", 3),
    "sigma": ("sigma", 2),
    "within_groups": ("I(C;Y|group)", 4),
    "unwanted": ("unwanted bits", 4),
    "temperature": ("temperature", 4),
    "duda_hart": ("Duda-Hart splits", 0),
    "group_ami": ("AMI with groups", 3),
    "agreement": ("restarts' ARI", 3),
    "ami": ("AMI", 3),
    "ari": ("ARI", 3),
    "accuracy": ("accuracy", 3),
}


def level_titles(summary: Summary) -> dict[str, tuple[str, int]]:
    """The columns of the k table that have something to show, with their titles and decimals."""
    others = [name for name in summary.levels if name.startswith("ari_with_")]
    titles = _TITLES | {name: (f"ARI with {name.removeprefix('ari_with_')}", 3) for name in others}
    return {
        name: title
        for name, title in titles.items()
        if name in summary.levels and not np.isnan(summary.levels[name]).all()
    }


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
