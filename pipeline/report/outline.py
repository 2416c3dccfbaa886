"""What the report and the figures show as themes: one name and one set of numbers for each.

They are a sweep's named themes if it has any, and otherwise one method's clusters at every k.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from narrows.hierarchy.main_tree import main_tree
from narrows.model.summary import as_rows
from narrows.query.reader import SweepReader
from narrows.query.theme_rows import ThemeRows
from narrows.summary.terms import SEPARATOR, TERMS
from narrows.themes.grouping import grouping
from narrows.themes.names import Namer, term_names

ROOT = ""
TYPICAL_RANKS = (
    0.02,
    0.1,
    0.25,
)  # A theme's examples are at these places in the order of its rows' fit.


@dataclass
class Item:
    id: str
    name: str
    terms: list[str]
    size: int
    support: float | None
    typical: list[int]  # rows, by their places in the input
    label: str  # what an export calls it
    notes: list[str] = field(default_factory=list)
    place: float = 0  # from 0 to 1, which sets its order and its colour


@dataclass
class Outline:
    items: dict[str, Item]
    children: dict[str, list[str]]  # the tree, whose top is below ROOT
    levels: dict[int, list[str]]  # the clusters at each k, in the order of their numbers
    rows: int

    def walk(self, top: str = ROOT, depth: int = 0) -> Iterator[tuple[Item, int]]:
        """Yield each item of the tree with its depth, followed by those below it."""
        pending = [(child, depth) for child in reversed(self.children.get(top, []))]
        while pending:
            id, depth = pending.pop()
            yield self.items[id], depth
            pending += [(child, depth + 1) for child in reversed(self.children.get(id, []))]

    def leaves(self, top: str = ROOT) -> list[Item]:
        return [item for item, _ in self.walk(top) if item.id not in self.children]

    def spread(self) -> None:
        """Space the leaves evenly, and put each group among its leaves."""
        for rank, leaf in enumerate(leaves := self.leaves()):
            leaf.place = round(rank / len(leaves), 4)
        for group in self.children.keys() - {ROOT}:
            self.items[group].place = round(
                float(np.mean([i.place for i in self.leaves(group)])), 4
            )


def _of_themes(reader: SweepReader) -> Outline:
    tables, rows = reader.themes, ThemeRows(reader)
    order = np.lexsort((-rows.placement.fit, themes := rows.themes))
    ordered, terms, below = themes[order], tables.first_terms(TERMS), tables.leaves_below()

    def typical(leaf: int) -> list[int]:
        start, stop = np.searchsorted(ordered, [leaf, leaf + 1]).tolist()
        places = [start + max(n, int(r * (stop - start))) for n, r in enumerate(TYPICAL_RANKS)]
        return [int(order[place]) for place in places if place < stop]

    items = {}
    for row in as_rows(tables.themes):
        theme, leaves = row["theme"], below[row["theme"]]
        apart = leaves[:: -(-len(leaves) // 3)]
        examples = (
            typical(theme) if leaves == [theme] else [r for t in apart for r in typical(t)[:1]]
        )
        facts = row["name"], terms[theme], row["size"], row["support"], examples
        items[str(theme)] = Item(str(theme), *facts, f"theme {theme}")
    children = {ROOT if t < 0 else str(t): [*map(str, own)] for t, own in tables.children().items()}
    outline = Outline(items, children, {}, reader.state.rows)
    outline.spread()
    return outline


def _of_clusters(reader: SweepReader, name: str) -> Outline:
    summary, is_tree, namers = (
        reader.summaries[name],
        reader.config(name).is_tree,
        defaultdict[int, Namer](Namer),
    )
    outline, nodes = (
        Outline({}, {}, defaultdict(list), summary.labels.shape[1]),
        as_rows(summary.nodes),
    )
    of_node: dict[int, str] = {}

    def add(row: dict[str, Any], terms: str) -> str:
        id, listed = f"{row['k']}-{row['cluster']}", terms.split(SEPARATOR) if terms else []
        facts = namers[row["k"]].name(term_names(listed)), listed, row["size"], row["support"]
        typical = [place for place in row["typical"] if place >= 0]
        notes = [
            f"{n.replace('_', ' ')} {row[n]}" for n in reader.method(name).outputs.cluster_columns
        ]
        outline.items[id] = Item(
            id, *facts, typical, f"cluster {row['cluster']} at k = {row['k']}", notes
        )
        return id

    # The tree shows a node by its cluster among the leaves, or else by its first.
    for row in sorted(as_rows(summary.clusters), key=lambda row: row["k"] != summary.leaf_k):
        is_known = is_tree and row["node"] in of_node  # A tree's node has the same rows at every k.
        outline.levels[row["k"]].append(
            of_node[row["node"]] if is_known else add(row, row["terms"])
        )
        of_node.setdefault(row["node"], outline.levels[row["k"]][-1])
    below = main_tree(summary.nodes)
    if is_tree:
        parents, chosen = grouping(summary.nodes)
        below = defaultdict(list)
        for parent, node in sorted(
            zip(parents, chosen, strict=True), key=lambda p: -nodes[p[1]]["size"]
        ):
            below[chosen[parent] if parent >= 0 else -1].append(node)
            of_node[node] = of_node.get(node) or add(nodes[node], nodes[node]["own_terms"])
    outline.children = {
        of_node.get(top, ROOT): [of_node[n] for n in own] for top, own in below.items() if own
    }
    outline.levels = dict(sorted(outline.levels.items()))
    outline.spread()
    _place_levels(outline, reader, name)
    return outline


def _place_levels(outline: Outline, reader: SweepReader, name: str) -> None:
    """Put each cluster at the mean place of its rows' leaves."""
    summary = reader.summaries[name]
    of_leaf = np.array([outline.items[id].place for id in outline.levels[summary.leaf_k]])
    of_row = of_leaf[summary.labels[[*outline.levels].index(summary.leaf_k)]]
    for ids, labels in zip(outline.levels.values(), summary.labels, strict=True):
        places = np.bincount(labels + 1, of_row)[1:] / np.bincount(labels + 1)[1:]
        for id, place in zip(ids, places.round(4).tolist(), strict=True):
            outline.items[id].place = place


def cluster_outline(reader: SweepReader, name: str) -> Outline:
    """Return a method's clusters at every k. Those that are named themes have their names."""
    outline = _of_clusters(reader, name)
    if reader.sweep.themes:
        found, summary = reader.as_found().themes.names(), reader.summaries[name]
        names, node_of = found | reader.themes.names(), grouping(summary.nodes).node
        of_node = {node: names[theme] for theme, node in enumerate(node_of)}
        for row in as_rows(summary.clusters):
            item = outline.items[outline.levels[row["k"]][row["cluster"]]]
            item.name = of_node.get(row["node"], item.name)
    return outline


def outline_of(reader: SweepReader, name: str) -> Outline:
    return _of_themes(reader) if reader.sweep.themes else _of_clusters(reader, name)
