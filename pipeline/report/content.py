"""What the report says of one method, as plain values."""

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
from narrows.store.runs import by_method_and_k

FLOW_LEVELS = 6
FLOW_CLUSTERS = 60  # in a level; more cannot be labelled
THIN_FLOW = 0.04  # of the smaller of its two clusters; such flows are left out
MOST_BLOCKS = 200  # on each side of the table
SURPRISES = 10
MOST_RESTARTS = 100  # plotted at each k


def method_content(reader: SweepReader, name: str) -> dict[str, Any]:
    summary = reader.summaries[name]
    nodes = as_rows(summary.nodes)
    children = main_tree(summary.nodes)
    for node in nodes:
        node["name"] = node_name(node["k"], node["cluster"])
    ks = summary.levels["k"].tolist()
    shown = summary.leaf_k
    clusters = as_rows(summary.clusters | {"place": _places(summary, children, ks.index(shown))})
    place = {(cluster["k"], cluster["cluster"]): cluster["place"] for cluster in clusters}
    for node in nodes:
        node["place"] = place[node["k"], node["cluster"]]
    restarts = by_method_and_k(reader.run_status.done)[name]
    return {
        "name": name,
        "summary": reader.method(name).summary,
        "objective": summary.objective,
        "recommended": summary.recommendation.k,
        "reason": summary.recommendation.reason,
        "shown": shown,
        "unit": summary.held_out_unit,
        "has_own_score": bool(reader.method(name).outputs.held_out),
        "cautions": list(sweep_diagnostics(reader.sweep.config_of(name), summary)),
        "titles": level_titles(reader.method(name), summary),
        "of_clusters": reader.method(name).outputs.cluster_columns,
        "levels": as_rows(summary.levels),
        "nodes": nodes,
        "children": children,
        "clusters": clusters,
        "blocks": _blocks(reader, name, shown) if reader.method(name).outputs.margin else None,
        "analogies": analogies(reader, name, shown) if has_analogies(reader) else [],
        "flows": _flows(summary, shown),
        "restarts": {
            k: _thinned([run.objective for run in restarts[k] or restarts[0]]) for k in ks
        },
        "curve": reader.kept_run(name, ks[-1]).table("curve"),
    }


def _places(summary: Summary, children: dict[int, list[int]], level: int) -> Floats:
    """From 0 to 1, where each cluster's rows lie down the main tree. It sets order and colour."""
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
    """The rows that pass between the clusters of a few k, evenly spaced in ratio."""
    every = summary.levels["k"]
    ks = every[every <= FLOW_CLUSTERS]
    if len(ks) > FLOW_LEVELS:
        aims = np.geomspace(ks[0], shown if shown in ks[FLOW_LEVELS - 1 :] else ks[-1], FLOW_LEVELS)
        ks = np.unique([ks[np.abs(ks - aim).argmin()] for aim in aims])
    links = []
    for low, high in pairwise(ks.tolist()):
        table = contingency(*summary.labels[np.searchsorted(every, [low, high])])
        smaller = np.minimum(table.sum(axis=1)[table.row], table.sum(axis=0)[table.col])
        cells = np.column_stack([table.row, table.col, table.data])
        links += [
            [low, a, high, b, n] for a, b, n in cells[table.data >= THIN_FLOW * smaller].tolist()
        ]
    return {"ks": ks.tolist(), "links": links}


def _blocks(reader: SweepReader, name: str, k: int) -> dict[str, Any]:
    """The other margin is ordered by the cluster that it goes with most, which gives a diagonal."""
    counts, names = block_table(reader, name, k)
    scores = {
        key: values[:MOST_BLOCKS, :MOST_BLOCKS] for key, values in cell_scores(counts).items()
    }
    surprise = scores["surprise"]
    order = np.lexsort((-surprise.max(axis=0), surprise.argmax(axis=0)))
    top = np.argsort(-surprise[:, order].ravel(), kind="stable")[:SURPRISES]
    return {name: values[:, order].round(2).tolist() for name, values in scores.items()} | {
        "margin": {COLUMNS: "clusters of columns", LABEL: "labels", ROWS: "same clusters"}.get(
            str(reader.method(name).outputs.margin), "cells of the second view"
        ),
        "numbers": order.tolist(),
        "names": [names[other] for other in order],
        "top": np.column_stack(np.divmod(top, len(order))).tolist(),
        "is_cut": surprise.shape != counts.shape,
    }


def _thinned(objectives: list[float]) -> list[float]:
    places = np.linspace(0, len(objectives) - 1, min(len(objectives), MOST_RESTARTS))
    return list(np.sort(objectives)[places.round().astype(int)].tolist())
