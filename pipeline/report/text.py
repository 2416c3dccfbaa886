"""A sweep's results as lines of text for a terminal."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from math import inf, isnan
from typing import Any

from narrows.matrix.kinds import GROUP, LABEL
from narrows.metrics.diagnostics import sweep_diagnostics
from narrows.metrics.titles import level_titles
from narrows.model.method import Metric
from narrows.model.summary import Summary, as_rows, only
from narrows.query.analogies import analogies, has_analogies
from narrows.query.blocks import blocks
from narrows.query.method_comparison import MethodComparison, compare_methods
from narrows.query.reader import SweepReader
from narrows.report.theme_lines import theme_lines, unfilled_codes
from narrows.selection.choice_of_k import NO_STRUCTURE
from narrows.taxonomy.sweep.lineage import node_name
from narrows.taxonomy.sweep.main_tree import main_tree
from narrows.wording import SEPARATOR, counted, first_terms, text_table

SHOWN_TERMS = 6
SHOWN_CELLS = 5
MOST_LEAVES, TOP_K = 50, 20  # A tree with more leaves is printed only down to this k.


def _cells(row: dict[str, Any], metrics: dict[str, Metric]) -> Iterator[str]:
    for name, metric in metrics.items():
        yield "-" if row[name] is None else f"{row[name]:z.{metric.decimals}f}"


def levels_table(reader: SweepReader, method: str) -> Iterator[str]:
    """Yield a method's table of scores by k, with a star at the recommended k."""
    summary = reader.summary(method)
    titles = level_titles(reader.method(method), summary)
    yield f"{method}: {summary.objective}"
    if "held_out" in titles:
        yield f"held-out: the gain over one cluster on rows left out, as {summary.held_out_unit}"
    rows = [["k", *(metric.title for metric in titles.values())]]
    for level in as_rows(summary.levels):
        mark = "* " if level["k"] == summary.recommendation.k else ""
        rows.append([f"{mark}{level['k']}", *_cells(level, titles)])
    yield from text_table(rows)


def _node_lines(summary: Summary) -> Iterator[str]:
    """Yield a line of text for each node of the hierarchy.

    A line gives the size and the support of one cluster: for a leaf its cluster at `leaf_k`, and
    for another node the cluster in which it first appears. One restart gives no support.
    """
    clusters = {(c["k"], c["cluster"]): c for c in as_rows(summary.clusters)}
    leaves = {c["node"]: c for c in clusters.values() if c["k"] == summary.leaf_k}
    for number, node in enumerate(as_rows(summary.nodes)):
        cluster = leaves.get(number) or clusters.get((node["k"], node["cluster"]), node)
        details = [node_name(node["k"], node["cluster"]), counted(cluster["size"], "row")]
        if cluster["support"] is not None:
            details.append(f"support {cluster['support']:.2f}")
        if node["parent"] < 0 and node["sources"]:
            details.append(f"unattached, with rows from {node['sources']}")
        mark = f"#{cluster['cluster']} " if number in leaves else ""
        yield f"{mark}{first_terms(node['contrast'], SHOWN_TERMS)}  [{', '.join(details)}]"


def tree(summary: Summary, last_k: float = inf) -> Iterator[str]:
    """Yield the lines of the main tree down to `last_k`, and then the number of nodes left out."""
    is_shown = summary.nodes["main"] & (summary.nodes["k"] <= last_k)
    lines, children = list(_node_lines(summary)), main_tree(summary.nodes | {"main": is_shown})
    pending = [(root, "", "") for root in reversed(children[-1])]
    while pending:
        number, branch, indent = pending.pop()
        yield branch + lines[number]
        for place, child in enumerate(reversed(children[number])):
            fork, stem = ("├─ ", "│  ") if place else ("└─ ", "   ")
            pending.append((child, indent + fork, indent + stem))
    if last_k < summary.leaf_k:
        yield f"This is the top of the tree, down to k={last_k}. The report has all of it."
    if others := len(lines) - summary.nodes["main"].sum():
        yield f"{counted(others, 'other cluster is', 'other clusters are')} not in this tree"


def surprises(reader: SweepReader, method: str) -> Iterator[str]:
    """Yield the cells of a method's contingency table that most exceed their expected counts."""
    k = reader.summary(method).leaf_k
    yield f"The most surprising cells of the table of {method} at k={k}"
    for cell in as_rows(only(blocks(reader, method, k), slice(SHOWN_CELLS))):
        other = "" if reader.method(method).outputs.margin == LABEL else f"#{cell['other']}: "
        yield (
            f"#{cell['cluster']} with {other}{first_terms(cell['other_terms'], SHOWN_TERMS)}  "
            f"[{cell['count']:,.0f} against {cell['expected']:,.0f} expected]"
        )


