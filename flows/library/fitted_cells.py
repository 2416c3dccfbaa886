"""Recognising the cells that themes were fitted to. Their names cannot tell, since they recur."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from narrows.io.in_memory import layers_of
from narrows.matrix.alignment import aligned, places_among
from narrows.store.datasets import StoredDataset
from narrows.taxonomy.taxonomy import Taxonomy


def _have_same_pattern(first: csr_array, second: csr_array) -> bool:
    """Say whether each row has the same genes, and its values rise and fall at the same ones."""
    for matrix in first, second:
        matrix.eliminate_zeros()
    if not np.array_equal(first.indptr, second.indptr):
        return False
    if first.nnz == 0 or not np.array_equal(first.indices, second.indices):
        return False
    is_within_row = ~np.isin(np.arange(1, first.nnz), first.indptr)
    first_steps = np.sign(np.diff(first.data.astype(np.float64)))
    second_steps = np.sign(np.diff(second.data.astype(np.float64)))
    return bool((first_steps == second_steps)[is_within_row].all())


def _holds_rows(matrix: Any, genes: Any, fitted: StoredDataset) -> bool:
    width = len(fitted.columns)
    places = places_among(genes.index, fitted.columns)
    shared = np.where(np.isin(np.arange(width), places), np.arange(width), -1)
    for block, span in enumerate(fitted.spans):
        given = aligned(csr_array(matrix[fitted.position[span]]), places, width)
        if not _have_same_pattern(given, aligned(fitted.block(block), shared, width)):
            return False
    return True


def are_fitted_cells(adata: Any, taxonomy: Taxonomy) -> bool:
    """Say whether AnnData has just the themes' cells, in their order.

    They may since have been normalised, put on a log scale or cut down to fewer genes.
    """
    fitted = taxonomy.fitted
    if not adata.n_obs == taxonomy.rows == len(fitted.position) or len(taxonomy.datasets) > 1:
        return False
    layers = layers_of(adata.to_memory() if adata.isbacked else adata)
    return any(_holds_rows(matrix, genes, fitted) for matrix, genes in layers.values())
