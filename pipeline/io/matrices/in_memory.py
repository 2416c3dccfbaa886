"""A matrix from Python as the input of a sweep."""

from typing import Any

from narrows.io.locate.files import composed
from narrows.io.matrices.anndata import advise_on_layers, annotated, chosen_layer
from narrows.io.options import ReadOptions
from narrows.matrix.coo import CooBuffer
from narrows.matrix.validation import as_matrix, check_shape, real_matrix
from narrows.model.dataset import InputData


def is_anndata(values: Any) -> bool:
    return hasattr(values, "obs_names")


def _read_anndata(cells: Any, name: str, options: ReadOptions) -> InputData:
    known = {"X": (cells.X, cells.var)} | {key: (m, cells.var) for key, m in cells.layers.items()}
    if cells.raw is not None:
        known["raw"] = cells.raw.X, cells.raw.var
    layer = chosen_layer(known, name, options)
    matrix, genes = known[layer]
    entries = read_in_memory(matrix, name, options).values
    reading = annotated(entries, cells.obs, genes, name, options)
    advise_on_layers(reading, layer, known, options)
    return reading


def read_in_memory(values: Any, name: str, options: ReadOptions) -> InputData:
    """A Dask array is computed one row of chunks at a time. A DataFrame gives its names."""
    if is_anndata(values):
        return _read_anndata(values.to_memory(), name, options)
    buffer, shape = CooBuffer(), None
    is_lazy = hasattr(values, "numblocks")
    if is_lazy:
        check_shape(values.shape, name)
    for part in (values.blocks[i] for i in range(values.numblocks[0])) if is_lazy else [values]:
        if not is_lazy or part.shape[0]:
            rows = real_matrix(as_matrix(part), name, options.kind == "distances")
            buffer.add_rows(rows)
            shape = buffer.height, rows.shape[1]
    assert shape
    reading = InputData(buffer.entries(*shape))
    if hasattr(values, "iloc"):
        reading.rows["id"] = [*map(str, values.index)]
        reading.columns = [composed(str(column)) for column in values.columns]
    return reading
