"""A matrix from Python as the input of a sweep."""

from typing import Any

from narrows.io.files import composed
from narrows.model.dataset import Reading
from narrows.model.entries import Spool
from narrows.model.gate import as_matrix, check_shape, real_matrix


def read_in_memory(values: Any, name: str, keep_zeros: bool) -> Reading:
    """A Dask array is computed one row of chunks at a time. A DataFrame gives its names."""
    if hasattr(values, "obs_names"):  # AnnData
        reading = read_in_memory(values.to_memory().X, name, keep_zeros)
        reading.rows["id"] = [*map(str, values.obs_names)]
        reading.columns = [composed(str(column)) for column in values.var_names]
        return reading
    spool, shape = Spool(), None
    is_lazy = hasattr(values, "numblocks")
    if is_lazy:
        check_shape(values.shape, name)
    for part in (values.blocks[i] for i in range(values.numblocks[0])) if is_lazy else [values]:
        if not is_lazy or part.shape[0]:
            rows = real_matrix(as_matrix(part), name, keep_zeros)
            spool.add_rows(rows)
            shape = spool.height, rows.shape[1]
    assert shape
    reading = Reading(spool.entries(*shape))
    if hasattr(values, "iloc"):
        reading.rows["id"] = [*map(str, values.index)]
        reading.columns = [composed(str(column)) for column in values.columns]
    return reading
