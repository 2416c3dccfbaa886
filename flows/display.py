"""Results as text for a terminal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from narrows.analysis.analogies import analogies, has_analogies
from narrows.analysis.further import blocks, margin_of
from narrows.analysis.hierarchy import main_tree, node_name
from narrows.analysis.standings import Standings, standings
from narrows.analysis.tables import SweepTables
from narrows.analysis.terms import SEPARATOR, first_terms
from narrows.analysis.wording import k_ranges, level_titles
from narrows.model.kinds import GROUP, LABEL
from narrows.model.method import Figure
from narrows.model.summary import Recommendation, Summary, as_rows
from narrows.model.words import counted
from narrows.store.sweeps import StoredSweep

SHOWN_TERMS = 6
SHOWN_CELLS = 5
_PAIR_SCORES = {"evidence": "evidence", "validation_bits": "validation score"}


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def _number(value: float | None, digits: int) -> str:
    return "-" if value is None else f"{value:z.{digits}f}"


def _cells(row: dict[str, Any], figures: dict[str, Figure]) -> list[str]:
    return [_number(row[name], figure.decimals) for name, figure in figures.items()]


def levels_table(tables: SweepTables, method: str) -> Iterator[str]:
    summary = tables.summary(method)
    titles = level_titles(tables.record(method), summary)
    yield f"{method}: {summary.objective}"
    if "held_out" in titles:
        yield f"held-out: the gain over one cluster on rows left out, as {summary.held_out_unit}"
    rows = [
        [f"{'* ' * (level['k'] == summary.recommendation.k)}{level['k']}", *_cells(level, titles)]
        for level in as_rows(summary.levels)
    ]
    yield from table([["k", *(title for title, _ in titles.values())], *rows])


def tree(summary: Summary) -> Iterator[str]:
    nodes = as_rows(summary.nodes)
    children = main_tree(summary.nodes)
    clusters = as_rows(summary.clusters)
    leaves = {c["node"]: c for c in clusters if c["k"] == summary.leaf_k}
    pending = [(root, "", "") for root in reversed(children[-1])]
    while pending:
        number, branch, indent = pending.pop()
        node = nodes[number]
        facts = [node_name(node["k"], node["cluster"]), counted(node["size"], "row")]
        if node["last_k"] > node["k"]:
            facts[0] += f" to k={node['last_k']}"
        if (leaf := leaves.get(number)) and leaf["size"] != node["size"]:
            facts[1] += f" and {leaf['size']:,} at k={leaf['k']}"
        if node["support"] is not None:
            facts.append(f"support {node['support']:.0%}")
        if node["parent"] < 0 and node["sources"]:
            facts.append(f"unattached, from {node['sources']}")
        terms = first_terms(node["terms"], SHOWN_TERMS)
        mark = f"#{leaf['cluster']} " if leaf else ""
        yield f"{branch}{mark}{terms}  [{', '.join(facts)}]"
        for place, child in enumerate(reversed(children[number])):
            fork, stem = ("├─ ", "│  ") if place else ("└─ ", "   ")
            pending.append((child, indent + fork, indent + stem))


def surprises(tables: SweepTables, method: str) -> Iterator[str]:
    k = tables.summary(method).leaf_k
    yield f"The most surprising cells of the table of {method} at k={k}"
    for cell in as_rows(
        {name: cells[:SHOWN_CELLS] for name, cells in blocks(tables, method, k).items()}
    ):
        other = "" if margin_of(tables, method) == LABEL else f"#{cell['other']}: "
        yield (
            f"#{cell['cluster']} with {other}{first_terms(cell['other_terms'], SHOWN_TERMS)}  "
            f"[{cell['count']:,.0f} against {cell['expected']:,.0f} expected]"
        )


def analogy_lines(tables: SweepTables, method: str) -> Iterator[str]:
    k, by_word = tables.summary(method).leaf_k, tables.dataset.rows_are_words
    yield f"The clusters of {method} at k={k}, as analogies"
    for analogy in analogies(tables, method, k):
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


def following(tables: SweepTables, method: str) -> Iterator[str]:
    summary = tables.summary(method)
    for level in as_rows(summary.levels):
        if level["k"] == summary.leaf_k and (ami := level.get("group_ami")) is not None:
            yield (
                f"At k={level['k']} the clusters of {method} follow the groups with AMI "
                f"{ami:z.2f}, on a scale from 0 to 1."
            )


def best_pairs(tables: SweepTables) -> Iterator[str]:
    """Of each method that was run with several --k-columns."""
    scores: dict[str, list[tuple[float, int, str]]] = defaultdict(list)
    for recipe in tables.sweep.recipes:
        if recipe.variant and recipe.name in tables.summaries:
            levels = tables.summaries[recipe.name].levels
            score = next((name for name in _PAIR_SCORES if name in levels), "held_out")
            pairs = zip(levels[score].tolist(), levels["k"].tolist(), strict=True)
            lead = f"For {recipe.method}, the {_PAIR_SCORES.get(score, 'held-out score')}"
            scores[lead] += [(value, k, recipe.variant) for value, k in pairs if value == value]
    for lead, found in scores.items():
        if found:
            yield "{} is highest at -k {} --k-columns {}.".format(lead, *max(found)[1:])


def standings_table(compared: Standings) -> Iterator[str]:
    titles = [figure.title for figure in compared.figures.values()]
    rows = [[r["method"], str(r["k"]), *_cells(r, compared.figures)] for r in compared.rows]
    yield from ("", "The methods side by side")
    yield from table([["method", "k", *titles], *rows])
    yield from filter(None, [compared.verdict])


def overview(tables: SweepTables) -> Iterator[str]:
    summaries = tables.summaries
    for method, summary in summaries.items():
        yield f"Themes found by {method} as they first appear (#: cluster at k={summary.leaf_k})"
        yield from tree(summary)
        yield ""
        if GROUP in tables.sweep.recipe(method).inputs and has_analogies(tables):
            yield from analogy_lines(tables, method)
            yield ""
        if margin_of(tables, method):
            yield from surprises(tables, method)
            yield ""
    for method in summaries:
        yield from levels_table(tables, method)
        yield ""
    for method, summary in summaries.items():
        yield from following(tables, method)
        yield verdict(method, summary.recommendation)
    yield from best_pairs(tables)
    if compared := standings(tables):
        yield from standings_table(compared)


def sweep_line(stored: StoredSweep) -> str:
    sweep = stored.sweep
    created = stored.provenance["created"][:16].replace("T", " ")
    return (
        f"{sweep.id}  {created} UTC  -m {','.join(sweep.methods)} -k {k_ranges(sweep.ks)} "
        f"--restarts {sweep.restarts} --seed {sweep.seed} --recombine {sweep.recombine}  "
        f"{stored.provenance['config']['input']}"
    )


def verdict(method: str, advice: Recommendation) -> str:
    if advice.k is None:
        return f"No k is recommended for {method}: {advice.reason}."
    return f"Recommended for {method}: k={advice.k}, since {advice.reason}."
