"""The table of trends: each theme's count and share by period, by a column, or by input."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.errors import InputError, suggest
from narrows.model.summary import Columns, as_rows, only
from narrows.query.theme_rows import BATCH, ThemeRows
from narrows.taxonomy.dates import date_column, periods_of
from narrows.taxonomy.trends import changes, wilson_interval
from narrows.wording import counted

MAX_CELLS = 2_000_000
MAX_GROUPS = 1000
_WORDS = {True: {1: "up", -1: "down", 0: ""}, False: {1: "higher", -1: "lower", 0: ""}}


class TrendOptions(NamedTuple):
    time: str | None = None
    every: str | None = None  # by default, month
    by: str | None = None
    date_order: str | None = None


class Trends(NamedTuple):
    table: Columns  # theme, name, period and group, count, total, share, low, high, change
    title: str  # what the rows are divided by
    notes: list[str]

    @property
    def axis(self) -> str:
        """The column along which a theme's shares are compared."""
        return "period" if "period" in self.table else "group"

    def notable(self) -> list[int]:
        """List the themes: those with the largest marked change first, and then the largest."""
        table, (themes, index) = self.table, np.unique(self.table["theme"], return_inverse=True)
        moved = np.zeros(len(themes))
        np.maximum.at(
            moved,
            index,
            np.nan_to_num(abs(table["share"] - table["baseline"])) * (table["change"] != ""),
        )
        return [*themes[np.lexsort((-np.bincount(index, table["count"]), -moved))].tolist()]

    def sentences(self) -> Iterator[str]:
        """Yield a line for each change that is more than chance."""
        for row in as_rows(only(self.table, self.table["change"] != "")):
            where = ", ".join(row[name] for name in ("period", "group") if name in row)
            than = "before" if self.axis == "period" else "elsewhere"
            yield (
                f"{row['change'].capitalize()} in {where}: {row['name']} (theme {row['theme']}), "
                f"{row['share']:.1%} against {row['baseline']:.1%} {than}"
            )


def _column(rows: ThemeRows, name: str) -> NDArray[Any]:
    known = {own.strip().casefold(): own for own in rows.fields} | {own: own for own in rows.fields}
    if found := known.get(name) or known.get(name.strip().casefold()):
        return rows.fields[found]
    hint = (
        suggest(name, rows.fields)
        if rows.fields
        else "The input had none, or `keep_columns` was off."
    )
    raise InputError(f"The rows have no column {name!r}. {hint}")


def default_options(rows: ThemeRows) -> TrendOptions | None:
    """Go by a column that has a usual name for dates, or else by input if there are several."""
    if column := date_column(rows.fields):
        return TrendOptions(column, "year" if column.strip().casefold() == "year" else None)
    return TrendOptions(by=BATCH) if len(rows.state.parts) > 1 else None


def _codes(values: NDArray[Any], order: list[str] | None = None) -> tuple[list[str], NDArray[Any]]:
    names = order or sorted({*values.tolist()} - {""})
    number = {name: code for code, name in enumerate(names)}
    return names, np.array([number.get(value, -1) for value in values.tolist()], int)


def _axes(rows: ThemeRows, options: TrendOptions) -> dict[str, tuple[list[str], NDArray[Any]]]:
    """Return the values along each axis of the table, and each row's place there or -1."""
    axes = {}
    if options.by == BATCH and len(rows.state.parts) > 1 and not options.time:
        return {"period": _codes(rows.fields[BATCH], rows.batches)}
    if options.by:
        axes["group"] = _codes(np.array([*map(str.strip, _column(rows, options.by))], object))
        if (count := len(axes["group"][0])) > MAX_GROUPS:
            raise InputError(
                f"The column {options.by!r} has {count:,} values. The limit is {MAX_GROUPS:,}."
            )
    if options.time:
        values = _column(rows, options.time).tolist()
        periods = periods_of(values, options.time, options.every or "month", options.date_order)
        axes["period"] = _codes(np.array([periods[value] for value in values], object))
    return axes


def _compared(counts: NDArray[Any], is_ordered: bool) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return each cell's baseline share and change, for counts of (blocks, places, themes)."""
    others = (counts.cumsum(axis=1) if is_ordered else counts.sum(axis=1, keepdims=True)) - counts
    signs = np.zeros_like(counts)
    for cell in np.ndindex(counts.shape[:2]):
        signs[cell] = changes(counts[cell], others[cell], counts.size)
    with np.errstate(invalid="ignore"):
        return others / others.sum(axis=2, keepdims=True), signs


def trends(rows: ThemeRows, options: TrendOptions) -> Trends:
    """Count the rows of each leaf. A period is compared with all those before it."""
    if not (options.time or options.by):
        if (default := default_options(rows)) is None:
            known = ", ".join(rows.fields) or "they have none"
            raise InputError(f"Give `time` or `by` one of the rows' columns: {known}.")
        options = default._replace(
            every=options.every or default.every, date_order=options.date_order
        )
    if options.every and not options.time:
        raise InputError("`every` applies only to a column of dates. Name it with `time`.")
    axes = _axes(rows, options)
    leaves, names = rows.state.leaves, rows.state.names
    shape = (*(len(values) for values, _ in axes.values()), len(leaves))
    if not 0 < np.prod(shape) <= MAX_CELLS:
        raise InputError(
            f"That table would have {np.prod(shape):,} cells. It must have 1 to {MAX_CELLS:,}."
        )
    places = np.array(
        [*(codes for _, codes in axes.values()), np.searchsorted(leaves, rows.themes)]
    )
    is_known, has_theme = (places >= 0).all(axis=0), rows.themes >= 0
    flat = np.ravel_multi_index(tuple(places[:, is_known & has_theme]), shape)
    counts = np.bincount(flat, minlength=np.prod(shape)).reshape(-1, *shape[-2:])
    baseline, signs = _compared(counts, "period" in axes)
    totals = np.broadcast_to(counts.sum(axis=2, keepdims=True), counts.shape).ravel()
    *along, leaf = np.unravel_index(cells := np.flatnonzero(totals), shape)
    table = {
        "theme": np.array(leaves)[leaf],
        "name": np.array([names[t] for t in leaves], object)[leaf],
    }
    for (axis, (values, _)), codes in zip(axes.items(), along, strict=True):
        table[axis] = np.array(values, object)[codes]
    table |= {"count": counts.ravel()[cells], "total": totals[cells]}
    low, high = wilson_interval(table["count"], table["total"])
    shares = {
        "share": table["count"] / table["total"],
        "low": low,
        "high": high,
        "baseline": baseline.ravel()[cells],
    }
    table |= {name: values.round(6) for name, values in shares.items()}
    table["change"] = np.array(
        [*map(_WORDS["period" in axes].get, signs.ravel()[cells].tolist())], object
    )
    left_out = {"no theme": ~has_theme, "a blank there": has_theme & ~is_known}
    notes = [
        f"Left out {counted(own.sum(), 'row')} with {why}."
        for why, own in left_out.items()
        if own.any()
    ]
    every = options.every or "month"
    parts = options.time and " of ".join(dict.fromkeys([every, options.time])), options.by
    return Trends(
        only(table, np.argsort(leaf, kind="stable")), " and ".join(filter(None, parts)), notes
    )
