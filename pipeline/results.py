"""`narrows.open_store`, and the `Results` through which Python code reads a sweep."""

import logging
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import vstack

from narrows.errors import InputError, suggest
from narrows.kernels.arrays import Float32Array, Labels
from narrows.matrix.blocked import as_csr
from narrows.matrix.kinds import MAIN
from narrows.model.summary import Table, joined
from narrows.query import tables
from narrows.query.analogies import analogy_table
from narrows.query.assign import assign, assigned_table
from narrows.query.blocks import blocks
from narrows.query.exports import EXPORTS
from narrows.query.method_comparison import methods_table
from narrows.query.new_rows import new_source
from narrows.query.reader import SweepReader
from narrows.query.rows import confidences, membership_matrix, row_ids, row_labels, row_partitions
from narrows.store.artifacts import open_artifact
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.wording import log_notes

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

BLOCKS_PER_CHUNK = 8  # Each chunk of `Results.matrix` reads every block, so chunks are large.


def _frame(table: Table) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(joined(table)).infer_objects()


def _load_rows(url: str, path: str, start: int, stop: int) -> Any:
    """Gather the input rows from `start` to `stop`, which are spread over all the stored blocks.

    SciPy does the gathering, because `sparse` compiles for many seconds when it is first indexed.
    """
    import sparse

    dataset = StoredDataset(open_artifact(Store(url).objects, path))
    matrix, position = dataset.whole_matrices[MAIN], dataset.position
    wanted = (start <= position) & (position < stop)
    parts = [as_csr(block, matrix.shape[1])[wanted[rows]] for rows, block in matrix.blocks()]
    chunk = vstack(parts, format="csr")[np.argsort(position[wanted])]
    if matrix.kind == "similarities":
        chunk = chunk[:, np.argsort(position)].sorted_indices()
    return sparse.COO.from_scipy_sparse(chunk)


