"""Refusing vectors that do not belong to their rows, or not to the space of a store."""

import numpy as np
from scipy.sparse import csr_array

from narrows.errors import InputError
from narrows.io.embeddings.agreement import SAMPLE, agreement
from narrows.io.embeddings.embedder import Part, rows_of_parts
from narrows.io.embeddings.space import resemblance, uses_other_directions
from narrows.kernels.arrays import Float32Array
from narrows.matrix.coo import CooStream
from narrows.matrix.subset import rows_of_stream, sampled_rows
from narrows.store.datasets import StoredDataset


def _check_space(
    fitted: StoredDataset,
    counts: csr_array,
    columns: list[str] | None,
    vectors: Float32Array,
    name: str,
) -> None:
    landmarks = fitted.landmarks
    if landmarks is None:
        return
    same_model = f"the same model, {landmarks.model}" if landmarks.model else "the same model"
    if vectors.shape[1] != len(landmarks.centre):
        raise InputError(
            f"The embeddings from {name} have {vectors.shape[1]:,} numbers each, and the store's "
            f"have {len(landmarks.centre):,}. Use {same_model}."
        )
    remedy = (
        f"Give one for each row, in its order and from {same_model}. To change the model, fit all "
        "the rows again with `refit=True`."
    )
    # Landmarks across groups leave some directions unused on purpose.
    if not fitted.correction and uses_other_directions(landmarks, vectors):
        raise InputError(
            f"The embeddings from {name} are not in the space of the store's: they point in "
            f"directions that its model never uses. {remedy}"
        )
    compared = resemblance(fitted, counts, columns, vectors)
    if compared and compared.is_lacking:
        raise InputError(
            f"The embeddings from {name} are not in the space of the store's: new rows with the "
            f"words of stored rows have vectors unlike theirs. {remedy}"
        )


def check_vectors(
    values: CooStream,
    columns: list[str] | None,
    parts: list[Part],
    name: str,
    fitted: StoredDataset | None,
) -> None:
    """Test a sample of an input's vectors against its counts, and against any stored rows."""
    rows = sampled_rows(values.shape[0], SAMPLE)
    counts = rows_of_stream(values, rows)
    vectors = np.vstack([some for _, some in rows_of_parts(parts, rows)])
    if agreement(counts, vectors).is_plainly_absent:
        raise InputError(
            f"The embeddings from {name} do not belong to these rows: rows with the same words "
            "have vectors no more alike than any others. They are probably in another order. Give "
            "them in the order of the rows, or with the rows' ids in a DataFrame or Parquet file."
        )
    if fitted:
        _check_space(fitted, counts, columns, vectors, name)
