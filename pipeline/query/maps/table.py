"""The export of the map's coordinates."""

from narrows.model.summary import Columns, Table
from narrows.query.maps.layout import Layout
from narrows.query.reader import SweepReader
from narrows.query.theme_rows import ThemeRows
from narrows.query.themes import whole_k
from narrows.store.taxonomy.maps import find_map


def coordinates(reader: SweepReader, method: str | None = None, k: int | None = None) -> Table:
    """Return each row's place on the map. Without a stored layout, one is made in memory."""
    taxonomy = reader.placed(method, whole_k(reader, method, k))
    layout = Layout(taxonomy, find_map(reader.store, taxonomy.fitted))
    rows = ThemeRows(taxonomy)

    def read(part: int, block: int) -> Columns:
        x, y = layout.points_of(part, block).astype(float).round(3).T
        return {
            "id": rows.ids_in(part, block),
            "theme": rows.themes_in(part, block),
            "x": x,
            "y": y,
        }

    return rows.in_order(read)
