"""What a user should be told about a partition before relying on it."""

from collections.abc import Iterator
from typing import Any

from narrows.analysis.wording import k_ranges
from narrows.kernels.arrays import Ints
from narrows.methods.registry import find_method
from narrows.model.method import Method
from narrows.model.summary import Summary
from narrows.model.sweep import Recipe


def is_swollen(sizes: Ints, k: int) -> bool:
    """Does one cluster hold three times its share of the rows, and 30% of them? Or else 95%?"""
    return k > 1 and bool(sizes.max() > sizes.sum() * min(0.95, max(0.3, 3 / k)))


def swelling(method: Method[Any], where: str, share: float) -> str:
    part = "all" if share == 1 else f"{int(100 * share)}% or more of"
    found = f"{method.name} put {part} the rows in one cluster {where}"
    return f"{found}. Try {method.if_swollen}."


def shortage(method: Method[Any], where: str) -> str:
    return (
        f"{method.name} found fewer clusters than were asked for {where}: no more would split. "
        "Rows may be copies of each other, or a fixed beta too low."
    )


def cautions(recipe: Recipe, summary: Summary) -> Iterator[str]:
    """The oddities of a whole sweep, each said once."""
    clusters, method = summary.clusters, find_method(recipe.method)
    yield from dict.fromkeys(summary.levels.get("note", ()))
    sizes = {int(k): clusters["size"][clusters["k"] == k] for k in summary.levels["k"]}
    full = {k: s for k, s in sizes.items() if len(s) > 1}  # One cluster is a shortage.
    if swollen := {k: s.max() / s.sum() for k, s in full.items() if is_swollen(s, k)}:
        yield swelling(method, f"at k={k_ranges(swollen)}", min(swollen.values()))
    if short := [k for k in sizes if len(sizes[k]) < k]:
        yield shortage(method, f"at k={k_ranges(short)}")


def oddities(method: Method[Any], k: int, sizes: Ints) -> Iterator[str]:
    if is_swollen(sizes, k):
        yield swelling(method, f"at k={k}", sizes.max() / sizes.sum())
    if len(sizes) < k:
        yield shortage(method, f"at k={k}")
