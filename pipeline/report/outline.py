"""A taxonomy as the report and the figures lay it out, with the clusters at any other k."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from narrows.model.summary import as_rows
from narrows.model.taxonomy import TOP
from narrows.query.reader import SweepReader
from narrows.query.themes import as_placed, themes_in
from narrows.report.grades import Grade, distinctness_grade, graded_distinctness, support_grade
from narrows.taxonomy.naming.names import Namer, term_names
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import SEPARATOR

ROOT = ""


@dataclass
class Item:
    id: str
    name: str
    terms: list[str]
    size: int
    support: float | None
    typical: list[int]  # rows, by their places in the input
    label: str  # what an export calls it
    distinctness: float | None = None
    description: str = ""
    example: str = ""
    is_new: bool = False  # whether the last update found it
    notes: list[str] = field(default_factory=list)
    place: float = 0  # from 0 to 1, which sets its order and its colour
    support_grade: Grade = field(init=False)
    distinctness_grade: Grade = field(init=False)

    def __post_init__(self) -> None:
        self.support_grade = support_grade(self.support)
        self.distinctness_grade = distinctness_grade(self.distinctness)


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

    def plain(self) -> dict[str, Any]:
        """Return it as the scripts of a page take it."""
        return vars(self) | {"items": {id: vars(item) for id, item in self.items.items()}}

    def spread(self) -> None:
        """Space the leaves evenly, and put each group among its leaves."""
        leaves = self.leaves()
        for rank, leaf in enumerate(leaves):
            leaf.place = round(rank / len(leaves), 4)
        for group in self.children.keys() - {ROOT}:
            places = [leaf.place for leaf in self.leaves(group)]
            self.items[group].place = round(float(np.mean(places)), 4)


def outline_of(taxonomy: Taxonomy) -> Outline:
    terms = taxonomy.listed_terms(taxonomy.state.themes)
    distinctness = graded_distinctness(taxonomy)
    items = {}
    for id, theme in taxonomy.state.themes.items():
        facts = theme.name, terms[id], taxonomy.sizes[id], theme.support, taxonomy.examples(id)
        items[str(id)] = Item(
            str(id),
            *facts,
            label=f"theme {id}",
            distinctness=distinctness.get(id),
            description=theme.description,
            example=theme.example,
        )
        if part := taxonomy.arrivals.get(id):
            items[str(id)].is_new = part == len(taxonomy.state.parts) - 1
            items[str(id)].notes = [f"First found in {taxonomy.state.parts[part].name}."]
    children = {
        ROOT if group == TOP else str(group): [str(theme) for theme in below]
        for group, below in taxonomy.children.items()
    }
    outline = Outline(items, children, {}, taxonomy.rows)
    outline.spread()
    return outline


def _same_items(reader: SweepReader, method: str, outline: Outline) -> list[str | None]:
    """Return the item that has the very rows of each cluster at each k, if one has."""
    clusters = reader.summary(method).clusters
    if reader.sweep.themes and reader.config(method).is_tree:
        below = reader.taxonomy().state.leaves_below
        by_leaves = {tuple(leaves): str(theme) for theme, leaves in below.items()}
        return [by_leaves.get(tuple(themes)) for themes in themes_in(reader, clusters)]
    by_facts = {(item.size, SEPARATOR.join(item.terms)): id for id, item in outline.items.items()}
    return [by_facts.get((row["size"], row["terms"])) for row in as_rows(clusters)]


def with_levels(reader: SweepReader, method: str) -> Outline:
    """Return a method's outline with its clusters at every k. One that is a theme is that item."""
    outline = outline_of(reader.taxonomy(method))
    summary = reader.summary(method)
    leaves = [str(id) for id in (reader.leaf_ids if reader.sweep.themes else range(summary.leaf_k))]
    namers = defaultdict[int, Namer](Namer)
    clusters = as_rows(as_placed(reader, method, summary.clusters))
    for row, same in zip(clusters, _same_items(reader, method, outline), strict=True):
        k, cluster = row["k"], row["cluster"]
        id = leaves[cluster] if k == summary.leaf_k else same
        if id is None or id in outline.levels.get(k, ()):
            id = f"{k}-{cluster}"
            terms = row["terms"].split(SEPARATOR) if row["terms"] else []
            typical = [place for place in row["typical"] if place >= 0]
            facts = namers[k].name(term_names(terms)), terms, row["size"], row["support"], typical
            outline.items[id] = Item(id, *facts, label="")
        if not reader.sweep.themes and (k == summary.leaf_k or "-" in id):
            figures = reader.method(method).outputs.cluster_columns
            outline.items[id].label = f"cluster {cluster} at k = {k}"
            outline.items[id].notes = [f"{name.replace('_', ' ')} {row[name]}" for name in figures]
        outline.levels.setdefault(k, []).append(id)

    # Each cluster lies at the mean place of its rows' leaves.
    of_leaf = np.array([outline.items[id].place for id in outline.levels[summary.leaf_k]])
    of_row = of_leaf[summary.labels[list(outline.levels).index(summary.leaf_k)]]
    for ids, labels in zip(outline.levels.values(), summary.labels, strict=True):
        places = np.bincount(labels + 1, of_row)[1:] / np.bincount(labels + 1)[1:]
        for id, place in zip(ids, places.round(4).tolist(), strict=True):
            outline.items[id].place = place
    return outline
