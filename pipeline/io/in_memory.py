"""Reading a matrix or an AnnData object that is passed from Python."""

from typing import Any

from narrows.io.id_columns import SAMPLE, CountedIds
from narrows.io.locate.files import to_nfc
from narrows.io.options import ReadOptions
from narrows.io.single_cell.anndata import advise_on_layers, annotated, chosen_layer
from narrows.matrix.coo import CooBuffer
from narrows.matrix.kinds import SQUARE
from narrows.matrix.validation import as_matrix, check_shape, real_matrix
from narrows.model.dataset import InputData


def is_anndata(values: Any) -> bool:
    return hasattr(values, "obs_names")


def layers_of(cells: Any) -> dict[str, tuple[Any, Any]]:
    """Return each matrix of AnnData with the table of its genes, by its name as a `layer`."""
    # From version 0.13, anndata lists X among the layers, under the key None.
    layers = {"X": cells.X} | {key: m for key, m in cells.layers.items() if key is not None}
    available = {key: (m, cells.var) for key, m in layers.items() if m is not None}
    if cells.raw is not None:
        available["raw"] = cells.raw.X, cells.raw.var
    return available


def inherited_layer(values: Any, layer: str | None) -> dict[str, str]:
    """Return the setting that reads a fit's layer, if new values are cells that have it."""
    return {"layer": layer} if layer and is_anndata(values) and layer in layers_of(values) else {}


def _read_anndata(cells: Any, name: str, options: ReadOptions) -> InputData:
    available = layers_of(cells)
    layer = chosen_layer(available, name, options)
    matrix, genes = available[layer]
    entries = read_in_memory(matrix, name, options).values
    reading = annotated(entries, cells.obs, genes, name, options)
    advise_on_layers(reading, layer, available, options)
    return reading


def read_in_memory(values: Any, name: str, options: ReadOptions) -> InputData:
    """Read an array, a sparse matrix, a numeric DataFrame or an AnnData object.

    A Dask array is computed one row of chunks at a time. A DataFrame's index and columns give the
    ids and column names.
    """
    if is_anndata(values):
        return _read_anndata(values.to_memory(), name, options)
    buffer, parts = CooBuffer(), iter([values])
    if hasattr(values, "numblocks"):
        check_shape(values.shape, name)
        blocks = (values.blocks[i] for i in range(values.numblocks[0]))
        parts = (block for block in blocks if block.shape[0])
    for part in parts:
        rows = real_matrix(as_matrix(part), name, options.kind == "distances")
        buffer.add_rows(rows)
    reading = InputData(buffer.entries(buffer.height, rows.shape[1]))
    if hasattr(values, "iloc"):
        reading.rows["id"] = [*map(str, values.index)]
        reading.columns = [to_nfc(str(column)) for column in values.columns]
        if options.kind not in SQUARE:
            counted_ids = CountedIds(reading.columns)
            counted_ids.add(rows[: max(4, min(SAMPLE, 10**6 // rows.shape[1]))].toarray())
            counted_ids.check()
    return reading
