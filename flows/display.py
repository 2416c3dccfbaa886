"""Results as text for a terminal."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from narrows.analysis.oddities import is_swollen, shortage, swelling
from narrows.analysis.terms import SEPARATOR
from narrows.methods.registry import find_method
from narrows.model.summary import Summary

SHOWN_TERMS = 7


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def k_ranges(ks: Iterable[int]) -> str:
    """Sorted numbers as -k takes them: 2..5,10."""
    spans: list[list[int]] = []
    for k in ks:
        if spans and spans[-1][1] == k - 1:
            spans[-1][1] = k
        else:
            spans.append([k, k])
    return ",".join(str(low) if low == high else f"{low}..{high}" for low, high in spans)


def _number(value: float | None, digits: int) -> str:
    return "-" if value is None or math.isnan(value) else f"{value:.{digits}f}"


def levels_table(summaries: dict[str, Summary]) -> Iterator[str]:
    """The best run at each k, with the methods side by side."""
    ks = sorted({int(k) for summary in summaries.values() for k in summary.levels["k"]})
    columns = [["k", *map(str, ks)]]
    for method, summary in summaries.items():
        objective = find_method(method).objective
        yield f"{method}: {objective.name}{f', in {objective.unit}' if objective.unit else ''}"
        for name, title, digits in ("objective", method, 4), ("ami", "AMI", 3):
            if name in summary.levels:
                at = dict(zip(summary.levels["k"], summary.levels[name], strict=True))
                columns.append([title, *(_number(at.get(k), digits) for k in ks)])
    yield from table(list(zip(*columns, strict=True)))


def tree(summary: Summary) -> Iterator[str]:
    """The hierarchy. A cluster and its only child share a line, which shows the last of them."""
    nodes = summary.nodes
    children: dict[int, list[int]] = defaultdict(list)
    for node, parent in enumerate(nodes["parent"].tolist()):
        children[parent].append(node)

    pending = [(root, "", "") for root in reversed(children[-1])]
    while pending:
        first, branch, indent = pending.pop()
        last = first
        while len(children[last]) == 1:
            last = children[last][0]
        ks = f"{nodes['k'][first]}" + (f"..{nodes['k'][last]}" if last != first else "")
        terms = SEPARATOR.join(nodes["terms"][last].split(SEPARATOR)[:SHOWN_TERMS]) or "(no terms)"
        yield f"{branch}{terms}  [k={ks} #{nodes['cluster'][last]}, {nodes['size'][last]:,} rows]"
        for place, child in enumerate(reversed(children[last])):
            fork, stem = ("├─ ", "│  ") if place else ("└─ ", "   ")
            pending.append((child, indent + fork, indent + stem))


def cautions(summaries: dict[str, Summary]) -> Iterator[str]:
    for name, summary in summaries.items():
        nodes, method = summary.nodes, find_method(name)
        sizes = {int(k): nodes["size"][nodes["k"] == k] for k in summary.levels["k"]}
        if swollen := {k: s.max() / s.sum() for k, s in sizes.items() if is_swollen(s, k)}:
            yield swelling(method, f"at k={k_ranges(swollen)}", min(swollen.values()))
        if short := [k for k in sizes if len(sizes[k]) < k]:
            yield shortage(method, f"at k={k_ranges(short)}")


def overview(summaries: dict[str, Summary]) -> Iterator[str]:
    for method, summary in summaries.items():
        yield f"Themes found by {method}"
        yield from tree(summary)
        yield ""
    yield from levels_table(summaries)