def analogy_lines(reader: SweepReader, method: str) -> Iterator[str]:
    """Yield each cluster's shared terms, and its size and its terms or words in each group."""
    k, by_word = reader.summary(method).leaf_k, reader.dataset.rows_are_words
    yield f"The clusters of {method} at k={k}, as analogies"
    for analogy in analogies(reader, method, k):
        mark = "  [leftover]" if analogy.is_leftover else ""
        yield f"#{analogy.cluster} shared: {first_terms(analogy.shared, SHOWN_TERMS)}{mark}"
        width = max(map(len, analogy.parts))
        for name, part in analogy.parts.items():
            words = SEPARATOR.join(part.members[: 2 * SHOWN_TERMS])
            shown = words if by_word else first_terms(part.terms, SHOWN_TERMS)
            yield f"   {name:{width}} {part.size:6,}  {shown if part.size else ''}".rstrip()


def group_agreement(method: str, summary: Summary) -> Iterator[str]:
    """Yield a sentence on how closely the clusters follow the groups, if the rows have groups."""
    for level in as_rows(summary.levels):
        if level["k"] == summary.leaf_k and (ami := level.get("group_ami")) is not None:
            yield (
                f"At k={level['k']} the clusters of {method} follow the groups with AMI "
                f"{ami:z.2f}, on a scale from 0 to 1."
            )


def best_pairs(reader: SweepReader) -> Iterator[str]:
    """Yield the best k and `k_columns` of each method that tried several `k_columns`."""
    scores: dict[str, list[tuple[float, int, str]]] = defaultdict(list)
    for config in reader.sweep.configs:
        if config.variant and config.name in reader.summaries:
            levels = reader.summaries[config.name].levels
            metrics = reader.method(config.name).outputs.metrics.items()
            roles = [(name, m.role) for name, m in metrics if m.role and name in levels]
            score, title = roles[0] if roles else ("held_out", "held-out score")
            pairs = zip(levels[score].tolist(), levels["k"].tolist(), strict=True)
            lead = f"For {config.method}, the {title}"
            scores[lead] += [(value, k, config.variant) for value, k in pairs if not isnan(value)]
    for lead, found in scores.items():
        if found:
            _, k, k_columns = max(found)
            yield f"{lead} is highest at `k={k}` `k_columns={k_columns}`."


def comparison_table(compared: MethodComparison) -> Iterator[str]:
    titles = [metric.title for metric in compared.metrics.values()]
    rows = [[r["method"], str(r["k"]), *_cells(r, compared.metrics)] for r in compared.rows]
    yield from ("", "The methods side by side")
    yield from text_table([["method", "k", *titles], *rows])
    if compared.conclusion:
        yield compared.conclusion


def result_warnings(reader: SweepReader) -> Iterator[str]:
    """Yield what is doubtful about a result, for a caller that prints no overview."""
    if reader.sweep.codebook:
        yield from (f"Warning: {line}" for line in unfilled_codes(reader.taxonomy()))
    for method, summary in reader.summaries.items() if reader.is_as_fitted else ():
        if summary.recommendation.reason.startswith(NO_STRUCTURE):
            yield f"Warning: {summary.recommendation.reason}."
        for diagnostic in sweep_diagnostics(reader.sweep.config_of(method), summary):
            yield f"Warning: {diagnostic}"


def overview(reader: SweepReader, spell: Callable[[str], str] = str) -> Iterator[str]:
    """Yield all that a finished sweep prints. `spell` rewrites the sentences that name settings."""
    if reader.sweep.themes:
        yield from theme_lines(reader, spell)
        return
    summaries = reader.summaries
    for method, summary in summaries.items():
        yield f"Themes found by {method} (# marks the clusters at k={summary.leaf_k})"
        is_large = reader.config(method).is_tree and summary.leaf_k > MOST_LEAVES
        yield from tree(summary, TOP_K if is_large else inf)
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
        yield from group_agreement(method, summary)
        yield summary.recommendation.sentence(method)
    yield from map(spell, best_pairs(reader))
    if compared := compare_methods(reader):
        yield from map(spell, comparison_table(compared))
