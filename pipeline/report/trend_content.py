"""A table of trends as a page draws it: a series for each theme, and for each group."""

from typing import Any

import numpy as np

from narrows.model.summary import Columns
from narrows.model.taxonomy import State
from narrows.query.trends import CHANGE_WORDS, NO_THEME, Trends, compared
from narrows.taxonomy.trends import wilson_interval

MOST_CELLS = 60_000  # With more, the first periods are left out.


def _of_group(counts: np.ndarray, totals: np.ndarray, is_ordered: bool, tests: int) -> Columns:
    """Test a group against all other rows."""
    both = np.stack([counts, totals - counts], axis=1)[None]
    _, signs = compared(both, totals[None, :, None], is_ordered=is_ordered, tests=tests)
    own = signs[0, :, 0] - signs[0, :, 1]  # Only the smaller of the two is marked.
    low, high = wilson_interval(counts, totals)
    words = np.array([CHANGE_WORDS[is_ordered][sign] for sign in own.tolist()], object)
    return {"count": counts, "low": low, "high": high, "change": words}


def trend_content(found: Trends, state: State) -> dict[str, Any]:
    ids = [*dict.fromkeys(found.table["theme"].tolist())]
    table = {name: values.reshape(len(ids), -1) for name, values in found.table.items()}
    is_ordered = found.axis == "period"
    totals = table["total"][0]
    drawn = "count", "low", "high", "change"
    series = {id: {name: table[name][row] for name in drawn} for row, id in enumerate(ids)}
    for group in state.themes.keys() - series.keys():
        counts = np.sum([series[leaf]["count"] for leaf in state.leaves_below[group]], axis=0)
        series[group] = _of_group(counts, totals, is_ordered, tests=table["count"].size)

    skipped = max(0, len(totals) - max(2, MOST_CELLS // len(series)))
    notes = list(found.notes)
    if skipped:
        notes.append(f"The first {skipped:,} are not drawn. narrows trends has them all.")

    def plain(own: Columns) -> dict[str, list[Any]]:
        rounded = own | {"low": own["low"].round(4), "high": own["high"].round(4)}
        return {name: values[skipped:].tolist() for name, values in rounded.items()}

    unassigned = series.pop(NO_THEME, None)
    is_changed = (table["change"] != "") & (table["theme"] != NO_THEME)
    return {
        "title": found.title,
        "notes": notes,
        "is_ordered": is_ordered,
        "labels": table[found.axis][0, skipped:].tolist(),
        "totals": totals[skipped:].tolist(),
        "series": {str(id): plain(own) for id, own in series.items()},
        "unassigned": unassigned and plain(unassigned),
        "notable": [*map(str, found.notable())],
        "changed": int(is_changed.any(axis=1).sum()),
    }
