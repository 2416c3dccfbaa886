"""The sheets of the workbook that holds all of a sweep's themes."""

import logging

from narrows.errors import InputError
from narrows.model.summary import Table
from narrows.query import themes
from narrows.query.reader import SweepReader
from narrows.query.theme_rows import ThemeRows
from narrows.query.trends import TrendOptions, default_options, trends

log = logging.getLogger(__name__)


def theme_sheets(reader: SweepReader, options: TrendOptions) -> dict[str, Table]:
    """Return the rows, the themes and their terms, and the trends if there can be any."""
    rows, is_asked = ThemeRows(reader.placed()), options != TrendOptions()
    sheets: dict[str, Table] = {
        "rows": rows.table(),
        "themes": themes.themes(reader),
        "terms": themes.terms(reader),
    }
    if not (is_asked or default_options(rows)):
        log.info("For a sheet of trends, name a column with `time` or `by`.")
        return sheets
    try:
        sheets["trends"] = trends(rows, options).table
    except InputError as error:
        if is_asked:
            raise
        log.warning("There is no sheet of trends. %s", error)
    return sheets
