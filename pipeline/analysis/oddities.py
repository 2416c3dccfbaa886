"""What a user should be told about a partition before relying on it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from narrows.analysis.wording import k_ranges
from narrows.kernels.arrays import Ints
from narrows.methods.registry import find_method
from narrows.model.kinds import REDUCED
from narrows.model.method import Method
from narrows.model.summary import Summary
from narrows.model.sweep import Recipe

RARE = 0.1  # the median support of a partition's clusters


def is_swollen(sizes: Ints, k: int) -> bool:
    """Does one cluster hold three times its share of the rows, and 30% of them? Or else 95%?"""
    return k > 1 and bool(sizes.max() > sizes.sum() * min(0.95, max(0.3, 3 / k)))


def _swelling(method: Method[Any], where: str, share: float, in_force: tuple[str, ...]) -> str:
    part = "all" if share == 1 else f"{int(100 * share)}% or more of"
    found = f"{method.name} put {part} the rows in one cluster {where}"
    remedies = [remedy for remedy in method.if_swollen if not remedy.startswith(in_force)]
    return f"{found}. Try {', or '.join(remedies)}."


def _shortage(method: Method[Any], where: str) -> str:
    other = "a fixed beta too low" if "beta" in method.params.model_fields else "k too large"
    return (
        f"{method.name} found fewer clusters than were asked for {where}. Rows may be copies of "
        f"each other, or {other}."
    )


def cautions(recipe: Recipe, summary: Summary) -> Iterator[str]:
    """The oddities of a whole sweep, each said once."""
    clusters, method = summary.clusters, find_method(recipe.method)
    in_force = tuple(f"{name}={value}" for name, value in recipe.params.items())
    in_force += ("--reduce",) * (REDUCED in recipe.inputs)
    yield from filter(None, dict.fromkeys(summary.levels.get("note", ())))
    sizes = {int(k): clusters["size"][clusters["k"] == k] for k in summary.levels["k"]}
    full = {k: s for k, s in sizes.items() if len(s) > 1}  # One cluster is a shortage.
    if swollen := {k: s.max() / s.sum() for k, s in full.items() if is_swollen(s, k)}:
        yield _swelling(method, f"at k={k_ranges(swollen)}", min(swollen.values()), in_force)
    if short := [k for k in sizes if len(sizes[k]) < k]:
        yield _shortage(method, f"at k={k_ranges(short)}")
    if np.median(clusters["support"][clusters["k"] == summary.leaf_k]) < RARE:
        yield (
            f"Few restarts of {method.name} find any one of its clusters at k={summary.leaf_k}, so "
            "another seed may give others. Many partitions are about as good, as with short rows."
        )


def oddities(method: Method[Any], k: int, sizes: Ints) -> Iterator[str]:
    if is_swollen(sizes, k):
        yield _swelling(method, f"at k={k}", sizes.max() / sizes.sum(), ("--reduce",))
    if len(sizes) < k:
        yield _shortage(method, f"at k={k}")
