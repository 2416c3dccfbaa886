"""The content of the HTML report for one method, as plain Python values."""

from itertools import pairwise
from typing import Any

import numpy as np

from narrows.hierarchy.lineage import node_name
from narrows.hierarchy.main_tree import main_tree
from narrows.kernels.arrays import Floats
from narrows.matrix.classes import contingency
from narrows.matrix.kinds import LABEL
from narrows.metrics.diagnostics import sweep_diagnostics
from narrows.metrics.titles import level_titles
from narrows.model.result import COLUMNS, ROWS
from narrows.model.summary import Summary, as_rows
from narrows.query.analogies import analogies, has_analogies
from narrows.query.blocks import block_table, cell_scores
from narrows.query.reader import SweepReader
from narrows.store.runs import StoredRun, by_method_and_k
from narrows.summary.terms import SEPARATOR, TERMS
from narrows.themes.grouping import grouping

FLOW_LEVELS = 6  # the most values of k in the flow (Sankey) diagram
FLOW_CLUSTERS = 60  # the largest k in that diagram, since more clusters cannot be labelled
THIN_FLOW = 0.04  # a flow is left out if it is below this share of the smaller of its clusters
MOST_BLOCKS = 200  # the most rows, and the most columns, shown of a contingency table
SURPRISES = 10  # the number of its most surprising cells that are listed
MOST_RESTARTS = 100  # the most restarts that are plotted at each k
_MARGIN_TITLES = {COLUMNS: "clusters of columns", LABEL: "labels", ROWS: "same clusters"}


def method_content(reader: SweepReader, name: str) -> dict[str, Any]:
    """Return everything that the page's template and scripts show of one method."""
    summary, method = reader.summaries[name], reader.method(name)
    nodes, children = as_rows(summary.nodes), main_tree(summary.nodes)
    ks, shown = summary.levels["k"].tolist(), summary.leaf_k
    clusters = as_rows(summary.clusters | {"place": _places(summary, children, ks.index(shown))})
    place = {(cluster["k"], cluster["cluster"]): cluster["place"] for cluster in clusters}
    is_tree = reader.config(name).is_tree
    for node in nodes:
        node["name"] = node_name(node["k"], node["cluster"])
        node["place"] = place[(shown, node["leaf"]) if is_tree else (node["k"], node["cluster"])]
    flows = _flows(summary, shown)
    if reader.sweep.themes:  # The other cuts of the tree are not themes, and have no names.
        children, flows["links"] = _name_nodes(reader, nodes, clusters), []
    restarts = by_method_and_k(reader.run_status.done)[name]
    restarts[shown] = restarts[shown] or restarts[0]  # A method that finds k is run at k = 0.
    return {
        "name": name,
        "summary": method.summary,
        "objective": summary.objective,
        "recommended": summary.recommendation.k,
        "reason": summary.recommendation.reason,
        "shown": shown,
        "is_tree": is_tree,
        "is_consensus": reader.sweep.takes_consensus(reader.config(name)),
        "unit": summary.held_out_unit,
        "has_own_score": bool(method.outputs.held_out),
        "diagnostics": list(sweep_diagnostics(reader.sweep.config_of(name), summary)),
        "titles": level_titles(method, summary),
        "of_clusters": method.outputs.cluster_columns,
        "levels": as_rows(summary.levels),
        "nodes": nodes,
        "children": children,
        "clusters": clusters,
        "blocks": _blocks(reader, name, shown) if method.outputs.margin else None,
        "analogies": analogies(reader, name, shown) if has_analogies(reader) else [],
        "flows": flows,
        "has_themes": reader.sweep.themes,
        "restarts": {k: _thinned_objectives(restarts[k]) for k in ks},
        "curve": reader.kept_run(name, ks[-1]).table("curve"),
    }


