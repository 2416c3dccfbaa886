"""The table of trends: each theme's count and share by period, by a column, or by input."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.errors import InputError, suggest
from narrows.io.other_columns import column_key
from narrows.kernels.arrays import Labels
from narrows.model.summary import Columns, as_rows, only
from narrows.model.taxonomy import State
from narrows.query.steering.tags import tags_in
from narrows.query.theme_rows import BATCH, NUMBER, ThemeRows
from narrows.taxonomy.dates import date_column
from narrows.taxonomy.periods.column import periods_of, same_day_key
from narrows.taxonomy.periods.tally import Tally
from narrows.taxonomy.steering.tagging import Tagger
from narrows.taxonomy.trends import changes, wilson_interval
from narrows.wording import counted

MAX_CELLS = 2_000_000
MAX_GROUPS = 1000
MOST_EXACT_TIMES = 50_000  # With more rows, one value stands for all those of its day.
NO_THEME = -1  # the theme under which the rows without one are counted
NO_THEME_NAME = "(no theme)"
CHANGE_WORDS = {True: {1: "up", -1: "down", 0: ""}, False: {1: "higher", -1: "lower", 0: ""}}


class TrendOptions(NamedTuple):
    time: str | None = None
    every: str | None = None  # by default month, if the dates are that precise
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
        table = only(self.table, self.table["theme"] != NO_THEME)
        themes, index = np.unique(table["theme"], return_inverse=True)
        differences = np.nan_to_num(abs(table["share"] - table["baseline"]))
        largest_change = np.zeros(len(themes))
        np.maximum.at(largest_change, index, differences * (table["change"] != ""))
        sizes = np.bincount(index, table["count"])
        return [*themes[np.lexsort((-sizes, -largest_change))].tolist()]

    def sentences(self) -> Iterator[str]:
        """Yield a line for each change that is more than chance."""
        for row in as_rows(only(self.table, self.table["change"] != "")):
            where = ", ".join(row[name] for name in ("period", "group") if name in row)
            than = "before" if self.axis == "period" else "elsewhere"
            subject = f"{row['name']} (theme {row['theme']})"
            if row["theme"] == NO_THEME:
                subject = "rows with no theme"
            yield (
                f"{row['change'].capitalize()} in {where}: {subject}, "
                f"{row['share']:.1%} against {row['baseline']:.1%} {than}"
            )


class Axis(NamedTuple):
    """One way in which the rows are divided."""

    title: str
    values: list[str]
    places: NDArray[Any]  # each cell's index among the values, or -1 if it is left out
    notes: list[str]


def find_column(names: list[str], name: str) -> str:
    """Return the name of the column that is meant."""
    if name in names:
        return name
    for column in names:
        if column_key(column) == column_key(name):
            return column
    hint = suggest(name, names) if names else "The input had none, or `keep_columns` was off."
    raise InputError(f"The rows have no column {name!r}. {hint}")


def default_options(rows: ThemeRows) -> TrendOptions | None:
    """Go by a column that has a usual name for dates, or else by input if there are several."""
    if column := date_column(rows.field_names):
        return TrendOptions(column)
    return TrendOptions(by=BATCH) if len(rows.state.parts) > 1 else None


def _tagged_themes(rows: ThemeRows, tagger: Tagger, part: int, block: int) -> Labels:
    """Return the themes of each row's tags, (rows, the most tags), filled up with -1."""
    by_row = tags_in(rows, tagger, part, block)
    themes = np.full((len(by_row), max(1, *map(len, by_row))), -1, np.int32)
    for row, tags in enumerate(by_row):
        themes[row, : len(tags)] = [tag.theme for tag in tags]
    return themes


