"""The tables of a sweep's named themes. `exports` gives each its public name."""

import numpy as np

from narrows.errors import InputError
from narrows.model.summary import Columns, only
from narrows.model.themes import ThemeTables
from narrows.query.reader import SweepReader

LISTED_TERMS = 10


def _tables(reader: SweepReader, method: str | None, k: int | None) -> ThemeTables:
    reader.config(method)  # This raises if the sweep has no such method.
    if k not in (None, reader.themes and reader.k(method, None)):
        raise InputError("The themes are one tree, with all its levels. Leave out `k`.")
    return reader.themes


def themes(reader: SweepReader, method: str | None = None, k: int | None = None) -> Columns:
    """Return a row for each theme, each followed by those below it."""
    tables = _tables(reader, method, k)
    row_of = {theme: row for row, theme in enumerate(tables.themes["theme"].tolist())}
    table = only(tables.themes, [row_of[theme] for theme in tables.in_tree_order()])
    listed = tables.first_terms(LISTED_TERMS)
    joined = np.array([", ".join(listed[theme]) for theme in table["theme"].tolist()], object)
    parents = np.where(table["parent"] < 0, np.array(None), table["parent"])
    columns = {"theme": table["theme"], "parent": parents, "name": table["name"]}
    return columns | {"size": table["size"], "terms": joined, "support": table["support"]}


def terms(reader: SweepReader, method: str | None = None, k: int | None = None) -> Columns:
    """Return each theme's terms, from the highest score down."""
    return _tables(reader, method, k).terms
