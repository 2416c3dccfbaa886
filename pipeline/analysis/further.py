"""What some methods find besides one partition of the rows, as plain columns."""

from typing import Any

import numpy as np

from narrows.analysis.prediction import cluster_sums
from narrows.analysis.tables import SweepTables
from narrows.analysis.terms import best_terms, distinction, telling_terms
from narrows.kernels.arrays import Floats, Labels
from narrows.methods.registry import methods_that
from narrows.model.classes import contingency, one_hot
from narrows.model.dendrogram import Dendrogram
from narrows.model.errors import InputError
from narrows.model.joint import joint_of
from narrows.model.kinds import DIRECTED, LABEL, MAIN, SECOND
from narrows.model.matrix import to_input_order
from narrows.model.result import COLUMNS, ROWS
from narrows.model.summary import Columns, only


def margin_of(tables: SweepTables, method: str | None) -> str | None:
    return tables.record(method).margin


def row_partitions(tables: SweepTables, method: str | None, k: int | None) -> Columns:
    """The labels, and those of any further partitions."""
    columns = tables.labels(method, k)
    if tables.record(method).several_partitions:
        for name, labels in [*tables.best_run(method, k).hard(ROWS).items()][1:]:
            columns[name] = to_input_order(labels, tables.dataset.position)
    return columns


def column_partition(tables: SweepTables, method: str | None, k: int | None) -> Columns:
    found = tables.best_run(method, k).hard(COLUMNS)
    if not found:
        raise InputError(f"{tables.method(method)} clusters only the rows. two-way does both.")
    return {"column": tables.dataset.columns, "cluster": found[COLUMNS]}


def linkage(tables: SweepTables, method: str | None) -> Columns:
    arrays = tables.best_run(method, tables.summary(method).leaf_k).result().arrays
    if not arrays.keys() >= {*Dendrogram._fields}:
        raise InputError(
            f"{tables.method(method)} builds no tree of merges, as aib and linkage do. For its "
            "partial hierarchy, give --what hierarchy."
        )
    tree = Dendrogram(*(arrays[name] for name in Dendrogram._fields))
    left, right, height, size = (
        tree._replace(leaf=to_input_order(tree.leaf, tables.dataset.position)).linkage().T
    )
    return {
        "left": left.astype(int),
        "right": right.astype(int),
        "height": height,
        "size": size.astype(int),
    }


def _against_columns(
    tables: SweepTables, rows: Labels, columns: Labels
) -> tuple[Floats, list[str]]:
    raw = joint_of(tables.dataset.matrix(MAIN), False)
    names = tables.dataset.columns.tolist()
    counts = raw.table(rows, int(rows.max()) + 1) / raw.prior.unit
    width = int(columns.max()) + 1
    scores = np.max(
        [distinction("counts", cluster, counts.sum(axis=0)) for cluster in counts], axis=0
    )
    terms = [best_terms((scores + 1e-12) * (columns == d), names) for d in range(width)]
    return counts @ one_hot(columns, width), terms


def _against_view(tables: SweepTables, rows: Labels, others: Labels) -> tuple[Floats, list[str]]:
    view = tables.dataset.matrix(SECOND)
    sizes = np.bincount(others)
    sums = cluster_sums(view, others, len(sizes))
    names = tables.dataset.second_columns.tolist()
    overall = sums.sum(axis=0) / sizes.sum()
    terms = [
        telling_terms(view, distinction(view.kind, mean, overall), names)
        for mean in sums / sizes[:, None]
    ]
    return contingency(rows, others).toarray(), terms


def block_table(tables: SweepTables, method: str | None, k: int | None) -> tuple[Floats, list[str]]:
    """The counts of each cluster with each class of the other margin, and what those are called."""
    margin = margin_of(tables, method)
    run = tables.best_run(method, k)
    if margin is None:
        raise InputError(
            f"{tables.method(method)} has no second margin. These have a table of blocks: "
            f"{methods_that(lambda other: other.margin)}."
        )
    if margin == LABEL:
        classes, names = tables.dataset.coded(LABEL)
        order = np.argsort(names)
        return contingency(run.labels(), classes).toarray()[:, order], sorted(names)
    if margin == ROWS:
        labels = run.labels()
        members = one_hot(labels, int(labels.max()) + 1)
        is_directed = DIRECTED in tables.sweep.recipe(tables.method(method)).inputs
        relation = tables.dataset.matrix(DIRECTED if is_directed else MAIN)
        ties = cluster_sums(relation, labels, members.shape[1]) @ members
        return ties, tables.clusters(method, k)["terms"].tolist()
    against = _against_columns if margin == COLUMNS else _against_view
    return against(tables, run.labels(), run.entry.read(margin))


def cell_scores(counts: Floats) -> dict[str, Any]:
    """What independent margins would give, and the departure from it in standard deviations."""
    whole = counts.sum()
    rows = counts.sum(axis=1, keepdims=True)
    columns = counts.sum(axis=0)
    expected = rows * (columns / whole)
    variance = expected * (1 - rows / whole) * (1 - columns / whole)
    surprise = (counts - expected) / np.sqrt(np.where(variance > 0, variance, np.inf))
    return {"count": counts, "expected": expected, "surprise": surprise}


def blocks(tables: SweepTables, method: str | None, k: int | None) -> Columns:
    """Every cell of that table, from the most surprising excess down."""
    counts, names = block_table(tables, method, k)
    cluster, other = np.indices(counts.shape).reshape(2, -1)
    cells = {"cluster": cluster, "other": other, "other_terms": np.array(names, object)[other]}
    cells |= {name: values.ravel() for name, values in cell_scores(counts).items()}
    if margin_of(tables, method) == ROWS:
        sizes = tables.clusters(method, k)["size"]
        cells["density"] = (counts / np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1)).ravel()
    order = np.argsort(-cells["surprise"], kind="stable")
    return only(cells, order)
