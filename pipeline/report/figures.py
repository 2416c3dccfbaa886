"""Figures for a paper, as PDF, SVG or PNG. They are 7 inches wide, with text of 7 or 8 points."""

import io
from collections.abc import Callable, Sequence
from textwrap import fill, shorten
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from narrows.errors import InputError
from narrows.io.export.tables import suffix_of
from narrows.model.summary import only
from narrows.query.reader import SweepReader
from narrows.query.theme_rows import ThemeRows
from narrows.query.trends import NO_THEME, TrendOptions, trends
from narrows.report.fonts import add_fallback_fonts
from narrows.report.layout import LINE, flow
from narrows.report.outline import Item, outline_of, with_levels
from narrows.wording import escape_controls, k_ranges

WIDTH, ROW = 7.0, 0.135  # inches
PANELS, ACROSS, TERMS, MOST_LINES = 12, 3, 8, 70
INK, MARK = "#17639b", "#c0392b"
# Users' text is not TeX. Fonts are embedded as journals ask, and a figure's bytes never vary.
_STYLE: dict[Any, Any] = {
    "text.parse_math": False, "text.usetex": False, "font.size": 7, "axes.titlesize": 8,
    "axes.spines.top": False, "axes.spines.right": False, "axes.linewidth": 0.6,
    "pdf.fonttype": 42, "svg.hashsalt": "narrows", "savefig.dpi": 300,
}  # fmt: skip
_METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


def _label(text: str, width: int) -> str:
    text = escape_controls(text)
    return text if len(text) <= width else f"{text[: width - 1]}…"


def _colour(item: Item) -> Any:
    return colormaps["turbo"](0.06 + 0.88 * item.place)


def _tree(reader: SweepReader, method: str, *_: Any) -> Figure:
    """Draw each theme's share as a bar, below its group. A long tree keeps its top levels."""
    outline = outline_of(reader.taxonomy(method))
    every = [*outline.walk()]
    depths = np.bincount([depth for _, depth in every]).cumsum()
    lines = [
        (item, depth) for item, depth in every if depth == 0 or depths[depth] <= 2 * MOST_LINES
    ]
    tops = [n for n, (_, depth) in enumerate(lines) if depth == 0]
    cut = min(tops, key=lambda n: abs(2 * n - len(lines))) if len(lines) > MOST_LINES else 0
    halves = [half for half in (lines[:cut], lines[cut:]) if half]
    tallest = max(map(len, halves))
    figure = Figure((WIDTH, 0.8 + ROW * tallest), layout="constrained")
    for axes, half in zip(
        figure.subplots(1, len(halves), sharex=True, squeeze=False)[0], halves, strict=True
    ):
        bars = axes.barh(range(len(half)), [item.size / outline.rows for item, _ in half], 0.7)
        for y, ((item, depth), bar) in enumerate(zip(half, bars, strict=True)):
            is_group = item.id in outline.children
            bar.set(color=_colour(item), alpha=0.45 if is_group else 0.9, linewidth=0)
            at = {
                "xycoords": ("axes fraction", "data"),
                "xytext": (8 * depth - 150, 0),
                "va": "center",
            }
            weight = "bold" if is_group else "normal"
            axes.annotate(
                _label(item.name, 34 - 2 * depth),
                (0, y),
                textcoords="offset points",
                weight=weight,
                **at,
            )
        axes.set(ylim=(tallest - 0.5, -0.5), yticks=[], xlabel="share of the rows")
        axes.xaxis.set(major_formatter=PercentFormatter(1), major_locator=MaxNLocator(4))
    if len(lines) < len(every):
        figure.supxlabel(
            f"{len(every) - len(lines):,} themes at lower levels are not drawn.", size=7
        )
    return figure


