"""The reader of must-link, cannot-link and seed constraints.

Each line of the table holds two ids and "must" or "cannot", or an id, its label and "seed".
"""

import re
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array, csr_array

from narrows.errors import InputError
from narrows.io.locate.files import to_nfc
from narrows.io.options import ReadOptions
from narrows.io.tables.delimited import open_delimited

_KIND = re.compile(r"(must|cannot)(?:[ _-]?link)?|(seed)", re.IGNORECASE)
_FORM = "Write lines such as a,b,must or a,c,cannot or a,sport,seed."
_SEED_HEADERS = ("label", "seed", "class", "cluster")

Line = tuple[str, str, str, str]  # the position for messages, the kind, and the other two fields


def _kind(cell: str) -> str | None:
    return (match[1] or match[2]).lower() if (match := _KIND.fullmatch(cell)) else None


def _lines(path: Path, encoding: str, ids: Container[str]) -> Iterator[Line]:
    """Yield the constraints of a file. Its header is optional, and any column may hold the kind."""
    table = open_delimited(path, ReadOptions.parse({"encoding": encoding}), "id")
    rows = [
        (b.place(r), [to_nfc(c.strip()) for c in cells])
        for b in table.batches
        for r, cells in enumerate(b.cells.tolist())
    ]
    header = [*map(to_nfc, table.header)]
    if len(header) == 2 and header[1].lower() in _SEED_HEADERS:
        yield from ((place, "seed", name, label) for place, (name, label) in rows if label)
        return
    if len(header) != 3:
        raise InputError(
            f"{path} has {len(header)} columns. {_FORM} Seeds alone may be a table headed id,label."
        )
    if any(cell in ids for cell in header) or (not rows and any(map(_kind, header))):
        rows.insert(0, (f"{path}, first line", header))
    field = max((2, 0, 1), key=lambda j: sum(_kind(cells[j]) is not None for _, cells in rows))
    for place, cells in rows:
        if (kind := _kind(cells[field])) is None:
            raise InputError(f"{place}: {cells[field]!r} is not must, cannot or seed. {_FORM}")
        first, second = cells[:field] + cells[field + 1 :]
        if not second:
            raise InputError(f"{place} has an empty field. {_FORM}")
        yield place, kind, first, second


def read_constraints(
    path: Path, ids: Sequence[str], encoding: str
) -> tuple[csr_array | None, list[str] | None]:
    """Return the links between rows and the seed label of each row, or None for either if absent.

    The links are a symmetric (rows, rows) matrix with 1 for a must-link and -1 for a cannot-link.
    A row that is not a seed has the label "".
    """
    row_of = {to_nfc(name): row for row, name in enumerate(ids)}
    lines = list(_lines(path, encoding, row_of))
    if not lines:
        raise InputError(f"{path} holds no constraint. {_FORM}")
    unknown: dict[str, str] = {}  # the first position of each id that the input lacks
    for place, kind, first, second in lines:
        for name in [first] if kind == "seed" else [first, second]:
            if name not in row_of:
                unknown.setdefault(name, place)
    if names := list(unknown):
        raise InputError(
            f"{unknown[names[0]]}: the input has no row {names[0]!r}. In all {len(names):,} ids "
            f"are unknown: {', '.join(map(repr, names[:5]))}. Its ids look like {ids[0]!r}."
        )
    # A seed is a must-link to one more node, which stands for its label.
    labels = dict.fromkeys(label for _, kind, _, label in lines if kind == "seed")
    node_of = {label: node for node, label in enumerate(labels, len(ids))}
    pairs = np.array([(row_of[a], (node_of if k == "seed" else row_of)[b]) for _, k, a, b in lines])
    kinds = np.array([kind for _, kind, _, _ in lines])
    node_names = [*map(repr, ids), *(f"the seed label {label!r}" for label in labels)]
    _refuse_contradictions(path, pairs, kinds != "cannot", node_names, len(ids))
    seed_of = {row_of[name]: label for _, kind, name, label in lines if kind == "seed"}
    seeds = [seed_of.get(row, "") for row in range(len(ids))] if labels else None
    distinct = pairs[:, 0] != pairs[:, 1]
    must = _graph(pairs[distinct & (kinds == "must")], len(ids))
    cannot = _graph(pairs[distinct & (kinds == "cannot")], len(ids))
    links = (must - cannot).sorted_indices() if must.nnz + cannot.nnz else None
    return links, seeds


def _graph(pairs: np.ndarray, nodes: int) -> csr_array:
    """Return the symmetric 0/1 adjacency matrix of the edges in `pairs`, (edges, 2)."""
    edges = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(nodes, nodes))
    return csr_array((edges + edges.T) > 0, dtype=float)


def _refuse_contradictions(
    path: Path, pairs: np.ndarray, joins: np.ndarray, names: list[str], rows: int
) -> None:
    """Raise an error if must-links connect a cannot-link pair or two different seed labels.

    The first `rows` nodes are rows and the others are seed labels. `joins` marks the pairs that are
    must-links or seeds. The message shows a shortest chain between the two nodes.
    """
    from scipy.sparse.csgraph import breadth_first_order, connected_components  # slow to import

    together = _graph(pairs[joins], len(names))
    component = connected_components(together, directed=False)[1]
    labels = rows + np.argsort(component[rows:], kind="stable")
    apart = np.vstack([pairs[~joins], np.column_stack([labels[:-1], labels[1:]])])
    if len(clashes := apart[component[apart[:, 0]] == component[apart[:, 1]]]):
        first, last = clashes[0]
        chain = [last]
        predecessor = breadth_first_order(together, first, directed=False)[1]
        while chain[-1] != first:
            chain.append(predecessor[chain[-1]])
        raise InputError(
            f"{path} contradicts itself: {names[first]} and {names[last]} must stay apart, but are "
            f"joined by {' = '.join(names[node] for node in reversed(chain))}. Drop one of those "
            "lines."
        )
