"""The parts of the report that only named themes have: trends, outliers and revisions."""

from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.model.summary import Columns, as_rows, joined, only
from narrows.query import themes
from narrows.query.reader import SweepReader
from narrows.query.theme_rows import NUMBER, ThemeRows
from narrows.query.trends import TrendOptions, default_options, trends
from narrows.report.trend_content import trend_content
from narrows.taxonomy.dates import date_column

OUTLIERS = 1000  # the most that are listed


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
    return trend_content(found, rows.state)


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
        "date_column": options.time or date_column(rows.field_names) or "",
        "worst": [{"row": row[NUMBER], "theme": str(row["theme"])} for row in worst],
        "dropped": dropped,
        "log": as_rows(themes.log(reader)) if reader.revision and reader.revision.number else [],
    }