def _name_nodes(
    reader: SweepReader, nodes: list[dict[str, Any]], clusters: list[dict[str, Any]]
) -> dict[int, list[int]]:
    """Give the nodes and clusters that are themes their names and terms. Return their tree."""
    tables, node_of = reader.themes, [*grouping(reader.summary(None).nodes).node, -1]
    terms = tables.first_terms(TERMS)
    for row in as_rows(tables.themes):
        own = {"name": row["name"], "theme": row["theme"], "parent": node_of[row["parent"]]}
        nodes[node_of[row["theme"]]] |= own | {"terms": SEPARATOR.join(terms[row["theme"]])}
    for cluster in clusters:
        if "theme" in (node := nodes[cluster["node"]]):
            cluster |= {name: node[name] for name in ("name", "theme", "terms", "support")}
    return {node_of[top]: [node_of[t] for t in below] for top, below in tables.children().items()}


def _places(summary: Summary, children: dict[int, list[int]], level: int) -> Floats:
    """Return a position from 0 to 1 for each cluster of every k, which sets its order and colour.

    The leaves of the main tree, at index `level`, are spaced evenly in depth-first order. A
    cluster's position is the mean of the positions of its rows' leaves.
    """
    order, pending = [], children[-1][::-1]
    while pending:
        order.append(pending.pop())
        pending += children[order[-1]][::-1]
    rank = {node: place for place, node in enumerate(order)}
    leaves = summary.clusters["node"][summary.clusters["k"] == summary.levels["k"][level]]
    of_leaf = np.argsort(np.argsort([rank[leaf] for leaf in leaves])) / len(leaves)
    of_row = of_leaf[summary.labels[level]]
    return np.concatenate([
        np.bincount(labels + 1, of_row)[1:] / np.bincount(labels + 1)[1:]
        for labels in summary.labels
    ]).round(4)  # fmt: skip


def _flows(summary: Summary, shown: int) -> dict[str, Any]:
    """Count the rows that pass between the clusters at a few geometrically spaced values of k."""
    every = summary.levels["k"]
    ks = every[every <= FLOW_CLUSTERS]
    if len(ks) > FLOW_LEVELS:
        last = shown if shown in ks[FLOW_LEVELS - 1 :] else ks[-1]
        targets = np.geomspace(ks[0], last, FLOW_LEVELS)
        ks = np.unique([ks[np.abs(ks - target).argmin()] for target in targets])
    links = []
    for low, high in pairwise(ks.tolist()):
        table = contingency(*summary.labels[np.searchsorted(every, [low, high])])
        smaller = np.minimum(table.sum(axis=1)[table.row], table.sum(axis=0)[table.col])
        cells = np.column_stack([table.row, table.col, table.data])
        wide = cells[table.data >= THIN_FLOW * smaller].tolist()
        links += [[low, source, high, target, rows] for source, target, rows in wide]
    return {"ks": ks.tolist(), "links": links}


def _blocks(reader: SweepReader, name: str, k: int) -> dict[str, Any]:
    """Return the contingency table for its heat map.

    Each column is ordered by the cluster in which it is most over-represented, which brings out the
    diagonal.
    """
    counts, names = block_table(reader, name, k)
    scores = {key: cells[:MOST_BLOCKS, :MOST_BLOCKS] for key, cells in cell_scores(counts).items()}
    surprise = scores["surprise"]
    order = np.lexsort((-surprise.max(axis=0), surprise.argmax(axis=0)))
    top = np.argsort(-surprise[:, order].ravel(), kind="stable")[:SURPRISES]
    margin = str(reader.method(name).outputs.margin)
    return {key: cells[:, order].round(2).tolist() for key, cells in scores.items()} | {
        "margin": _MARGIN_TITLES.get(margin, "cells of the second view"),
        "numbers": order.tolist(),
        "names": [names[other] for other in order],
        "top": np.column_stack(np.divmod(top, len(order))).tolist(),
        "is_cut": surprise.shape != counts.shape,
    }


def _thinned_objectives(restarts: list[StoredRun]) -> list[float]:
    """Return the restarts' sorted objectives, thinned evenly to at most `MOST_RESTARTS`."""
    places = np.linspace(0, len(restarts) - 1, min(len(restarts), MOST_RESTARTS))
    objectives = np.sort([run.objective for run in restarts])
    return list(objectives[places.round().astype(int)].tolist())