def _cells(rows: ThemeRows, options: TrendOptions, by_tags: bool) -> Columns:
    """Count the rows by their group, period, batch and theme, from the earliest cell on.

    `count` has each row once, and `tags` once for each of its themes.
    """
    wanted = {"group": options.by, "period": options.time}
    columns = {axis: find_column(rows.field_names, name) for axis, name in wanted.items() if name}
    keys = {"period": same_day_key} if rows.taxonomy.rows > MOST_EXACT_TIMES else {}
    tally = Tally(columns, keys)

    # A passage is about one thing.
    tagger = Tagger(rows.taxonomy) if by_tags and not rows.taxonomy.fitted.has_passages else None
    inputs = len(rows.state.parts)

    def read(part: int, block: int) -> Columns:
        fields = rows.fields_in(part, block)
        values = {axis: fields[column] for axis, column in columns.items()}
        own = rows.themes_in(part, block)
        themes = _tagged_themes(rows, tagger, part, block) if tagger else own[:, None]
        return values | {"themes": themes.astype(np.int64), "part": np.full(len(own), part)}

    for block in rows.blocks(read):
        for rank, themes in enumerate(block["themes"].T):
            kinds = ((themes + 1) * inputs + block["part"]) * 2 + (rank > 0)
            counted_rows = (themes >= 0) | (rank == 0)
            tally.add(only(block, counted_rows), kinds[counted_rows], block[NUMBER][counted_rows])
    cells = tally.table()
    kinds, is_further = np.divmod(cells.pop("kind"), 2)
    themes, parts = np.divmod(kinds, inputs)
    cells |= {"tags": cells["count"], "count": cells["count"] * (1 - is_further)}
    return cells | {"theme": themes - 1, BATCH: np.array(rows.batches, object)[parts]}


def _places(values: list[str], order: list[str]) -> NDArray[Any]:
    place_of = {value: place for place, value in enumerate(order)}
    return np.array([place_of.get(value, -1) for value in values], int)


def _blank_notes(
    rows: ThemeRows, cells: Columns, column: str, is_blank: NDArray[np.bool_]
) -> list[str]:
    """Count the rows that are blank in a column, and name any input that has only such rows."""
    if is_blank.all():
        raise InputError(f"The column {column!r} is blank in every row. Name another.")
    if not is_blank.any():
        return []
    blank = cells["count"][is_blank].sum()
    notes = [f"Left out {counted(blank, 'row')} with a blank in {column!r}."]
    if len(rows.state.parts) > 1:
        inputs = cells[BATCH]
        lacking = set(inputs[is_blank]) - set(inputs[~is_blank])
        names = [name for name in rows.batches if name in lacking]
        if names:
            notes.append(f"That is every row of {', '.join(names)}.")
    return notes


def grouped(
    values: Iterable[str], column: str, *, is_sorted: bool = True
) -> tuple[list[str], NDArray[Any]]:
    """Return the groups of a column's values, and each value's place among them, or -1 if blank."""
    stripped = [value.strip() for value in values]
    groups = [group for group in dict.fromkeys(stripped) if group]
    if len(groups) > MAX_GROUPS:
        raise InputError(
            f"The column {column!r} has {len(groups):,} values. The limit is {MAX_GROUPS:,}."
        )
    if is_sorted:
        groups.sort()
    return groups, _places(stripped, groups)


def period_title(column: str, every: str) -> str:
    return column if column == every else f"{every} of {column}"


def _group_axis(rows: ThemeRows, cells: Columns, column: str) -> Axis:
    groups, places = grouped(cells["group"], column)
    return Axis(column, groups, places, _blank_notes(rows, cells, column, places < 0))


def _period_axis(rows: ThemeRows, cells: Columns, column: str, options: TrendOptions) -> Axis:
    values = cells["period"].tolist()
    rows_with = Counter[str]()
    for value, count in zip(values, cells["count"].tolist(), strict=True):
        rows_with[value] += count
    language = (rows.taxonomy.datasets[0].tokeniser or {}).get("language")
    periods = periods_of(
        rows_with, column, every=options.every, order=options.date_order, language=language
    )
    names = sorted(set(periods.of_value.values()) - {""})
    places = _places([periods.of_value[value] for value in values], names)
    is_unreadable = np.array([value.strip() in periods.unreadable for value in values])
    notes = _blank_notes(rows, cells, column, (places < 0) & ~is_unreadable) + periods.notes()
    return Axis(period_title(column, periods.every), names, places, notes)


def _axes(rows: ThemeRows, cells: Columns, options: TrendOptions) -> dict[str, Axis]:
    """Return the axes by the name of their column in the table. The last is compared along."""
    if options.by == BATCH and len(rows.state.parts) > 1 and not options.time:
        places = _places(cells[BATCH].tolist(), rows.batches)
        return {"period": Axis(BATCH, rows.batches, places, [])}
    axes = {}
    if options.by:
        axes["group"] = _group_axis(rows, cells, options.by)
    if options.time:
        axes["period"] = _period_axis(rows, cells, options.time, options)
    return axes


def _others(counts: NDArray[Any], is_ordered: bool) -> NDArray[Any]:
    """Return what each place is compared with: the earlier ones, or all the others."""
    together = counts.cumsum(axis=1) if is_ordered else counts.sum(axis=1, keepdims=True)
    return np.asarray(together - counts)


