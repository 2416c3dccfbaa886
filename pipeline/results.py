"""`narrows.open_store`: the results of one sweep."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from narrows.analysis.tables import SweepTables
from narrows.kernels.arrays import Labels
from narrows.model.dataset import MAIN
from narrows.model.matrix import as_csr
from narrows.model.summary import Columns
from narrows.store.datasets import StoredDataset
from narrows.store.entries import open_entry
from narrows.store.root import Store

if TYPE_CHECKING:
    import pandas as pd


def _frame(columns: Columns) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(columns).infer_objects()


def _load_chunk(url: str, path: str, number: int) -> Any:
    import sparse

    matrix = StoredDataset(open_entry(Store(url).objects, path)).matrices[MAIN]
    return sparse.COO.from_scipy_sparse(as_csr(matrix.load(number), matrix.shape[1]))


class Results:
    """One sweep of a store. Rows are in input order.

    Where the sweep has only one method or one k, that argument may be left out.
    """

    def __init__(self, tables: SweepTables) -> None:
        self._tables = tables

    def __repr__(self) -> str:
        return f"<narrows sweep {self.sweep} of {self._tables.store.url}>"

    @property
    def sweep(self) -> str:
        """The sweep's id."""
        return self._tables.sweep.id

    @property
    def ids(self) -> NDArray[Any]:
        """The rows' ids."""
        return self._tables.dataset.ids.copy()

    @property
    def columns(self) -> NDArray[Any]:
        """The columns' names."""
        return self._tables.dataset.columns.copy()

    def labels(self, method: str | None = None, k: int | None = None) -> Labels:
        """Each row's cluster in the best run; -1 for a row with nothing to go on."""
        return self._tables.labels(method, k)["cluster"].copy()

    def clusters(self, method: str | None = None, k: int | None = None) -> "pd.DataFrame":
        """The clusters of the best run, with their sizes, terms and support."""
        return _frame(self._tables.clusters(method, k))

    def hierarchy(self, method: str | None = None) -> "pd.DataFrame":
        """Every cluster of every k, with its parent."""
        return _frame(self._tables.hierarchy(method))

    @property
    def runs(self) -> "pd.DataFrame":
        """Every planned run, with its state and figures."""
        return _frame(self._tables.runs())

    @property
    def matrix(self) -> Any:
        """The stored matrix, as a lazy Dask array of `sparse.COO` chunks."""
        import dask.array as da
        import sparse
        from dask.delayed import delayed

        dataset = self._tables.dataset
        columns = dataset.facts["shape"][1]
        load = delayed(_load_chunk, pure=True)
        chunks = [
            da.from_delayed(
                load(self._tables.store.url, dataset.entry.path, number),
                shape=(int(rows), columns),
                meta=sparse.zeros((0, 0)),
            )
            for number, rows in enumerate(np.diff(dataset.facts["bounds"]))
        ]
        return da.concatenate(chunks)[np.argsort(dataset.position)]


def open_store(url: str | Path, sweep: str | None = None) -> Results:
    """Open a sweep by its id, or else the one last asked for. Nothing is written."""
    return Results(SweepTables(url, sweep))
