"""`narrows.open_store`: the results of one sweep."""

import logging
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import vstack

from narrows.errors import InputError
from narrows.kernels.arrays import Float32Array, Labels
from narrows.matrix.blocked import as_csr
from narrows.matrix.kinds import MAIN
from narrows.model.summary import Columns
from narrows.query import tables
from narrows.query.analogies import analogy_table
from narrows.query.assign import assign, new_source
from narrows.query.blocks import blocks
from narrows.query.method_comparison import methods_table
from narrows.query.reader import SweepReader
from narrows.store.artifacts import open_artifact
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

BLOCKS_PER_CHUNK = 8  # Each chunk of `Results.matrix` reads every block, so there are few.


def _frame(columns: Columns) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(columns).infer_objects()


def _load_rows(url: str, path: str, start: int, stop: int) -> Any:
    """Rows of the input, gathered from every stored block.

    scipy does the gathering, because `sparse` compiles for many seconds on its first indexing.
    """
    import sparse

    dataset = StoredDataset(open_artifact(Store(url).objects, path))
    matrix, position = dataset.matrices[MAIN], dataset.position
    wanted = (start <= position) & (position < stop)
    parts = [as_csr(block, matrix.shape[1])[wanted[rows]] for rows, block in matrix.blocks()]
    chunk = vstack(parts, format="csr")[np.argsort(position[wanted])]
    if matrix.kind == "similarities":
        chunk = chunk[:, np.argsort(position)].sorted_indices()
    return sparse.COO.from_scipy_sparse(chunk)


