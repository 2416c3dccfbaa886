"""A table of constraints: on each line two ids and must or cannot, or an id, its label and seed."""

import re
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from narrows.errors import InputError
from narrows.io.locate.files import composed
from narrows.io.options import ReadOptions
from narrows.io.tables.delimited import open_delimited

_KIND = re.compile(r"(must|cannot)(?:[ _-]?link)?|(seed)", re.IGNORECASE)
_FORM = "Write lines such as a,b,must or a,c,cannot or a,sport,seed."
_SEED_HEADERS = ("label", "seed", "class", "cluster")

Line = tuple[str, str, str, str]  # its place, its kind, and its other two fields


def _kind(cell: str) -> str | None:
    return (match[1] or match[2]).lower() if (match := _KIND.fullmatch(cell)) else None


def _lines(path: Path, encoding: str, ids: Container[str]) -> Iterator[Line]:
    table = open_delimited(path, ReadOptions.parse({"encoding": encoding}), "id")
    rows = [
        (b.place(r), [composed(c.strip()) for c in cells])
        for b in table.batches
        for r, cells in enumerate(b.cells.tolist())
    ]
    header = [*map(composed, table.header)]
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
    """The links between rows, and each row's seed label."""
    row_of = {composed(name): row for row, name in enumerate(ids)}
    lines = list(_lines(path, encoding, row_of))
    if not lines:
        raise InputError(f"{path} holds no constraint. {_FORM}")
    unknown = [
        (place, name)
        for place, kind, *names in lines
        for name in names[: 1 + (kind != "seed")]
        if name not in row_of
    ]
    if unknown:
        names = list(dict.fromkeys(name for _, name in unknown))
        raise InputError(
            f"{unknown[0][0]}: the input has no row {names[0]!r}. In all {len(names):,} ids are "
            f"unknown: {', '.join(map(repr, names[:5]))}. Its ids look like {ids[0]!r}."
        )
    # A seed is a must-link to one more node, which stands for its label.
    labels = {
        name: len(ids) + n
        for n, name in enumerate(dict.fromkeys(b for _, kind, _, b in lines if kind == "seed"))
    }
    pairs = np.array(
        [(row_of[a], (labels if kind == "seed" else row_of)[b]) for _, kind, a, b in lines]
    )
    kinds = np.array([kind for _, kind, _, _ in lines])
    _refuse_contradictions(
        path,
        pairs,
        kinds != "cannot",
        [*map(repr, ids), *(f"the seed label {name!r}" for name in labels)],
        len(ids),
    )
    seeds = [""] * len(ids)
    for (_, kind, _, label), (row, _) in zip(lines, pairs, strict=True):
        seeds[row] = label if kind == "seed" else seeds[row]
    must, cannot = (
        _graph(pairs[(kinds == kind) & (pairs[:, 0] != pairs[:, 1])], len(ids))
        for kind in ("must", "cannot")
    )
    return (
        must - cannot
    ).sorted_indices() if must.nnz + cannot.nnz else None, seeds if labels else None


def _graph(pairs: np.ndarray, nodes: int) -> csr_array:
    edges = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(nodes, nodes))
    return csr_array((edges + edges.T) > 0, dtype=float)


def _refuse_contradictions(
    path: Path, pairs: np.ndarray, joins: np.ndarray, names: list[str], rows: int
) -> None:
    together = _graph(pairs[joins], len(names))
    component = connected_components(together, directed=False)[1]
    labels = rows + np.argsort(component[rows:], kind="stable")
    apart = np.vstack([pairs[~joins], np.column_stack([labels[:-1], labels[1:]])])
    if len(clashes := apart[component[apart[:, 0]] == component[apart[:, 1]]]):
        first, last = clashes[0]
        chain = [clashes[0][1]]
        before = breadth_first_order(together, first, directed=False)[1]
        while chain[-1] != first:
            chain.append(before[chain[-1]])
        raise InputError(
            f"{path} contradicts itself: {names[first]} and {names[last]} must stay apart, but are "
            f"joined by {' = '.join(names[node] for node in reversed(chain))}. Drop one of those "
            "lines."
        )
