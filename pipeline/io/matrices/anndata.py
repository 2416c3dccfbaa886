"""AnnData, as .h5ad or Zarr. The matrix is streamed, and anndata reads the names."""

import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from narrows.errors import InputError, suggest
from narrows.io.matrices.compressed import read_dense, read_sparse
from narrows.io.matrices.hdf5 import as_input_errors, open_hdf5, optional
from narrows.io.options import ReadOptions
from narrows.matrix.coo import CooStream
from narrows.model.dataset import InputData
from narrows.store.foreign import open_foreign


def read_h5ad(path: Path, options: ReadOptions) -> InputData:
    with open_hdf5(path) as file:
        return _read(file, path, options)


def read_anndata_zarr(path: Path, options: ReadOptions) -> InputData:
    with as_input_errors(path):
        return _read(open_foreign(path), path, options)


def _read(root: Any, path: Path, options: ReadOptions) -> InputData:
    layers = {name: (f"layers/{name}", "var") for name in root.get("layers", ())}
    known = {"X": ("X", "var"), "raw": ("raw/X", "raw/var")} | layers
    if "raw.X" in root:  # before anndata 0.7
        known["raw"] = "raw.X", "raw.var"
    known = {name: places for name, places in known.items() if places[0] in root}
    if not known or "obs" not in root:
        raise InputError(f"{path} is not AnnData with a matrix in it. Check `format`.")
    layer = chosen_layer(known, path, options)
    matrix = _matrix(root[known[layer][0]], path, options)
    cells, genes = (_frame(root, name, path) for name in ("obs", known[layer][1]))
    if matrix.shape != (len(cells), len(genes)):
        raise InputError(f"The matrix of {path} does not fit its obs and var.")
    reading = annotated(matrix, cells, genes, path, options)
    advise_on_layers(reading, layer, known, options)
    return reading


def chosen_layer(known: Collection[str], source: object, options: ReadOptions) -> str:
    if (layer := options.layer or "X") not in known:
        raise InputError(f"{source} has no layer {layer!r}. {suggest(layer, known)}")
    return layer


def annotated(
    matrix: CooStream, cells: Any, genes: Any, source: object, options: ReadOptions
) -> InputData:
    """`cells` and `genes` are the DataFrames obs and var."""
    reading = InputData(matrix, rows={"id": _texts(cells.index)}, columns=_texts(genes.index))
    named = {"id": options.id_column, "label": options.label_column, "group": options.group_column}
    for key, name in named.items():
        if (key, name) == ("id", "none"):
            del reading.rows["id"]
        elif name and name not in cells:
            raise InputError(
                f"{source} has no column {name!r} in obs. {suggest(name, cells.columns)}"
            )
        elif name:
            reading.rows[key] = _texts(cells[name])
    return reading


def advise_on_layers(
    reading: InputData, layer: str, known: Collection[str], options: ReadOptions
) -> None:
    others = " or ".join(f"`layer={name!r}`" for name in known if name not in (layer, "X"))
    instead = f" Try {others}." * bool(others)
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
    return read_sparse(
        element, layout[:3], metadata.get("shape", metadata.get("h5sparse_shape")), path
    )


def _frame(root: Any, name: str, path: Path) -> Any:
    import pandas as pd

    read = optional("anndata.io", path).read_elem
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that the layout is old
        frame = read(root[name])
        if isinstance(frame, pd.DataFrame):
            return frame
        # Before anndata 0.7 it was an array of records, with its categories in uns.
        frame = pd.DataFrame(frame).set_index(frame.dtype.names[0])
        for column in frame.columns:
            if (place := f"uns/{column}_categories") in root:
                names = np.array(
                    [*np.atleast_1d(read(root[place])), None], object
                )  # for the code -1
                frame[column] = names[frame[column].to_numpy()]
    return frame


def _texts(values: Any) -> list[str]:
    return [
        "" if is_missing else value.decode() if isinstance(value, bytes) else str(value)
        for value, is_missing in zip(values.tolist(), values.isna(), strict=True)
    ]