class Results:
    """One sweep of a store. Rows are in input order.

    `method` may be left out if there is only one. `k` is by default the only or recommended one.
    """

    def __init__(self, reader: SweepReader) -> None:
        self._reader = reader

    def __repr__(self) -> str:
        return f"<narrows sweep {self.sweep} of {self._reader.store.url}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return open_store, (self._reader.store.url, self.sweep)

    @property
    def sweep(self) -> str:
        """The sweep's id."""
        return self._reader.sweep.id

    @property
    def ids(self) -> NDArray[Any]:
        """The rows' ids."""
        return self._reader.dataset.ids.copy()

    @property
    def columns(self) -> NDArray[Any]:
        """The columns' names."""
        dataset = self._reader.dataset
        return self.ids if dataset.metadata["kind"] == "similarities" else dataset.columns.copy()

    def labels(self, method: str | None = None, k: int | None = None) -> Labels:
        """Each row's cluster in the best run; -1 for a row with nothing to go on."""
        return self._reader.labels(method, k).copy()

    def recommended_k(self, method: str | None = None) -> int | None:
        """None if no structure was found, or nothing was held out."""
        return self._reader.summary(method).recommendation.k

    def levels(self, method: str | None = None) -> "pd.DataFrame":
        """For each k: the objective, the held-out score and the agreements."""
        return _frame(tables.levels(self._reader, method))

    def methods(self) -> "pd.DataFrame":
        """The methods side by side: for each method and k, the scores that compare."""
        return _frame(methods_table(self._reader))

    def confidence(self, method: str | None = None, k: int | None = None) -> Float32Array:
        """For each row, the share of restarts that keep it with its cluster."""
        return np.array(self._reader.summary(method).confidence[self._reader.level(method, k)])

    def assign(
        self,
        new: Any,
        method: str | None = None,
        k: int | None = None,
        *,
        columns: Sequence[str] | None = None,
        **settings: Any,
    ) -> "pd.DataFrame":
        """The id, cluster and unseen mass of each new row.

        `new` is a path or a DataFrame, to be read with `settings` such as `text_column`, a list of
        texts, AnnData, or a matrix, whose columns are matched by name if `columns` are given.
        """
        source = new_source(self._reader, new, settings)
        reading = source.read()
        if columns is not None:
            if len(columns) != (width := reading.values.shape[1]):
                raise InputError(f"There are {len(columns):,} names for {width:,} columns.")
            reading.columns = [str(column) for column in columns]
        placed = assign(self._reader, method, k, reading, source.name)
        for note in placed.notes:
            log.info(note)
        ids = np.array([*placed.ids], dtype=object)
        return _frame(
            {"id": ids, "cluster": placed.labels, **placed.others, "unseen": placed.unseen}
        )

    def memberships(self, method: str | None = None, k: int | None = None) -> Float32Array:
        """p(cluster | row) in the best run of a soft method: (rows, clusters)."""
        return tables.membership_matrix(self._reader, method, k)

    def curve(self, method: str | None = None, k: int | None = None) -> "pd.DataFrame":
        """I(T;X) and I(T;Y) at each beta of the best annealing run, by default at the largest k."""
        return _frame(tables.curve(self._reader, method, k))

    def splits(self, method: str | None = None, k: int | None = None) -> "pd.DataFrame":
        """That run's tree of splits."""
        return _frame(tables.splits(self._reader, method, k)).convert_dtypes()

    def temperatures(self, method: str | None = None) -> "pd.DataFrame":
        """The susceptibility and the clusters at each temperature of `superparamagnetic`."""
        return _frame(tables.temperatures(self._reader, method, None))

    def partitions(self, method: str | None = None, k: int | None = None) -> "pd.DataFrame":
        """Each row's id and its cluster in every partition that the method makes of the rows."""
        return _frame(tables.row_partitions(self._reader, method, k))

    def column_labels(self, method: str | None = None, k: int | None = None) -> Labels:
        """Each column's cluster, of a method that clusters columns too."""
        return tables.column_partition(self._reader, method, k)["cluster"]

    def blocks(self, method: str | None = None, k: int | None = None) -> "pd.DataFrame":
        """The clusters against those of the columns or the second view, or against the labels."""
        return _frame(blocks(self._reader, method, k))

    def analogies(self, method: str | None = None, k: int | None = None) -> "pd.DataFrame":
        """Each cluster's members and terms in each group, and the terms that the groups share."""
        return _frame(analogy_table(self._reader, method, k))

    def linkage(self, method: str | None = None) -> NDArray[Any]:
        """The whole tree of an agglomerative method, as `scipy.cluster.hierarchy` takes it."""
        return np.column_stack([*tables.linkage(self._reader, method).values()]).astype(float)

    def clusters(self, method: str | None = None, k: int | None = None) -> "pd.DataFrame":
        """The clusters of the best run, with their sizes, terms and support."""
        return _frame(tables.clusters(self._reader, method, k))

    def hierarchy(self, method: str | None = None) -> "pd.DataFrame":
        """Every distinct cluster, with its parent."""
        return _frame(tables.hierarchy(self._reader, method))

    def tree(self, method: str | None = None) -> "pd.DataFrame":
        """The hierarchy's main nodes: the tree that `narrows run` prints."""
        return _frame(tables.tree(self._reader, method))

    @property
    def runs(self) -> "pd.DataFrame":
        """Every planned run, with its state and figures."""
        return _frame(tables.runs(self._reader))

    @property
    def matrix(self) -> Any:
        """The stored matrix, as a lazy Dask array of `sparse.COO` chunks."""
        import dask.array as da
        import sparse
        from dask.delayed import delayed

        dataset = self._reader.dataset
        columns = dataset.metadata["shape"][1]
        bounds = dataset.metadata["bounds"]
        chunks = [
            da.from_delayed(
                delayed(_load_rows, pure=True)(
                    dataset.artifact.objects.url, dataset.artifact.path, a, b
                ),
                shape=(b - a, columns),
                meta=sparse.zeros((0, 0)),
            )
            for a, b in pairwise([*bounds[:-1:BLOCKS_PER_CHUNK], bounds[-1]])
        ]
        return da.concatenate(chunks)


def open_store(url: str | Path, sweep: str | None = None) -> Results:
    """Open a sweep by its id, or else the one last asked for. Nothing is written."""
    return Results(SweepReader(url, sweep))
