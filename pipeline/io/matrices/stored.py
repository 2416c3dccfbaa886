"""The reader that takes the data set of another narrows store as an input."""

from pathlib import Path

import numpy as np

from narrows.errors import InputError
from narrows.io.options import ReadOptions
from narrows.matrix.blocked import repeat_per_nonzero
from narrows.matrix.cleaning import Fingerprints
from narrows.matrix.coo import CooBuffer
from narrows.matrix.kinds import DIRECTED, FIELDS, FULL_TEXT, MAIN
from narrows.matrix.scratch.columns import Column
from narrows.matrix.scratch.staging import HERE
from narrows.model.dataset import InputData
from narrows.model.result import to_input_order
from narrows.store.datasets import StoredDataset, open_dataset
from narrows.store.root import Store
from narrows.store.sweeps import open_sweep


def stored_dataset(path: Path, options: ReadOptions) -> StoredDataset:
    """Open the data set of the sweep that `input_sweep` selects in a store."""
    store = Store(path)
    return open_dataset(store, open_sweep(store, options.input_sweep).sweep.dataset)


def read_stored(path: Path, options: ReadOptions) -> InputData:
    """Read a stored data set, with its rows back in their input order."""
    dataset = stored_dataset(path, options)
    matrix = dataset.whole_matrices[DIRECTED if DIRECTED in dataset.digests else MAIN]
    position = dataset.position
    if matrix.kind != options.kind and (matrix.kind, options.kind) != ("counts", "vectors"):
        raise InputError(f"{path} holds {matrix.kind}. Give `kind={matrix.kind!r}`.")
    is_square = matrix.kind == "similarities"

    buffer = CooBuffer()
    for span, block in matrix.blocks_once():
        columns = position[block.indices] if is_square else block.indices.view(np.int32)
        buffer.add(repeat_per_nonzero(block, position[span]), columns, block.data)
    annotations = "id", "label", "group", "snippet", FULL_TEXT, FIELDS
    found = {name: dataset.annotation(name) for name in annotations}
    rows = {name: values.tolist() for name, values in found.items() if values is not None}
    names = None if is_square else dataset.columns.tolist()
    entries = buffer.entries(*matrix.shape)
    described = rows, names, dataset.tokeniser, dataset.classes
    reading = InputData(entries, options.kind, *described, landmarks=dataset.landmarks)
    if dataset.is_cleaned:
        reading.boilerplate = dataset.boilerplate
    if dataset.sketches and options.clean:
        # These keys give the rows the order that they have there.
        has_words = np.diff(matrix.indptr) > 0
        step = np.uint64(2**64 // (len(position) + 1))  # Keys must be spread evenly, as hashes are.
        keys = np.arange(1, len(position) + 1, dtype=np.uint64) * step * has_words
        sketches = Column.measured(dataset.sketches, HERE)
        reading.fingerprints = Fingerprints(sketches, Column.of(to_input_order(keys, position)))
    return reading
