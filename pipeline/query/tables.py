"""A sweep's results as tables of plain columns. `exports` gives each its public name."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from narrows.errors import InputError
from narrows.kernels.arrays import Ints
from narrows.matrix.kinds import SEED
from narrows.methods.registry import methods_that
from narrows.model.dendrogram import Dendrogram
from narrows.model.result import COLUMNS, to_input_order
from narrows.model.summary import Columns, as_columns, only
from narrows.query import themes
from narrows.query.reader import SweepReader
from narrows.taxonomy.sweep.lineage import node_name
from narrows.wording import SEPARATOR


def method_table(table: str, reader: SweepReader, method: str | None, k: int | None) -> Columns:
    """Return a table that the method itself recorded, in the kept run at k or at the largest k."""
    rows = reader.kept_run(method, k or int(reader.summary(method).levels["k"][-1])).table(table)
    if rows is None:
        others = methods_that(lambda other: table in other.outputs.tables)
        raise InputError(f"{reader.config(method).name} records no {table}. These do: {others}.")
    return as_columns(rows)


curve = partial(method_table, "curve")
splits = partial(method_table, "splits")
temperatures = partial(method_table, "temperatures")


def _joined_ids(reader: SweepReader, rows: Ints) -> NDArray[Any]:
    """Join the ids in each row of an array of input indices, which is padded with -1."""
    return np.array([SEPARATOR.join(reader.dataset.ids[some[some >= 0]]) for some in rows], object)


def _node_names(nodes: Columns) -> NDArray[Any]:
    """Return the name of every node, followed by None, which a root's parent index -1 selects."""
    return np.array([*map(node_name, nodes["k"], nodes["cluster"]), None], object)


def clusters(reader: SweepReader, method: str | None, k: int | None) -> Columns:
    """Return a row for each cluster of the kept run at one k."""
    if reader.shows_themes(method, k):
        return themes.as_clusters(reader.taxonomy())
    summary = reader.level(method, k)[0]
    at_k = only(summary.clusters, summary.clusters["k"] == reader.k(method, k))
    at_k = themes.as_placed(reader, method, at_k)
    own = reader.method(method).outputs.cluster_columns
    plain = "cluster", "size", "terms", "support", "contexts", *own
    columns = {name: at_k[name] for name in plain if name in at_k}
    if SEED in reader.config(method).inputs:
        labels, seeds = reader.labels(method, k), np.asarray(reader.dataset.annotation(SEED))
        seeded = (seeds != "") & (labels >= 0)
        columns["seed"] = np.full(len(at_k["size"]), "", object)
        columns["seed"][labels[seeded]] = seeds[seeded]
    columns["node"] = _node_names(summary.nodes)[at_k["node"]]
    return columns | {"typical_rows": _joined_ids(reader, at_k["typical"])}


def hierarchy(reader: SweepReader, method: str | None, k: int | None = None) -> Columns:
    """Return every node, or those that first appear at k or before."""
    if reader.shows_themes(method, k):
        return themes.as_hierarchy(reader.taxonomy())
    return limit_to_k(reader, method, k, _nodes(reader, method))


def _nodes(reader: SweepReader, method: str | None) -> Columns:
    nodes = themes.as_placed(reader, method, reader.summary(method).nodes)
    names = _node_names(nodes)
    plain = "k", "cluster", "size", "support", "terms", "last_k", "main", "share", "sources"
    columns = {"node": names[:-1], "parent": names[nodes["parent"]]}
    columns |= {name: nodes[name] for name in plain}
    columns["typical_rows"] = _joined_ids(reader, nodes["typical"])
    return columns | {"contrast": nodes["contrast"]}


def tree(reader: SweepReader, method: str | None, k: int | None = None) -> Columns:
    """Return the main nodes of the hierarchy."""
    if reader.shows_themes(method, k):
        return themes.as_hierarchy(reader.taxonomy())
    summary, columns = reader.summary(method), _nodes(reader, method)
    if k not in (None, summary.leaf_k) and not reader.config(method).is_tree:
        raise InputError(
            f"The main tree ends at k={summary.leaf_k}. For every node up to k={k}, export the "
            "hierarchy instead."
        )
    is_main = columns.pop("main")
    is_root = ~is_main[summary.nodes["parent"]]
    columns["parent"] = np.where(is_root, np.array(None), columns["parent"])
    columns["share"] = np.where(is_root, np.nan, columns["share"])
    return only(columns, is_main & (columns["k"] <= (reader.k(method, k) if k else np.inf)))


def levels(reader: SweepReader, method: str | None, k: int | None = None) -> Columns:
    """Return a row of scores for each k."""
    is_cut = k is not None and reader.config(method).is_tree
    summary = reader.level(method, k)[0] if is_cut else reader.summary(method)
    is_recommended = summary.levels["k"] == summary.recommendation.k
    return limit_to_k(reader, method, k, summary.levels | {"recommended": is_recommended})


def runs(reader: SweepReader, method: str | None = None, k: int | None = None) -> Columns:
    """Return every planned restart, done or not."""
    records = {stored.run.key: stored.artifact.record for stored in reader.run_status.done}
    recorded = (pair for record in records.values() for pair in record["figures"].items())
    metrics = dict.fromkeys(name for name, value in recorded if np.isscalar(value))
    wanted = reader.sweep.methods if method is None else [reader.config(method).name]
    rows = []
    for run in (run for run in reader.sweep.runs if run.config.name in wanted):
        record, error = records.get(run.key, {}), reader.run_status.failed.get(run.key)
        state = "failed" if error else "missing"
        rows.append(
            {"method": run.config.name, "k": run.k, "restart": run.restart}
            | {"state": "done" if record else state}
            | {name: record.get(name) for name in ("objective", "seconds")}
            | {name: record.get("figures", {}).get(name) for name in metrics}
            | {"seed": run.seed, "run": run.key, "finished": record.get("finished"), "error": error}
        )
    return limit_to_k(reader, method, k, as_columns(rows))


def limit_to_k(reader: SweepReader, method: str | None, k: int | None, columns: Columns) -> Columns:
    """Keep only the rows at k, if it is given. A table of nodes keeps those up to k."""
    if k is None:
        return columns
    if k not in reader.sweep.ks and k not in columns["k"]:
        reader.k(method or reader.sweep.methods[0], k)  # If there is no such k, this raises.
    return only(columns, columns["k"] <= k if "parent" in columns else columns["k"] == k)


def column_partition(reader: SweepReader, method: str | None, k: int | None) -> Columns:
    """Return each column's name and cluster, for a method that also clusters the columns."""
    found = reader.kept_run(method, k).hard(COLUMNS)
    if not found:
        raise InputError(f"{reader.config(method).name} clusters only the rows. two-way does both.")
    return {"column": reader.dataset.columns, "cluster": found[COLUMNS]}


def linkage(reader: SweepReader, method: str | None, k: int | None = None) -> Columns:
    """Return the merges of an agglomerative method as the columns of a SciPy linkage matrix."""
    arrays = reader.kept_run(method, reader.summary(method).leaf_k).result().arrays
    if not arrays.keys() >= {*Dendrogram._fields}:
        raise InputError(
            f"{reader.config(method).name} builds no tree of merges, as tree, aib and linkage do. "
            "Ask for its partial hierarchy instead."
        )
    tree = Dendrogram.among(arrays)
    merges = tree._replace(leaf=to_input_order(tree.leaf, reader.dataset.position)).linkage()
    left, right, size = merges[:, [0, 1, 3]].T.astype(int)
    return {"left": left, "right": right, "height": merges[:, 2], "size": size}
