"""Encoding a cluster hierarchy as a Newick tree."""

from collections import defaultdict
from typing import Any

from narrows.model.summary import Columns, as_rows


def _label(node: dict[str, Any]) -> str:
    """Return a node's label, quoted so that punctuation in a term is not read as structure."""
    text = " ".join(f"{node['node']} {node.get('name', node['terms'])}".split())
    return "'" + "".join(c for c in text if c.isprintable()).replace("'", "''") + "'"


def newick(hierarchy: Columns) -> bytes:
    """Return a hierarchy table as a Newick tree in UTF-8.

    Roots and unattached nodes become children of a node `all` at k = 1. The length of a branch is
    the difference in k between a node and its parent.
    """
    nodes = as_rows(hierarchy)
    k_of = {None: 1} | {node["node"]: node["k"] for node in nodes}
    children: dict[str | None, list[str]] = defaultdict(list)

    def pop_children(name: str | None) -> str:
        return f"({','.join(reversed(children.pop(name)))})" if name in children else ""

    for node in reversed(nodes):  # Parents come first in the table.
        length = node["k"] - k_of[node["parent"]]
        children[node["parent"]].append(f"{pop_children(node['node'])}{_label(node)}:{length}")
    return f"{pop_children(None)}all;\n".encode()