def _panels(count: int, height: float, **options: Any) -> tuple[Figure, list[Any]]:
    down, across = -(-count // ACROSS), min(count, ACROSS)
    figure = Figure((WIDTH * max(2, across) / ACROSS, 0.3 + height * down), layout="constrained")
    panels = [*figure.subplots(down, across, squeeze=False, **options).flat]
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def _title(axes: Any, name: str) -> None:
    axes.set_title(fill(shorten(escape_controls(name), 60, placeholder="…") or "…", 30), loc="left")


def _terms(reader: SweepReader, method: str, wanted: Sequence[int | str], *_: Any) -> Figure:
    taxonomy = reader.taxonomy(method)
    if taxonomy.fitted.metadata["kind"] != "counts":
        raise InputError("A figure of terms shows the rows that have each, and so needs counts.")
    largest = sorted(taxonomy.state.leaves, key=lambda leaf: -taxonomy.sizes[leaf])
    chosen = [*map(taxonomy.state.find, wanted)] or largest[:PANELS]
    terms = taxonomy.terms(chosen)
    figure, panels = _panels(len(chosen), 0.55 + ROW * TERMS, sharex=True)
    for axes, theme in zip(panels, chosen, strict=True):
        own = only(terms[theme], slice(TERMS))
        places = np.arange(len(own["term"]))
        axes.barh(places, own["share_inside"], 0.7, color=INK, label="rows in the theme")
        axes.barh(places, own["share_outside"], 0.3, color="#e3a13b", label="other rows")
        axes.set_yticks(places, [_label(term, 18) for term in own["term"]])
        axes.set(ylim=(TERMS - 0.5, -0.5), xlim=(0, 1), xticks=[0, 0.5, 1])
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        _title(axes, taxonomy.state.names[theme])
    legend: dict[str, Any] = {"loc": "outside lower center", "ncols": 2, "frameon": False}
    figure.legend(
        *panels[0].get_legend_handles_labels(), title="The share that has each term", **legend
    )
    return figure


def _trends(
    reader: SweepReader, method: str, wanted: Sequence[int | str], options: TrendOptions
) -> Figure:
    if options.time and options.by:
        raise InputError("A figure of trends takes `time` or `by`, and not both.")
    state = reader.taxonomy(method).state
    found = trends(ThemeRows(reader.placed(method)), options)
    chosen = [*map(state.find, wanted)] or found.notable()[:PANELS]
    if groups := {*chosen} - {*state.leaves}:
        raise InputError(f"Theme {min(groups)} is a group. Trends are of the themes below it.")
    if not wanted and NO_THEME in found.table["theme"]:
        chosen = [*chosen[: PANELS - 1], NO_THEME]
    figure, panels = _panels(len(chosen), 1.6)
    for axes, theme in zip(panels, chosen, strict=True):
        own = only(found.table, found.table["theme"] == theme)
        x, is_marked = np.arange(len(own["share"])), own["change"] != ""
        if found.axis == "period":
            axes.fill_between(x, own["low"], own["high"], color=INK, alpha=0.18, linewidth=0)
            axes.plot(x, own["share"], ".-", color=INK, linewidth=1, markersize=3)
        else:
            axes.vlines(x, own["low"], own["high"], color=INK, linewidth=1)
            axes.plot(x, own["share"], "o", color=INK, markersize=3)
        axes.plot(x[is_marked], own["share"][is_marked], "D", color=MARK, markersize=3.5)
        ticks = x[:: -(-len(x) // (5 if found.axis == "period" else 12))]
        axes.set_xticks(
            ticks, [_label(v, 14) for v in own[found.axis][ticks]], rotation=35, ha="right"
        )
        axes.set_ylim(bottom=0)
        axes.yaxis.set(major_formatter=PercentFormatter(1), major_locator=MaxNLocator(4))
        _title(axes, own["name"][0])
    caption = "with 95% intervals. A diamond marks a change that is more than chance."
    figure.supxlabel(f"The share of the rows by {_label(found.title, 30)}, {caption}", size=7)
    return figure


def _flow(reader: SweepReader, method: str, *_: Any) -> Figure:
    if reader.sweep.codebook:
        raise InputError("The themes of a codebook have no flow. Draw the tree instead.")
    if not reader.is_as_fitted:
        raise InputError(
            "Edited themes have no flow. Add `revision=0` for them as they were found."
        )
    if (drawn := flow(with_levels(reader, method), reader.summary(method))) is None:
        raise InputError("A flow needs at least two k of up to 200. This sweep has fewer.")
    figure = Figure((WIDTH, 0.6 + drawn.height / LINE * 0.11), layout="constrained")
    axes, along = figure.subplots(), np.linspace(0, 1, 24)
    ease = along * along * (3 - 2 * along)
    for target, left, right, height in drawn.bands:
        top = left + (right - left) * ease
        x = target.column - 0.96 + 0.96 * along
        axes.fill_between(x, top, top + height, color=_colour(target.item), alpha=0.22, linewidth=0)
    for item, column, y, height in drawn.bars:
        axes.bar(column, height, 0.04, y, align="edge", color=_colour(item))
        room = 34 if column == len(drawn.ks) - 1 else 130 // len(drawn.ks) - 4
        axes.text(column + 0.06, y + height / 2, _label(item.name, room), va="center", size=6)
    for column, k in enumerate(drawn.ks):
        axes.text(column, -6, f"k = {k}", weight="bold")
    axes.set(xlim=(0, len(drawn.ks) + 0.1), ylim=(drawn.height, -LINE))
    axes.set_axis_off()
    if drawn.omitted:
        figure.supxlabel(f"Not drawn: k = {k_ranges(drawn.omitted)}.", size=7)
    return figure


_FIGURES: dict[str, Callable[..., Figure]] = {
    "tree": _tree,
    "terms": _terms,
    "trends": _trends,
    "flow": _flow,
}


def draw(
    reader: SweepReader,
    what: str,
    method: str | None,
    themes: Sequence[int | str],
    options: TrendOptions,
) -> Figure:
    """Return a figure. `themes` choose the panels of terms or trends."""
    if what not in _FIGURES:
        raise InputError(f"There is no figure {what!r}. Choose from: {', '.join(_FIGURES)}.")
    if (themes and what in ("tree", "flow")) or (any(options) and what != "trends"):
        raise InputError(
            "Themes are chosen only for terms and trends, and columns only for trends."
        )
    name = reader.config(method).name
    with rc_context(_STYLE):
        figure = _FIGURES[what](reader, name, themes, options)
        add_fallback_fonts(figure)
    return figure


def file_format(file: str) -> str:
    if (ending := suffix_of(file)) not in _METADATA:
        raise InputError(f"Cannot draw to {file}. End the name in .pdf, .svg or .png.")
    return ending


def rendered(figure: Figure, encoding: str) -> bytes:
    with rc_context(_STYLE):
        figure.savefig(stream := io.BytesIO(), format=encoding, metadata=_METADATA[encoding])
    return stream.getvalue()
