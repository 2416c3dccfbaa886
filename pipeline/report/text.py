"""Results as text for a terminal."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from narrows.hierarchy.lineage import node_name
from narrows.hierarchy.main_tree import main_tree
from narrows.matrix.kinds import GROUP, LABEL
from narrows.metrics.titles import level_titles
from narrows.model.method import Metric
from narrows.model.summary import Recommendation, Summary, as_rows
from narrows.query.analogies import analogies, has_analogies
from narrows.query.blocks import blocks
from narrows.query.method_comparison import MethodComparison, compare_methods
from narrows.query.reader import SweepReader
from narrows.summary.terms import SEPARATOR, first_terms
from narrows.wording import counted, text_table

SHOWN_TERMS = 6
SHOWN_CELLS = 5


def _number(value: float | None, digits: int) -> str:
    return "-" if value is None else f"{value:z.{digits}f}"


def _cells(row: dict[str, Any], metrics: dict[str, Metric]) -> list[str]:
    return [_number(row[name], figure.decimals) for name, figure in metrics.items()]


def levels_table(reader: SweepReader, method: str) -> Iterator[str]:
    summary = reader.summary(method)
    titles = level_titles(reader.method(method), summary)
    yield f"{method}: {summary.objective}"
    if "held_out" in titles:
        yield f"held-out: the gain over one cluster on rows left out, as {summary.held_out_unit}"
    rows = [
        [f"{'* ' * (level['k'] == summary.recommendation.k)}{level['k']}", *_cells(level, titles)]
        for level in as_rows(summary.levels)
    ]
    yield from text_table([["k", *(metric.title for metric in titles.values())], *rows])


def tree(summary: Summary) -> Iterator[str]:
    nodes = as_rows(summary.nodes)
    children = main_tree(summary.nodes)
    clusters = as_rows(summary.clusters)
    leaves = {c["node"]: c for c in clusters if c["k"] == summary.leaf_k}
    pending = [(root, "", "") for root in reversed(children[-1])]
    while pending:
        number, branch, indent = pending.pop()
        node = nodes[number]
        metadata = [node_name(node["k"], node["cluster"]), counted(node["size"], "row")]
        if node["last_k"] > node["k"]:
            metadata[0] += f" to k={node['last_k']}"
        if (leaf := leaves.get(number)) and leaf["size"] != node["size"]:
            metadata[1] += f" and {leaf['size']:,} at k={leaf['k']}"
        if node["support"] is not None:
            metadata.append(f"support {node['support']:.0%}")
        if node["parent"] < 0 and node["sources"]:
            metadata.append(f"unattached, from {node['sources']}")
        terms = first_terms(node["terms"], SHOWN_TERMS)
        mark = f"#{leaf['cluster']} " if leaf else ""
        yield f"{branch}{mark}{terms}  [{', '.join(metadata)}]"
        for place, child in enumerate(reversed(children[number])):
            fork, stem = ("├─ ", "│  ") if place else ("└─ ", "   ")
            pending.append((child, indent + fork, indent + stem))


def surprises(reader: SweepReader, method: str) -> Iterator[str]:
    k = reader.summary(method).leaf_k
    yield f"The most surprising cells of the table of {method} at k={k}"
    for cell in as_rows(
        {name: cells[:SHOWN_CELLS] for name, cells in blocks(reader, method, k).items()}
    ):
        other = "" if reader.method(method).outputs.margin == LABEL else f"#{cell['other']}: "
        yield (
            f"#{cell['cluster']} with {other}{first_terms(cell['other_terms'], SHOWN_TERMS)}  "
            f"[{cell['count']:,.0f} against {cell['expected']:,.0f} expected]"
        )


def analogy_lines(reader: SweepReader, method: str) -> Iterator[str]:
    k, by_word = reader.summary(method).leaf_k, reader.dataset.rows_are_words
    yield f"The clusters of {method} at k={k}, as analogies"
    for analogy in analogies(reader, method, k):
        mark = "  [leftover]" * analogy.is_leftover
        yield f"#{analogy.cluster} shared: {first_terms(analogy.shared, SHOWN_TERMS)}{mark}"
        width = max(map(len, analogy.parts))
        for name, part in analogy.parts.items():
            shown = (
                SEPARATOR.join(part.members[: 2 * SHOWN_TERMS])
                if by_word
                else first_terms(part.terms, SHOWN_TERMS)
            )
            yield f"   {name:{width}} {part.size:6,}  {shown if part.size else ''}".rstrip()


def following(reader: SweepReader, method: str) -> Iterator[str]:
    summary = reader.summary(method)
    for level in as_rows(summary.levels):
        if level["k"] == summary.leaf_k and (ami := level.get("group_ami")) is not None:
            yield (
                f"At k={level['k']} the clusters of {method} follow the groups with AMI "
                f"{ami:z.2f}, on a scale from 0 to 1."
            )


def best_pairs(reader: SweepReader) -> Iterator[str]:
    """Name the best pair of numbers of clusters, for each method that tried several `k_columns`."""
    scores: dict[str, list[tuple[float, int, str]]] = defaultdict(list)
    for config in reader.sweep.configs:
        if config.variant and config.name in reader.summaries:
            levels = reader.summaries[config.name].levels
            metrics = reader.method(config.name).outputs.metrics.items()
            roles = [(name, m.role) for name, m in metrics if m.role and name in levels]
            score, title = roles[0] if roles else ("held_out", "held-out score")
            pairs = zip(levels[score].tolist(), levels["k"].tolist(), strict=True)
            lead = f"For {config.method}, the {title}"
            scores[lead] += [(value, k, config.variant) for value, k in pairs if value == value]
    for lead, found in scores.items():
        if found:
            yield "{} is highest at `k={}` `k_columns={}`.".format(lead, *max(found)[1:])


def comparison_table(compared: MethodComparison) -> Iterator[str]:
    titles = [figure.title for figure in compared.metrics.values()]
    rows = [[r["method"], str(r["k"]), *_cells(r, compared.metrics)] for r in compared.rows]
    yield from ("", "The methods side by side")
    yield from text_table([["method", "k", *titles], *rows])
    yield from filter(None, [compared.verdict])


def overview(reader: SweepReader, spell: Callable[[str], str] = str) -> Iterator[str]:
    """Yield all that a finished sweep prints. `spell` rewrites the sentences that name settings."""
    summaries = reader.summaries
    for method, summary in summaries.items():
        yield f"Themes found by {method} as they first appear (#: cluster at k={summary.leaf_k})"
        yield from tree(summary)
        yield ""
        if GROUP in reader.sweep.config_of(method).inputs and has_analogies(reader):
            yield from analogy_lines(reader, method)
            yield ""
        if reader.method(method).outputs.margin:
            yield from surprises(reader, method)
            yield ""
    for method in summaries:
        yield from levels_table(reader, method)
        yield ""
    for method, summary in summaries.items():
        yield from following(reader, method)
        yield verdict(method, summary.recommendation)
    yield from map(spell, best_pairs(reader))
    if compared := compare_methods(reader):
        yield from map(spell, comparison_table(compared))


def verdict(method: str, advice: Recommendation) -> str:
    if advice.k is None:
        return f"No k is recommended for {method}: {advice.reason}."
    return f"Recommended for {method}: k={advice.k}, since {advice.reason}."
