"""`narrows export`."""

import logging
from argparse import Namespace
from typing import Any

from narrows.analysis.analogies import analogy_table
from narrows.analysis.further import blocks, column_partition, linkage, row_partitions
from narrows.analysis.tables import SweepTables
from narrows.flows.output import write_result, write_table
from narrows.io.exports import ending_of
from narrows.io.newick import newick
from narrows.model.errors import InputError
from narrows.model.summary import Columns

log = logging.getLogger(__name__)

NEWICK_ENDINGS = ("nwk", "newick", "tre", "tree")


def announce_k(tables: SweepTables, method: str | None, k: int | None) -> int:
    """The k that a reader takes, said aloud if it was a choice."""
    chosen = tables.k(method, k)
    if k is None and len(tables.sweep.ks) > 1:
        log.info("Taking k=%d, which %s recommends.", chosen, tables.store.url)
    return chosen


def _shortest(singles: Any) -> Any:
    """Through their shortest decimals, or 0.1 would be written as 0.10000000149011612."""
    return singles.astype(str).astype(float)


def _at_one_k(tables: SweepTables, what: str, method: str | None, k: int) -> Columns:
    if what == "analogies":
        return analogy_table(tables, method, k)
    if what == "clusters":
        return tables.clusters(method, k)
    if what in ("columns", "blocks", "labels"):
        return {"columns": column_partition, "blocks": blocks}.get(what, row_partitions)(
            tables, method, k
        )
    columns = tables.labels(method, k)
    if what == "confidence":
        columns["confidence"] = _shortest(tables.confidence(method, k))
    if what == "memberships":
        columns |= {f"p{c}": _shortest(p) for c, p in enumerate(tables.memberships(method, k).T)}
    return columns


def _select(tables: SweepTables, what: str, method: str | None, k: int | None) -> Columns:
    if what in (
        "labels",
        "confidence",
        "memberships",
        "clusters",
        "columns",
        "blocks",
        "analogies",
    ):
        return _at_one_k(tables, what, method, announce_k(tables, method, k))
    if what == "linkage":
        return linkage(tables, method)
    if what in ("curve", "splits", "temperatures"):
        return tables.annealing(what, method, k)
    whole = {"hierarchy": tables.hierarchy, "tree": tables.tree, "levels": tables.levels}
    columns = whole.get(what, tables.runs)(method)
    if k is None:
        return columns
    if what == "tree" and k != (leaf_k := tables.summary(method).leaf_k):
        raise InputError(
            f"The main tree ends at k={leaf_k}. For every node up to k={k}, give --what hierarchy."
        )
    if k not in tables.sweep.ks:
        tables.level(method, k)  # raises, with the choices
    wanted = columns["k"] <= k if "parent" in columns else columns["k"] == k
    return {name: values[wanted] for name, values in columns.items()}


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