def compared(
    counts: NDArray[Any], totals: NDArray[Any], *, is_ordered: bool, tests: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return each cell's baseline share and change, for counts of (blocks, places, themes).

    `totals` are the rows of each place, which may have several tags each.
    """
    others = _others(counts, is_ordered)
    other_totals = _others(totals, is_ordered)
    signs = np.zeros_like(counts)
    for cell in np.ndindex(counts.shape[:2]):
        signs[cell] = changes(counts[cell], others[cell], tests)
    signs *= signs == np.sign(counts * other_totals - others * totals)
    with np.errstate(invalid="ignore"):
        return others / other_totals, signs


def _with_defaults(rows: ThemeRows, options: TrendOptions) -> TrendOptions:
    if not (options.time or options.by):
        default = default_options(rows)
        if default is None:
            known = ", ".join(rows.field_names) or "they have none"
            raise InputError(f"Give `time` or `by` one of the rows' columns: {known}.")
        options = options._replace(time=default.time, by=default.by)
    if options.every and not options.time:
        raise InputError("`every` applies only to a column of dates. Name it with `time`.")
    return options


def _counts(places: list[NDArray[Any]], rows: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Count the rows as (blocks, places, themes), given each cell's places and its rows."""
    size = int(np.prod(shape))
    if size > MAX_CELLS:
        raise InputError(f"That table would have {size:,} cells. The limit is {MAX_CELLS:,}.")
    coordinates = np.array(places)
    is_counted = (coordinates >= 0).all(axis=0)
    if not is_counted.any():
        raise InputError("No row has a value in the columns of both `time` and `by`.")
    cells = np.ravel_multi_index(tuple(coordinates[:, is_counted]), shape)
    return np.bincount(cells, rows[is_counted], size).astype(np.int64).reshape(-1, *shape[-2:])


def trends(rows: ThemeRows, options: TrendOptions, by_tags: bool = False) -> Trends:
    """Count the rows of each leaf, and any with no theme, among all those of a period or group.

    A period is compared with all those before it, and a group with all the others. `by_tags`
    counts a row for each theme that it is about.
    """
    options = _with_defaults(rows, options)
    tallied = _cells(rows, options, by_tags)
    return tabulated(rows.state, _axes(rows, tallied, options), tallied)


def tabulated(state: State, axes: dict[str, Axis], tallied: Columns) -> Trends:
    """Return the trends of some cells, each with its `theme`, its `count` and its `tags`."""
    is_ordered = "period" in axes
    leaves = state.leaves
    names = {leaf: state.names[leaf] for leaf in leaves}
    has_theme = tallied["theme"] >= 0
    if not has_theme.all():
        names[NO_THEME] = NO_THEME_NAME
    theme_places = np.where(has_theme, np.searchsorted(leaves, tallied["theme"]), len(leaves))

    shape = (*(len(axis.values) for axis in axes.values()), len(names))
    coordinates = [*(axis.places for axis in axes.values()), theme_places]
    counts = _counts(coordinates, tallied["tags"], shape)
    rows_of_place = _counts(coordinates, tallied["count"], shape).sum(axis=2, keepdims=True)
    baseline, signs = compared(counts, rows_of_place, is_ordered=is_ordered, tests=counts.size)
    totals = np.broadcast_to(rows_of_place, counts.shape).ravel()
    cells = np.flatnonzero(totals)
    *axis_places, theme_place = np.unravel_index(cells, shape)

    table: Columns = {
        "theme": np.array([*names])[theme_place],
        "name": np.array([*names.values()], object)[theme_place],
    }
    for (column, axis), places in zip(axes.items(), axis_places, strict=True):
        table[column] = np.array(axis.values, object)[places]
    table["count"] = counts.ravel()[cells]
    table["total"] = totals[cells]
    low, high = wilson_interval(table["count"], table["total"])
    table["share"] = (table["count"] / table["total"]).round(6)
    table["low"] = low.round(6)
    table["high"] = high.round(6)
    table["baseline"] = baseline.ravel()[cells].round(6)
    words = CHANGE_WORDS[is_ordered]
    table["change"] = np.array([words[sign] for sign in signs.ravel()[cells].tolist()], object)

    by_theme = only(table, np.argsort(theme_place, kind="stable"))
    title = " and ".join(axis.title for axis in reversed(axes.values()))
    return Trends(by_theme, title, [note for axis in axes.values() for note in axis.notes])
