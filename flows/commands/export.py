"""`narrows export`."""

import logging
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from narrows.analysis.analogies import analogy_table
from narrows.analysis.further import blocks, column_partition, linkage, row_partitions
from narrows.analysis.standings import side_by_side
from narrows.analysis.tables import SweepTables
from narrows.flows.output import write_result, write_table
from narrows.io.exports import ending_of
from narrows.io.newick import newick
from narrows.model.errors import InputError
from narrows.model.summary import Columns, only

log = logging.getLogger(__name__)

NEWICK_ENDINGS = ("nwk", "newick", "tre", "tree")


def announce_k(tables: SweepTables, method: str | None, k: int | None) -> int:
    """The k that a reader takes, said aloud if it was a choice."""
    chosen = tables.k(method, k)
    if k is None and len(tables.summary(method).levels["k"]) > 1:
        log.info("Taking k=%d, which %s recommends.", chosen, tables.store.url)
    return chosen


def _shortest(singles: Any) -> Any:
    """Through their shortest decimals, or 0.1 would be written as 0.10000000149011612."""
    return singles.astype(str).astype(float)


def _confidence(tables: SweepTables, method: str | None, k: int) -> Columns:
    return tables.labels(method, k) | {"confidence": _shortest(tables.confidence(method, k))}


def _memberships(tables: SweepTables, method: str | None, k: int) -> Columns:
    by_cluster = enumerate(tables.memberships(method, k).T)
    return tables.labels(method, k) | {f"p{c}": _shortest(p) for c, p in by_cluster}


def _methods(tables: SweepTables, method: str | None) -> Columns:
    columns = side_by_side(tables)
    return only(columns, columns["method"] == tables.method(method)) if method else columns


_AT_ONE_K: dict[str, Callable[[SweepTables, str | None, int], Columns]] = {
    "labels": row_partitions,
    "confidence": _confidence,
    "memberships": _memberships,
    "clusters": SweepTables.clusters,
    "columns": column_partition,
    "blocks": blocks,
    "analogies": analogy_table,
}
_OVER_K: dict[str, Callable[[SweepTables, str | None], Columns]] = {
    "hierarchy": SweepTables.hierarchy,
    "tree": SweepTables.tree,
    "levels": SweepTables.levels,
    "methods": _methods,
    "runs": SweepTables.runs,
}


def _select(tables: SweepTables, what: str, method: str | None, k: int | None) -> Columns:
    if what in _AT_ONE_K:
        return _AT_ONE_K[what](tables, method, announce_k(tables, method, k))
    if what == "linkage":
        return linkage(tables, method)
    if what not in _OVER_K:
        return tables.own_table(what, method, k)
    columns = _OVER_K[what](tables, method)
    if k is None:
        return columns
    if what == "tree" and k != (leaf_k := tables.summary(method).leaf_k):
        raise InputError(
            f"The main tree ends at k={leaf_k}. For every node up to k={k}, give --what hierarchy."
        )
    if k not in tables.sweep.ks and k not in columns["k"]:
        tables.level(method or tables.sweep.methods[0], k)  # raises, with the choices
    return only(columns, columns["k"] <= k if "parent" in columns else columns["k"] == k)


def execute(arguments: Namespace) -> None:
    file, encoding = arguments.output, arguments.format
    is_newick = encoding == "newick" or (not encoding and ending_of(file or "") in NEWICK_ENDINGS)
    what = arguments.what or ("hierarchy" if is_newick else "labels")
    if is_newick and what not in ("hierarchy", "tree"):
        raise InputError(f"Newick holds a tree, not {what}. Give --what hierarchy or --what tree.")
    tables = SweepTables(arguments.store, arguments.sweep)
    columns = _select(tables, what, arguments.method, arguments.k)
    if is_newick:
        write_result(newick(columns), file, arguments.overwrite)
    else:
        write_table(columns, file, encoding, arguments.overwrite)
