"""Warnings about a partition that a user should see before relying on it."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from narrows.kernels.arrays import Ints
from narrows.matrix.blocked import Matrix
from narrows.matrix.kinds import REDUCED
from narrows.methods.registry import find_method
from narrows.model.latent import DIMENSIONS
from narrows.model.method import Method
from narrows.model.result import NOTE
from narrows.model.summary import Summary
from narrows.model.sweep import MethodConfig
from narrows.wording import counted, k_ranges

NEARLY_ALL = 0.9
LOW_SUPPORT = 0.35  # the median support of a partition's clusters below which it is unstable


def has_dominant_cluster(sizes: Ints, k: int) -> bool:
    """Say whether one cluster holds 95% of the rows, or both 30% and three times its share."""
    return k > 1 and bool(sizes.max() > sizes.sum() * min(0.95, max(0.3, 3 / k)))


def _dominant_warning(method: Method[Any], shares: dict[int, float], in_use: list[str]) -> str:
    """Describe a dominant cluster, given its share of the rows at each k that has one.

    A remedy is left out if it starts with one of the settings that are already `in_use`.
    """
    share = min(shares.values())
    part = "all" if share == 1 else f"{int(100 * share)}% or more of"
    found = f"{method.name} put {part} the rows in one cluster at k={k_ranges(shares)}"
    remedies = [r for r in method.outputs.if_dominant if not r.startswith(tuple(in_use))]
    return f"{found}. Try {', or '.join(remedies)}."


def _too_few_warning(method: Method[Any], ks: Iterable[int]) -> str:
    return (
        f"{method.name} found fewer clusters than were asked for at k={k_ranges(ks)}. Rows may be "
        f"copies of each other, or {method.outputs.if_too_few}."
    )


def sweep_diagnostics(config: MethodConfig, summary: Summary) -> Iterator[str]:
    """Yield the warnings about one method of a sweep, each once for all the k that it concerns."""
    clusters, method = summary.clusters, find_method(config.method)
    in_use = [f"{name}={value}" for name, value in config.params.items()]
    if REDUCED in config.inputs or DIMENSIONS in summary.levels:
        in_use.append("`reduce`")
    yield from filter(None, dict.fromkeys(summary.levels.get(NOTE, ())))
    sizes = {int(k): clusters["size"][clusters["k"] == k] for k in summary.levels["k"]}
    several = {k: s for k, s in sizes.items() if len(s) > 1}  # One cluster counts as too few.
    shares = {k: s.max() / s.sum() for k, s in several.items() if has_dominant_cluster(s, k)}
    if "cosine" in summary.nodes:  # That linkage keeps a large theme whole on purpose.
        shares = {k: s for k, s in shares.items() if k == summary.leaf_k and s > NEARLY_ALL}
    if shares:
        yield _dominant_warning(method, shares, in_use)
    if short := [k for k in sizes if len(sizes[k]) < k]:
        yield _too_few_warning(method, short)
    is_loose = np.median(clusters["support"][clusters["k"] == summary.leaf_k]) < LOW_SUPPORT
    if is_loose and not config.is_tree:
        yield (
            f"Few restarts of {method.name} find any one of its clusters at k={summary.leaf_k}, so "
            "another seed may give others. Many partitions are about as good, as with short rows."
        )


def partition_diagnostics(method: Method[Any], k: int, sizes: Ints) -> Iterator[str]:
    """Yield the warnings about the clusters of an estimator, given their sizes."""
    if has_dominant_cluster(sizes, k):
        yield _dominant_warning(method, {k: sizes.max() / sizes.sum()}, ["`reduce`"])
    if len(sizes) < k:
        yield _too_few_warning(method, [k])


def too_few_distinct_rows(matrix: Matrix, k: int) -> str | None:
    """Return a warning if there are fewer than k distinct rows, so that equal ones must be split.

    Rows of counts are equal if they are in proportion. Empty ones get no cluster and do not count.
    """
    if matrix.kind == "similarities":
        return None
    seen = set()
    for _, block in matrix.blocks():
        for start, stop in pairwise(block.indptr):
            values = block.data[start:stop]
            if matrix.kind == "counts":
                if start == stop:
                    continue
                values = np.round(values / values.sum(), 12)
            seen.add(hash((block.indices[start:stop].tobytes(), values.tobytes())))
            if len(seen) >= k:
                return None
    return (
        f"there {'is' if len(seen) == 1 else 'are'} only {counted(len(seen), 'distinct row')}, so "
        "more clusters than that must split equal rows at random, or stay empty."
    )
