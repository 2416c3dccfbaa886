"""The content of the HTML report for one method, as plain Python values."""

from typing import Any

import numpy as np

from narrows.matrix.kinds import LABEL
from narrows.metrics.diagnostics import sweep_diagnostics
from narrows.metrics.titles import level_titles
from narrows.model.result import COLUMNS, ROWS
from narrows.model.summary import as_rows
from narrows.query.analogies import analogies, has_analogies
from narrows.query.blocks import block_table, cell_scores
from narrows.query.reader import SweepReader
from narrows.report.layout import flow, tree_map
from narrows.report.outline import Outline, outline_of, with_levels
from narrows.report.search_words import search_words
from narrows.report.theme_lines import headline
from narrows.store.runs import StoredRun, by_method_and_k
from narrows.wording import counted

MAPS = {"broad": (800, 520), "narrow": (360, 720)}  # the width and height for each kind of screen
MOST_BLOCKS = 200  # the most rows, and the most columns, shown of a contingency table
SURPRISES = 10  # the number of its most surprising cells that are listed
MOST_RESTARTS = 100  # the most restarts that are plotted at each k
_MARGIN_TITLES = {COLUMNS: "clusters of columns", LABEL: "labels", ROWS: "same clusters"}


def _headline(reader: SweepReader, name: str) -> str:
    """Say in plain words how many themes are shown, and why."""
    if reader.sweep.themes:
        return headline(reader)
    summary = reader.summaries[name]
    advice, shown = summary.recommendation, counted(summary.leaf_k, "theme")
    if advice.k:
        return f"{shown}. That number, k = {advice.k}, is recommended, since {advice.reason}."
    return f"{shown}, the most that were tried. No number is recommended: {advice.reason}."


def method_content(reader: SweepReader, name: str) -> dict[str, Any]:
    """Return everything that the page's templates and scripts show of one method."""
    taxonomy = reader.taxonomy(name)
    outline = outline_of(taxonomy) if reader.sweep.themes else with_levels(reader, name)
    content = {
        "name": name,
        "headline": _headline(reader, name),
        "is_tree": reader.config(name).is_tree,
        "outline": outline,
        "unplaced": outline.rows - sum(leaf.size for leaf in outline.leaves()),
        "maps": {screen: (size, [*tree_map(outline, *size)]) for screen, size in MAPS.items()},
        "words": search_words(taxonomy),
        "levels": [],
        "diagnostics": [],
        "blocks": None,
        "analogies": [],
    }
    has_runs = reader.saved_summaries or not reader.revision  # They go when rows are forgotten.
    return content | _sweep_content(reader, name, outline) if has_runs else content


def _sweep_content(reader: SweepReader, name: str, outline: Outline) -> dict[str, Any]:
    """Return what the page shows of how the themes were found."""
    summary, method = reader.summary(name), reader.method(name)
    ks, shown = summary.levels["k"].tolist(), summary.leaf_k
    restarts = by_method_and_k(reader.run_status.done)[name]
    # A method that finds k is run at k = 0. Objectives at different k cannot be compared.
    at_shown = [run for run in restarts[0] if run.metrics.get("leaves", shown) == shown]
    restarts[shown] = restarts[shown] or at_shown
    has_groups = has_analogies(reader) and not reader.sweep.themes
    return {
        "summary": method.summary,
        "objective": summary.objective,
        "recommended": summary.recommendation.k,
        "shown": shown,
        "unit": summary.held_out_unit,
        "has_own_score": bool(method.outputs.held_out),
        "diagnostics": list(sweep_diagnostics(reader.sweep.config_of(name), summary)),
        "titles": level_titles(method, summary),
        "levels": as_rows(summary.levels),
        "flow": flow(outline, summary),
        "blocks": _blocks(reader, name, shown) if method.outputs.margin else None,
        "analogies": analogies(reader, name, shown) if has_groups else [],
        "restarts": {k: _thinned_objectives(restarts[k]) for k in ks},
        "maximises": method.objective.maximise,
        "is_stable_cut": reader.sweep.takes_stable_cut(reader.config(name)),
        "curve": reader.kept_run(name, ks[-1]).table("curve"),
    }


def _blocks(reader: SweepReader, name: str, k: int) -> dict[str, Any]:
    """Return the contingency table for its heat map.

    Each column is ordered by the cluster in which it is most over-represented, which brings out the
    diagonal.
    """
    counts, names = block_table(reader, name, k)
    scores = {key: cells[:MOST_BLOCKS, :MOST_BLOCKS] for key, cells in cell_scores(counts).items()}
    surprise = scores["surprise"]
    order = np.lexsort((-surprise.max(axis=0), surprise.argmax(axis=0)))
    top = np.argsort(-surprise[:, order].ravel(), kind="stable")[:SURPRISES]
    margin = str(reader.method(name).outputs.margin)
    return {key: cells[:, order].round(2).tolist() for key, cells in scores.items()} | {
        "margin": _MARGIN_TITLES.get(margin, "cells of the second view"),
        "numbers": order.tolist(),
        "names": [names[other] for other in order],
        "top": np.column_stack(np.divmod(top, len(order))).tolist(),
        "is_cut": surprise.shape != counts.shape,
    }


def _thinned_objectives(restarts: list[StoredRun]) -> list[float]:
    """Return the restarts' sorted objectives, thinned evenly to at most `MOST_RESTARTS`."""
    places = np.linspace(0, len(restarts) - 1, min(len(restarts), MOST_RESTARTS))
    objectives = np.sort([run.objective for run in restarts])
    return list(objectives[places.round().astype(int)].tolist())
