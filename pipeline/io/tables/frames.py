"""Reading a sequence of texts, or a DataFrame with more than numbers, as a table."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from narrows.io.locate.files import to_nfc
from narrows.io.options import ReadOptions
from narrows.io.tables.layouts import read_table
from narrows.io.tables.numbers import NumberParser
from narrows.io.tables.table import Batch, Table, batch_lines, same_name
from narrows.io.text.documents import Corpus
from narrows.io.text.rich_text import text_of_pieces
from narrows.io.usual_columns import with_usual_columns
from narrows.matrix.scratch.staging import HERE
from narrows.model.dataset import InputData


def _is_text(value: Any) -> bool:
    """Return whether a value is a string, or a list of tokens or of pieces of text."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return bool(text_of_pieces(value))
    return isinstance(value[0] if isinstance(value, list) and value else value, str)


def _are_texts(values: Any) -> bool:
    is_flat = isinstance(values, list | tuple) or getattr(values, "ndim", 0) == 1
    return is_flat and any(map(_is_text, values))


def is_table(values: Any, options: ReadOptions) -> bool:
    """Return whether values from Python must be read as a table rather than as a matrix."""
    if not hasattr(values, "iloc") or values.ndim != 2:
        return _are_texts(values)
    named = {"id_column", "label_column", "group_column", "ignore_columns", "layout"}
    return bool(named & options.changed()) or any(t.kind not in "biuf" for t in values.dtypes)


def date_levels(index: Any) -> list[Any]:
    """Return the levels of a pandas index that hold dates or periods."""
    levels = map(index.get_level_values, range(index.nlevels))
    kinds = "datetime64", "datetime", "date", "period"
    return [level for level in levels if level.inferred_type in kinds]


def _with_index_dates(frame: Any, header: list[str]) -> tuple[Any, list[str]]:
    """Copy any dates in the index to a column. If they repeat, they are no ids."""
    levels = date_levels(frame.index)
    for level in levels:
        name = to_nfc(str(level.name or "date"))
        if not any(same_name(field, name) for field in header):
            frame = frame.assign(**{name: level.to_numpy(object)})
            header = [*header, name]
    if levels and not frame.index.is_unique:
        frame = frame.reset_index(drop=True)
    return frame, header


def read_frame(values: Any, name: str, options: ReadOptions) -> Corpus | InputData:
    """Read texts or a DataFrame. The index gives the ids, unless a column does."""
    import pandas as pd

    frame: Any = values
    if _are_texts(values):  # pandas 3 would store them in Arrow, which refuses a lone surrogate.
        frame = pd.Series(values, dtype=object).to_frame(options.text_column)
    frame = frame.compute() if hasattr(frame, "compute") else frame
    header = [to_nfc(str(column)) for column in frame.columns]
    notes: list[str] = []
    if options.find_columns:
        samples = dict(zip(header, frame.head(20).to_numpy(object).T.tolist(), strict=True))
        options = with_usual_columns(options, samples, name, notes)
    if options.layout == "auto":
        texts = [j for j, field in enumerate(header) if same_name(field, options.text_column)]
        has_text = any(frame.dtypes.iloc[j].kind not in "biuf" for j in texts)
        layout = "text" if has_text or options.text_column != "text" else "wide"
        options = options.model_copy(update={"layout": layout})
    if options.layout == "text":
        frame, header = _with_index_dates(frame, header)
    has_ids = options.id_column or any(same_name(field, "id") for field in header)
    # The positions of texts are no ids: the next list has the same ones.
    is_numbered = options.layout == "text" and frame.index.equals(pd.RangeIndex(len(frame)))
    if not (has_ids or is_numbered or options.layout == "long"):
        frame = frame.set_axis(frame.index.map(str)).reset_index(allow_duplicates=True)
        header.insert(0, "id")
    table = frame_table(frame, name, header, options.decimal, notes)
    return read_table(lambda *_: table, [Path(name)], options, HERE)


def frame_table(frame: Any, name: str, header: list[str], decimal: Any, notes: list[str]) -> Table:
    """Open the columns of a DataFrame as a table. `name` stands for it in messages."""

    def batches() -> Iterator[Batch]:
        step = batch_lines(len(header))
        for done in range(0, len(frame), step):
            some = frame.iloc[done : done + step]
            cells = some.to_numpy(object, copy=True)
            cells[some.isna().to_numpy()] = None
            yield Batch(Path(name), range(-done - 1, -done - 1 - len(cells), -1), cells)

    return Table(Path(name), header, batches(), NumberParser(decimal, presume_point=True), notes)
