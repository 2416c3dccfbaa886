"""Contingency tables of the row clusters against a method's second margin.

The second margin is the column clusters, the clusters of the second view, the labels or, for a
block model, the row clusters themselves.
"""

from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.kernels.arrays import Floats, Labels
from narrows.matrix.classes import contingency, one_hot
from narrows.matrix.joint import cluster_sums, joint_of
from narrows.matrix.kinds import DIRECTED, LABEL, MAIN, SECOND
from narrows.methods.registry import methods_that
from narrows.model.result import COLUMNS, ROWS
from narrows.model.summary import Columns, only
from narrows.query.reader import SweepReader
from narrows.query.tables import clusters
from narrows.taxonomy.markers import marker_scores, marker_terms, top_terms

Table = tuple[Floats, list[str]]  # counts of shape (clusters, classes), and the classes' names


def _against_columns(reader: SweepReader, rows: Labels, columns: Labels) -> Table:
    """Sum the counts in each block, and name each column cluster by its top terms."""
    raw = joint_of(reader.dataset.matrix(MAIN), False)
    names = reader.dataset.terms
    counts = raw.table(rows, int(rows.max()) + 1) / raw.prior.unit
    width = int(columns.max()) + 1
    overall = counts.sum(axis=0)
    scores = np.max([marker_scores("counts", cluster, overall) for cluster in counts], axis=0)
    terms = [top_terms((scores + 1e-12) * (columns == d), names) for d in range(width)]
    return counts @ one_hot(columns, width), terms


def _against_view(reader: SweepReader, rows: Labels, others: Labels) -> Table:
    """Count the rows in each pair of clusters, and name the second view's by their top terms."""
    view = reader.dataset.matrix(SECOND)
    sizes = np.bincount(others)
    sums = cluster_sums(view, others, len(sizes))
    names = reader.dataset.second_columns.tolist()
    overall = sums.sum(axis=0) / sizes.sum()
    scores = [marker_scores(view.kind, mean, overall) for mean in sums / sizes[:, None]]
    terms = [marker_terms(view, own, names) for own in scores]
    return contingency(rows, others).toarray(), terms


def block_table(reader: SweepReader, method: str | None, k: int | None) -> Table:
    """Return the contingency table of the kept run, and the names of the table's columns."""
    margin = reader.method(method).outputs.margin
    run = reader.kept_run(method, k)
    if margin is None:
        raise InputError(
            f"{reader.config(method).name} has no second margin. These have a table of blocks: "
            f"{methods_that(lambda other: other.outputs.margin)}."
        )
    if margin == LABEL:
        classes, names = reader.dataset.encode_classes(LABEL)
        order = np.argsort(names)
        return contingency(run.labels(), classes).toarray()[:, order], sorted(names)
    if margin == ROWS:
        labels = run.labels()
        members = one_hot(labels, int(labels.max()) + 1)
        is_directed = DIRECTED in reader.config(method).inputs
        relation = reader.dataset.matrix(DIRECTED if is_directed else MAIN)
        ties = cluster_sums(relation, labels, members.shape[1]) @ members
        return ties, clusters(reader, method, k)["terms"].tolist()
    against = _against_columns if margin == COLUMNS else _against_view
    return against(reader, run.labels(), run.artifact.read(margin))


def cell_scores(counts: Floats) -> dict[str, Any]:
    """Return each cell's count, its expected count under independence, and its surprise.

    The surprise is the adjusted standardised residual: (count - expected) in standard deviations.
    """
    whole = counts.sum()
    rows = counts.sum(axis=1, keepdims=True)
    columns = counts.sum(axis=0)
    expected = rows * (columns / whole)
    variance = expected * (1 - rows / whole) * (1 - columns / whole)
    surprise = (counts - expected) / np.sqrt(np.where(variance > 0, variance, np.inf))
    return {"count": counts, "expected": expected, "surprise": surprise}


def blocks(reader: SweepReader, method: str | None, k: int | None) -> Columns:
    """Return a row for each cell of the contingency table, from the most surprising excess down."""
    counts, names = block_table(reader, method, k)
    cluster, other = np.indices(counts.shape).reshape(2, -1)
    cells = {"cluster": cluster, "other": other, "other_terms": np.array(names, object)[other]}
    cells |= {name: values.ravel() for name, values in cell_scores(counts).items()}
    if reader.method(method).outputs.margin == ROWS:
        sizes = clusters(reader, method, k)["size"]
        cells["density"] = (counts / np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1)).ravel()
    return only(cells, np.argsort(-cells["surprise"], kind="stable"))
