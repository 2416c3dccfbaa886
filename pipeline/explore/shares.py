"""The trends of the rows that pass the filters."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from narrows.errors import InputError
from narrows.explore.index import Index, Periods
from narrows.kernels.arrays import Labels, Mask
from narrows.matrix.alignment import relabelled
from narrows.model.taxonomy import State
from narrows.query.theme_rows import BATCH
from narrows.query.trends import Axis, Trends, grouped, period_title, tabulated
from narrows.wording import counted


def _groups(index: Index, column: str, is_passed: Mask, *, is_sorted: bool) -> Periods:
    values = index.column(column)
    distinct = pc.unique(values.filter(pa.array(is_passed)))
    names, places = grouped(distinct.to_pylist(), column, is_sorted=is_sorted)
    value_of_row = pc.index_in(values, distinct).fill_null(-1).to_numpy()
    return Periods(names, relabelled(value_of_row, places))


def filtered_trends(
    index: Index, state: State, themes: Labels, is_passed: Mask, by: str | None
) -> Trends:
    """Go by a column, or else by the dates, or else by the input."""
    has_inputs = len(state.parts) > 1
    if by is None and not isinstance(index.dates, str):
        column, every, _, periods = index.dates
        axis = "period"
        title = period_title(column, every)
    elif by is None and not has_inputs:
        raise InputError(f"{index.dates} Choose a column, or start with `time`.")
    else:
        title = by or BATCH
        axis = "period" if title == BATCH and has_inputs else "group"
        periods = _groups(index, title, is_passed, is_sorted=axis == "group")
    is_counted = is_passed & (periods.of_row >= 0)
    if not is_counted.any():
        raise InputError("No row passes the filters and has a value to go by.")
    pairs = (themes[is_counted] + 1).astype(np.int64) * len(periods.names)
    cells, counts = np.unique(pairs + periods.of_row[is_counted], return_counts=True)
    cell_themes, places = np.divmod(cells, len(periods.names))
    blank = int(is_passed.sum() - is_counted.sum())
    notes = [f"Left out {counted(blank, 'row')} with no value there."] if blank else []
    tallied = {"theme": cell_themes - 1, "count": counts, "tags": counts}
    return tabulated(state, {axis: Axis(title, periods.names, places, notes)}, tallied)
