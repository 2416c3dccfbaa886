"""A short tree over many leaves. The binary tree that a method builds is too deep to read."""

import math
from typing import NamedTuple

import numpy as np

from narrows.model.summary import Columns
from narrows.taxonomy.sweep.lineage import children_of

MOST_CHILDREN = 12
# The cosine between the halves of a group is at least the first. At the top of the tree, a group
# below the second is also taken apart, as long as that level stays short.
LEAST_COSINE, CLEAR_COSINE = 0.05, 0.15
MOST_AT_TOP = 12
MOST_SIDE_BY_SIDE = 48  # A longer level could not be read, so unrelated leaves then share a group.


class Grouping(NamedTuple):
    """The themes by id. The leaves come first, and have the numbers of their clusters."""

    parent: list[int]  # -1 at the top
    node: list[int]  # the same rows' node in the binary tree


def _parts(leaves: int) -> int:
    """Return the number of children that reaches some leaves in the fewest, equally wide levels."""
    levels = math.ceil(math.log(leaves, MOST_CHILDREN) - 1e-9)
    return leaves if levels < 2 else math.ceil(leaves ** (1 / levels))


def _children(nodes: Columns, below: dict[int, list[int]], top: int, leaves: int) -> list[int]:
    """Undo the last merges in a node, until it has enough parts and each belongs together."""
    parts = [*below[top]]

    def undo(node: int) -> None:
        parts.remove(node)
        parts.extend(below[node])

    has_cosines = "cosine" in nodes
    if top >= 0 or leaves <= MOST_CHILDREN or not has_cosines:
        while len(parts) < _parts(leaves):
            undo(min(parts, key=nodes["last_k"].__getitem__))
    while has_cosines and len(parts) < MOST_SIDE_BY_SIDE:
        groups = [part for part in parts if part in below]
        if not groups:
            break
        loosest = min(groups, key=nodes["cosine"].__getitem__)
        has_room = top < 0 and len(parts) < MOST_AT_TOP
        if nodes["cosine"][loosest] >= (CLEAR_COSINE if has_room else LEAST_COSINE):
            break
        undo(loosest)
    return parts


def grouping(nodes: Columns) -> Grouping:
    """Choose a few levels from a tree's table of nodes. A leaf that is like no other is alone."""
    below = dict(children_of(nodes["parent"]))
    width = np.zeros(len(nodes["parent"]) + 1, int)
    for node, parent in reversed([*enumerate(nodes["parent"].tolist())]):
        width[node] = width[node] or 1
        width[parent] += width[node]  # The last element stands for the root.
    found = Grouping([-1] * width[-1], [0] * width[-1])
    pending = [(-1, -1)]
    for theme, top in pending:
        parts = _children(nodes, below, top, width[top])
        for part in sorted(parts, key=lambda node: (-nodes["size"][node], node)):
            if width[part] == 1:
                leaf = nodes["leaf"][part]
                found.parent[leaf], found.node[leaf] = theme, part
            else:
                pending.append((len(found.parent), part))
                found.parent.append(theme)
                found.node.append(part)
    return found


def main_grouping(nodes: Columns, leaf_nodes: list[int]) -> Grouping:
    """Return the main tree of a partial hierarchy, whose leaves are the given nodes."""
    found = Grouping([-1] * len(leaf_nodes), list(leaf_nodes))
    for theme, node in enumerate(found.node):  # The list grows as groups are met.
        above = int(nodes["parent"][node])
        if above >= 0 and nodes["main"][above] and above not in leaf_nodes:
            if above not in found.node:
                found.node.append(above)
                found.parent.append(-1)
            found.parent[theme] = found.node.index(above)
    return found
