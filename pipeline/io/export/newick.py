"""A hierarchy as a Newick tree."""

from collections import defaultdict
from typing import Any

from narrows.model.summary import Columns, as_rows


def _label(node: dict[str, Any]) -> str:
    """Always quoted, so that no bracket, comma or colon in a term is read as structure."""
    text = " ".join(f"{node['node']} {node['terms']}".split())
    return "'" + "".join(c for c in text if c.isprintable()).replace("'", "''") + "'"


def newick(hierarchy: Columns) -> bytes:
    """Roots and unattached nodes hang under `all`, at k = 1. A branch's length is a step in k."""
    nodes = as_rows(hierarchy)
    born = {None: 1} | {node["node"]: node["k"] for node in nodes}
    below: dict[str | None, list[str]] = defaultdict(list)

    def group(name: str | None) -> str:
        return f"({','.join(reversed(below.pop(name)))})" if name in below else ""

    for node in reversed(nodes):  # Parents come first in the table.
        length = node["k"] - born[node["parent"]]
        below[node["parent"]].append(f"{group(node['node'])}{_label(node)}:{length}")
    return f"{group(None)}all;\n".encode()
