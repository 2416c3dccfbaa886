"""The choice of the nodes that form the main tree.

A sweep over many k yields conflicting groupings of the same themes, and groupings that exist only
because k had to grow by one. The main tree has the clusters of one k as its leaves. Above them it
has the best supported groupings that are compatible with each other and whose parts are closer to
each other than to their siblings.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Floats, Ints
from narrows.kernels.elementary import logs
from narrows.model.summary import Columns
from narrows.taxonomy.sweep.lineage import Node, children_of

# Sampling noise alone can make a pair of three equidistant clusters score 0.85, so this is lower.
MAX_LOOSENESS = 0.8

Leaves = frozenset[int]  # indices into the list of leaves


def separation(means: csr_array, are_counts: bool) -> Floats:
    """Return the distances between all rows: Bhattacharyya for counts, else squared Euclidean."""
    if are_counts:
        roots = csr_array(means / means.sum(axis=1)[:, None]).sqrt()
        return -logs(np.maximum((roots @ roots.T).toarray(), 1e-9))
    products = (means @ means.T).toarray()
    return np.asarray(products.diagonal() + products.diagonal()[:, None] - 2 * products)


def main_nodes(
    nodes: Sequence[Node], leaves: Sequence[int], weights: Floats, distances: Floats
) -> set[int]:
    """Return the nodes of the main tree: the leaves, and the compatible groups that are not loose.

    `weights` gives each node's support, and `distances` has shape (leaves, leaves). A group's
    looseness is the distance between its parts over that to its siblings. The loosest group is
    dropped until none exceeds `MAX_LOOSENESS`.
    """
    groups = _consensus(nodes, leaves, weights)
    while groups:
        looseness = _looseness(groups, distances)
        loosest = max(groups, key=looseness.__getitem__)
        if looseness[loosest] <= MAX_LOOSENESS:
            break
        del groups[loosest]
    return {*leaves, *groups}


def _consensus(nodes: Sequence[Node], leaves: Sequence[int], weights: Floats) -> dict[int, Leaves]:
    """Return the leaves of each node in a greedy consensus tree: any two are disjoint or nested."""
    held: dict[int, Leaves] = defaultdict(frozenset)
    for place, leaf in enumerate(leaves):
        for ancestor in nodes[leaf].ancestors.keys() - leaves:
            held[ancestor] |= {place}

    def is_within(inner: int, outer: int) -> bool:
        return held[inner] < held[outer] and outer in nodes[inner].ancestors

    groups: dict[int, Leaves] = {}
    for node in sorted(held, key=lambda node: (-weights[node], node)):
        overlaps = (other for other in groups if held[node] & held[other])
        if len(held[node]) > 1 and all(is_within(node, o) or is_within(o, node) for o in overlaps):
            groups[node] = held[node]
    return groups


def _looseness(groups: dict[int, Leaves], distances: Floats) -> dict[int, float]:
    """Return, for each group, the mean distance between its parts over that to its siblings."""
    path: list[list[int]] = [[-1] for _ in distances]  # each leaf's groups, from the top down
    for node in sorted(groups, key=lambda node: -len(groups[node])):
        for leaf in groups[node]:
            path[leaf].append(node)
    ratios = {}
    for node, members in groups.items():
        inner = sorted(members)
        depth = path[inner[0]].index(node)
        around = groups.get(path[inner[0]][depth - 1], frozenset(range(len(distances))))
        # This names the child of the node that each leaf is under, or the leaf itself if it is one.
        part = np.array([[*path[leaf], -1 - leaf][depth + 1] for leaf in inner])
        within = distances[np.ix_(inner, inner)][part != part[:, None]].mean()
        outer = distances[np.ix_(inner, sorted(around - members))]
        ratios[node] = float(within / outer.mean()) if outer.any() else 0.0
    return ratios


def parents(nodes: Sequence[Node], main: set[int]) -> Ints:
    """Return each node's parent, or -1 if it has no ancestor.

    The parent is the smallest ancestor in the main tree or, failing that, the smallest of all.
    """
    return np.array([
        min(node.ancestors, key=lambda n: (n not in main, nodes[n].size), default=-1)
        for node in nodes
    ])  # fmt: skip


def main_tree(nodes: Columns) -> dict[int, list[int]]:
    """Return the children of each node of the main tree, with the roots listed under -1.

    A main node whose parent is not main has no main ancestor, and so is a root.
    """
    main, parent = nodes["main"], nodes["parent"]
    children = children_of(np.where(main, np.where(main[parent], parent, -1), -2))
    children.pop(-2, None)  # -2 stood for the parent of every node outside the main tree.
    return children
