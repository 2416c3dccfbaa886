"""The reader of a list of rows' ids: one on each line, or the column of ids of a table."""

from pathlib import Path

from narrows.errors import InputError
from narrows.io.annotate.labels import OPENERS
from narrows.io.locate.files import ending, read_names
from narrows.io.options import ReadOptions
from narrows.io.usual_columns import is_id_name


def read_ids(path: Path) -> list[str]:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    options = ReadOptions.parse({})
    opener = OPENERS.get(ending(path))
    if opener is None:
        return read_names(path, options.encoding)
    table = opener(path, options, "id")
    named = [number for number, name in enumerate(table.header) if is_id_name(name)]
    column = named[0] if len(named) == 1 else table.find("id")
    if column is None and len(table.header) > 1:
        raise InputError(f"{path} has several columns, and none is named id. Rename one.")
    cells = [cell.strip() for batch in table.batches for cell in batch.texts(column or 0)]
    first = table.header if column is None else []  # A lone column may have no header.
    return [id for id in (*first, *cells) if id]
