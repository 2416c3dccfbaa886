"""The readers of AnnData in .h5ad or Zarr. They stream the matrix; anndata reads the names."""

import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from narrows.errors import InputError, suggest
from narrows.io.locate.files import read_errors
from narrows.io.matrices.compressed import read_dense, read_sparse
from narrows.io.matrices.hdf5 import open_hdf5, optional
from narrows.io.options import ReadOptions
from narrows.io.other_columns import pack_fields
from narrows.matrix.coo import CooStream
from narrows.matrix.kinds import FIELDS
from narrows.model.dataset import InputData
from narrows.store.foreign import open_foreign

# Only these are read from Zarr. The rest, such as uns, may hold anything.
_PARTS = "X", "raw*", "layers", "obs", "var", "uns/*_categories"
MOST_CATEGORIES = 1000  # in a column of obs that is kept


def read_h5ad(path: Path, options: ReadOptions) -> InputData:
    with open_hdf5(path) as file:
        return _read(file, path, options)


def read_anndata_zarr(path: Path, options: ReadOptions) -> InputData:
    with read_errors(path, Exception):  # Zarr raises many kinds for a bad folder.
        return _read(open_foreign(path, _PARTS), path, options)


def _read(root: Any, path: Path, options: ReadOptions) -> InputData:
    layers = {name: (f"layers/{name}", "var") for name in root.get("layers", ())}
    available = {"X": ("X", "var"), "raw": ("raw/X", "raw/var")} | layers
    if "raw.X" in root:  # before anndata 0.7
        available["raw"] = "raw.X", "raw.var"
    available = {name: places for name, places in available.items() if places[0] in root}
    if not available or "obs" not in root:
        raise InputError(f"{path} is not AnnData with a matrix in it. Check `format`.")
    layer = chosen_layer(available, path, options)
    matrix = _matrix(root[available[layer][0]], path, options)
    cells, genes = (_frame(root, name, path) for name in ("obs", available[layer][1]))
    if matrix.shape != (len(cells), len(genes)):
        raise InputError(f"The matrix of {path} does not fit its obs and var.")
    reading = annotated(matrix, cells, genes, path, options)
    advise_on_layers(reading, layer, available, options)
    return reading


def chosen_layer(available: Collection[str], source: object, options: ReadOptions) -> str:
    """Return the name of the layer to read, by default X, or raise an error if it is absent."""
    if (layer := options.layer or "X") not in available:
        raise InputError(f"{source} has no layer {layer!r}. {suggest(layer, available)}")
    return layer


def annotated(
    matrix: CooStream, cells: Any, genes: Any, source: object, options: ReadOptions
) -> InputData:
    """Attach ids, labels and groups from `cells` (obs) and column names from `genes` (var)."""
    reading = InputData(matrix, rows={"id": _texts(cells.index)}, columns=_texts(genes.index))
    named = {"id": options.id_column, "label": options.label_column, "group": options.group_column}
    for key, name in named.items():
        if (key, name) == ("id", "none"):
            del reading.rows["id"]
        elif name and name not in cells:
            hint = suggest(name, cells.columns)
            raise InputError(f"{source} has no column {name!r} in obs. {hint}")
        elif name:
            reading.rows[key] = _texts(cells[name])
    if options.keep_columns:
        reading.rows[FIELDS] = _categories(cells)
    return reading


def _categories(cells: Any) -> list[str]:
    """Pack the columns of obs that sort the cells into a few classes, such as their batches."""
    worded = cells.select_dtypes(exclude="number")
    most = min(MOST_CATEGORIES, max(1, len(cells) // 2))
    columns = {
        str(name): _texts(values)
        for name, values in worded.items()
        if values.astype(str).nunique() <= most
    }
    return [
        pack_fields({name: values[cell] for name, values in columns.items()})
        for cell in range(len(cells))
    ]


def advise_on_layers(
    reading: InputData, layer: str, available: Collection[str], options: ReadOptions
) -> None:
    """Point to the other layers in case the chosen one does not hold raw counts.

    This sets the advice shown if the values are refused, and adds a note if the first batch has
    fractions.
    """
    reading.other_layers = [name for name in available if name != layer]
    others = " or ".join(f"`layer={name!r}`" for name in available if name not in (layer, "X"))
    instead = f" Try {others}." if others else ""
    if options.kind == "counts":
        reading.advice = (
            f"{instead} To take them as they are, give `kind='vectors'` and `methods='pairwise'`."
        )
        if (next(reading.values.batches()).values % 1).any():
            reading.notes.append(f"{layer} holds fractions, so it may not be raw counts.{instead}")


def _matrix(element: Any, path: Path, options: ReadOptions) -> CooStream:
    if hasattr(element, "dtype"):
        return read_dense(element, path, options.kind == "distances")
    metadata = element.attrs
    layout = metadata.get("encoding-type", metadata.get("h5sparse_format"))
    layout = layout.decode() if isinstance(layout, bytes) else layout
    shape = metadata.get("shape", metadata.get("h5sparse_shape"))
    return read_sparse(element, layout[:3], shape, path)


def _frame(root: Any, name: str, path: Path) -> Any:
    import pandas as pd

    read = optional("anndata.io", path).read_elem
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # anndata warns about files in an old layout.
        frame = read(root[name])
        if isinstance(frame, pd.DataFrame):
            return frame
        # Before anndata 0.7 it was an array of records, with its categories in uns.
        frame = pd.DataFrame(frame).set_index(frame.dtype.names[0])
        for column in frame.columns:
            if (place := f"uns/{column}_categories") in root:
                # The code -1 marks a missing value, and selects the final None.
                names = np.array([*np.atleast_1d(read(root[place])), None], object)
                frame[column] = names[frame[column].to_numpy()]
    return frame


def _texts(values: Any) -> list[str]:
    """Return a pandas column or index as strings, with "" for a missing value."""
    texts = (v.decode() if isinstance(v, bytes) else str(v) for v in values.tolist())
    return ["" if missing else text for text, missing in zip(texts, values.isna(), strict=True)]
