"""The tables of a sweep's named themes. `exports` gives each its public name."""

import numpy as np

from narrows.errors import InputError
from narrows.model.summary import Columns, as_columns, only
from narrows.model.themes import ThemeTables
from narrows.query.reader import SweepReader
from narrows.query.theme_rows import ThemeRows

LISTED_TERMS = 10


def _tables(reader: SweepReader, method: str | None, k: int | None) -> ThemeTables:
    reader.config(method)  # This raises if the sweep has no such method.
    if k is not None and (reader.revision or k != reader.k(method, None)):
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


def rows(reader: SweepReader, method: str | None = None, k: int | None = None) -> Columns:
    """Return each row's theme, fit, runner-up and outlier flag, and its own columns."""
    _tables(reader, method, k)
    return ThemeRows(reader).table()


def as_clusters(reader: SweepReader) -> Columns:
    """Return the themes at the bottom of the tree, under the names of the export `clusters`."""
    table = themes(reader)
    table = only(table, np.argsort(table["theme"]))
    table = only(table, np.isin(table["theme"], reader.themes.leaves()))
    return {"cluster": table["theme"]} | {n: table[n] for n in ("size", "terms", "support", "name")}


def as_hierarchy(reader: SweepReader) -> Columns:
    """Return the themes under the names of the export `tree`, where `k` is 1 + a theme's depth."""
    table, depth = themes(reader), {None: 1}
    for theme, parent in zip(table["theme"].tolist(), table["parent"].tolist(), strict=True):
        depth[theme] = depth[parent] + 1
    first = {"node": table.pop("theme"), "parent": table.pop("parent")}
    return first | {"k": np.array([*depth.values()][1:])} | table


def log(reader: SweepReader, method: str | None = None, k: int | None = None) -> Columns:
    """Return a row for each revision of the themes, with its time and what changed."""
    found = f"Found the themes of {reader.state.parts[0].name}."
    records = [{"made": reader.provenance["created"], "change": found}]
    records += map(reader.history.record, range(1, reader.revision + 1))
    return as_columns(
        [{"revision": n, "made": r["made"], "change": r["change"]} for n, r in enumerate(records)]
    )