class Results:
    """The results of one sweep in a store. Rows are always in input order.

    `method` may be left out if the sweep has only one. `k` defaults to the sweep's only k, or else
    to the recommended one.
    """

    def __init__(self, reader: SweepReader) -> None:
        self._reader = reader

    def __repr__(self) -> str:
        return f"<narrows sweep {self.sweep} of {self._reader.store.url}>"

    def __reduce__(self) -> tuple[Any, ...]:
        revision = self._reader.revision
        return open_store, (self._reader.store.url, self.sweep, revision and revision.number)

    @property
    def sweep(self) -> str:
        """The sweep's id."""
        return self._reader.sweep.id

    @property
    def ids(self) -> NDArray[Any]:
        """The rows' ids."""
        return row_ids(self._reader)

    @property
    def columns(self) -> NDArray[Any]:
        """The columns' names."""
        dataset = self._reader.dataset
        return self.ids if dataset.metadata["kind"] == "similarities" else dataset.columns.copy()

    def labels(self, method: str | None = None, k: int | None = None) -> Labels:
        """Return each row's cluster in the kept run, or -1 if it has no data to place it by."""
        return row_labels(self._reader, method, k)

    def table(self, what: str, method: str | None = None, k: int | None = None) -> "pd.DataFrame":
        """Return any table that `narrows export` writes, by its name, such as "clusters"."""
        if what not in EXPORTS:
            raise InputError(f"There is no table {what!r}. {suggest(what, EXPORTS)}")
        return _frame(EXPORTS[what].load()(self._reader, method, k))

    def recommended_k(self, method: str | None = None) -> int | None:
        """Return the recommended k, or None if no structure was found or nothing was held out."""
        return self._reader.summary(method).recommendation.k

    def levels(self, method: str | None = None) -> "pd.DataFrame":
        """Return a table of the objective, the held-out score and the agreement scores by k."""
        return _frame(tables.levels(self._reader, method))

    def methods(self) -> "pd.DataFrame":
        """Return a table of the scores that are comparable across methods, by method and k."""
        return _frame(methods_table(self._reader))

    def confidence(self, method: str | None = None, k: int | None = None) -> Float32Array:
        """Return, for each row, the share of restarts that keep it with its cluster."""
        return np.array(confidences(self._reader, method, k))

    def assign(
        self,
        new: Any,
        method: str | None = None,
        k: int | None = None,
        *,
        columns: Sequence[str] | None = None,
        **settings: Any,
    ) -> "pd.DataFrame":
        """Assign new rows to the clusters, and return each row's id, cluster and unseen mass.

        `new` is a path, a DataFrame, a list of texts, an AnnData object or a matrix. It is read
        with `settings`, such as `text_column`. The columns of a matrix are matched by name if
        `columns` is given. A row's unseen mass is its share in columns that the fit never saw.
        """
        source = new_source(self._reader, new, settings)
        reading = source.read()
        if columns is not None:
            if len(columns) != (width := reading.values.shape[1]):
                raise InputError(f"There are {len(columns):,} names for {width:,} columns.")
            reading.columns = [str(column) for column in columns]
        assigned = assign(self._reader, method, k, reading, source.name)
        log_notes(log, assigned.notes)
        return _frame(assigned_table(self._reader, assigned, reading, "labels", unseen=True))

    def memberships(self, method: str | None = None, k: int | None = None) -> Float32Array:
        """Return p(cluster | row) in the kept run of a soft method, with shape (rows, clusters)."""
        return membership_matrix(self._reader, method, k)

    def curve(self, method: str | None = None, k: int | None = None) -> "pd.DataFrame":
        """Return I(T;X) and I(T;Y) at each beta of the best annealing run.

        Here `k` defaults to the largest.
        """
        return _frame(tables.curve(self._reader, method, k))

    def splits(self, method: str | None = None, k: int | None = None) -> "pd.DataFrame":
        """Return the tree of splits in the best annealing run, by default at the largest k."""
        return _frame(tables.splits(self._reader, method, k)).convert_dtypes()

    def temperatures(self, method: str | None = None) -> "pd.DataFrame":
        """Return the susceptibility and the clusters at each temperature of `superparamagnetic`."""
        return _frame(tables.temperatures(self._reader, method, None))

    def partitions(self, method: str | None = None, k: int | None = None) -> "pd.DataFrame":
        """Return each row's id, and its cluster in every partition that the method makes."""
        return _frame(row_partitions(self._reader, method, k))

    def column_labels(self, method: str | None = None, k: int | None = None) -> Labels:
        """Return each column's cluster, for a method that also clusters the columns."""
        return tables.column_partition(self._reader, method, k)["cluster"]

    def blocks(self, method: str | None = None, k: int | None = None) -> "pd.DataFrame":
        """Return the cells of a contingency table, from the most surprising excess down.

        Depending on the method, the clusters are crossed with the column clusters, the clusters of
        the second view, the labels or themselves.
        """
        return _frame(blocks(self._reader, method, k))

    def analogies(self, method: str | None = None, k: int | None = None) -> "pd.DataFrame":
        """Return each cluster's members and terms in each group, and the terms common to all."""
        return _frame(analogy_table(self._reader, method, k))

    def linkage(self, method: str | None = None) -> NDArray[Any]:
        """Return an agglomerative method's dendrogram in the form of `scipy.cluster.hierarchy`."""
        return np.column_stack([*tables.linkage(self._reader, method).values()]).astype(float)

    def clusters(self, method: str | None = None, k: int | None = None) -> "pd.DataFrame":
        """Return the clusters of the kept run, with their sizes, terms and support."""
        return _frame(tables.clusters(self._reader, method, k))

    def hierarchy(self, method: str | None = None) -> "pd.DataFrame":
        """Return every distinct cluster found at any k, with its parent."""
        return _frame(tables.hierarchy(self._reader, method))

    def tree(self, method: str | None = None) -> "pd.DataFrame":
        """Return the main nodes of the hierarchy, which form the tree that `narrows run` prints."""
        return _frame(tables.tree(self._reader, method))

    @property
    def runs(self) -> "pd.DataFrame":
        """A table of every planned restart, with its state and metrics."""
        return _frame(tables.runs(self._reader))

    @property
    def matrix(self) -> Any:
        """The stored matrix, as a lazy Dask array of `sparse.COO` chunks."""
        import dask.array as da
        import sparse
        from dask.delayed import delayed

        artifact, metadata = self._reader.whole.artifact, self._reader.whole.metadata
        width, bounds = metadata["shape"][1], metadata["bounds"]
        chunks = []
        for start, stop in pairwise([*bounds[:-1:BLOCKS_PER_CHUNK], bounds[-1]]):
            rows = delayed(_load_rows, pure=True)(artifact.objects.url, artifact.path, start, stop)
            chunks.append(da.from_delayed(rows, (stop - start, width), meta=sparse.zeros((0, 0))))
        return da.concatenate(chunks)


def open_store(url: str | Path, sweep: str | None = None, revision: int | None = None) -> Results:
    """Open a sweep by its id, or else the most recently requested one. Nothing is written.

    Edited themes are read at their latest `revision`, unless an earlier one is given.
    """
    return Results(SweepReader(url, sweep, revision=revision))
