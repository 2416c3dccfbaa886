"""The parts of the report that only named themes have: trends, outliers and revisions."""

from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.model.summary import Columns, as_rows, joined, only
from narrows.query import themes
from narrows.query.reader import SweepReader
from narrows.query.theme_rows import NUMBER, ThemeRows
from narrows.query.trends import NO_THEME, TrendOptions, default_options, trends

OUTLIERS = 15  # the most that are listed
MOST_CELLS = 60_000  # of trends. With more, the first periods are left out.


def _trends(rows: ThemeRows, options: TrendOptions) -> dict[str, Any]:
    """Return each theme's counts along one axis, or else the reason why there are none."""
    if options.time and options.by:
        raise InputError("The report's trends take `time` or `by`, and not both.")
    if not (any(options) or default_options(rows)):
        return {"problem": "No column has a usual name for dates, and no update has added rows."}
    try:
        found = trends(rows, options)
    except InputError as error:
        if any(options):
            raise
        return {"problem": str(error).replace("`", "")}
    theme_ids = [*dict.fromkeys(found.table["theme"].tolist())]
    table = {name: values.reshape(len(theme_ids), -1) for name, values in found.table.items()}
    kept = slice(-max(2, MOST_CELLS // len(theme_ids)), None)
    shown = {name: values[:, kept] for name, values in table.items()}
    skipped = table["count"].shape[1] - shown["count"].shape[1]
    if skipped:
        found.notes.append(f"The first {skipped:,} are not drawn. narrows trends has them all.")
    drawn = {name: shown[name].round(4) for name in ("count", "low", "high")}
    drawn["change"] = shown["change"]
    series = {
        str(theme): {name: values[row].tolist() for name, values in drawn.items()}
        for row, theme in enumerate(theme_ids)
    }
    unassigned = series.pop(str(NO_THEME), None)
    is_changed = (table["change"] != "") & (table["theme"] != NO_THEME)
    return {
        "title": found.title,
        "notes": found.notes,
        "is_ordered": found.axis == "period",
        "labels": shown[found.axis][0].tolist(),
        "totals": shown["total"][0].tolist(),
        "series": series,
        "unassigned": unassigned,
        "notable": [*map(str, found.notable())],
        "changed": int(is_changed.any(axis=1).sum()),
    }


def _worst(flagged: Columns) -> Columns:
    """A row with no theme has no known word, and would say little."""
    order = np.lexsort((flagged[NUMBER], flagged["fit"], flagged["theme"] < 0))
    return only(flagged, order[:OUTLIERS])


def theme_content(reader: SweepReader, options: TrendOptions) -> dict[str, Any]:
    taxonomy = reader.taxonomy()
    rows = ThemeRows(taxonomy)

    def read(part: int, block: int) -> Columns:
        placement = taxonomy.placement(part, block)
        live = taxonomy.state.live(placement.theme)
        return {
            "theme": live,
            "fit": placement.fit,
            "is_outlier": taxonomy.outliers(placement),
            "is_dropped": (live < 0) & (placement.theme >= 0),
        }

    outliers = 0
    dropped = 0
    worst_by_block = []
    for block in rows.blocks(read):
        outliers += int(block["is_outlier"].sum())
        dropped += int(block["is_dropped"].sum())
        worst_by_block.append(_worst(only(block, block["is_outlier"])))
    worst = as_rows(_worst(joined(iter(worst_by_block))))
    return {
        "trends": _trends(rows, options),
        "outliers": outliers,
        "worst": [{"row": row[NUMBER], "theme": str(row["theme"])} for row in worst],
        "dropped": dropped,
        "log": as_rows(themes.log(reader)) if reader.revision and reader.revision.number else [],
    }
