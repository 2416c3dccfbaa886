import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import sparse
from planted import topics

import narrows
from narrows.matrix.validation import check_matrix
from narrows.model.dataset import InputData, build_dataset

CLEAN = topics(60, 20, 3, tokens=12)[0]


def with_stored_zeros(X):
    full = sp.csr_matrix(X.toarray() + 1.0)
    full.data -= 1
    return full


def with_unsorted_duplicates(X):
    X = sp.csr_array(X, dtype=float)
    spans = zip(X.indptr[:-1], X.indptr[1:], strict=True)
    twice = np.concatenate([np.tile(np.arange(a, b)[::-1], 2) for a, b in spans])
    return sp.csr_matrix((X.data[twice] / 2, X.indices[twice], X.indptr * 2), shape=X.shape)


def with_wide_indices(X):
    X = X.copy()
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


ENCODINGS = {
    "csr_matrix": sp.csr_matrix,
    "csc": sp.csc_array,
    "coo": sp.coo_matrix,
    "lil": sp.lil_array,
    "dok": sp.dok_array,
    "bsr": sp.bsr_array,
    "int32": lambda X: X.astype(np.int32),
    "uint8": lambda X: X.astype(np.uint8),
    "float32": lambda X: X.astype(np.float32),
    "int64 indices": with_wide_indices,
    "stored zeros": with_stored_zeros,
    "unsorted duplicates": with_unsorted_duplicates,
    "coo duplicates": lambda X: with_unsorted_duplicates(X).tocoo(),
    "dense": lambda X: X.toarray(),
    "fortran": lambda X: np.asfortranarray(X.toarray()),
    "lists": lambda X: X.toarray().tolist(),
    "pydata coo": lambda X: sparse.COO.from_numpy(X.toarray()),
    "pydata gcxs": lambda X: sparse.GCXS.from_numpy(X.toarray()),
}


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
def test_every_encoding_has_one_fingerprint_and_one_result_and_is_untouched(encode):
    X = encode(CLEAN)
    before = pickle.dumps(X)
    assert build_dataset(InputData(X), "X").key == build_dataset(InputData(CLEAN), "X").key
    ours, clean = (narrows.SIB(3, random_state=0, n_init=2).fit(m) for m in (X, CLEAN))
    assert (ours.labels_.tolist(), ours.score_) == (clean.labels_.tolist(), clean.score_)
    assert pickle.dumps(X) == before


def test_duplicates_do_not_overflow_a_narrow_type():
    X = sp.coo_array((np.array([200, 200], np.uint8), ([0, 0], [1, 1])), shape=(1, 2))
    assert check_matrix(X, "X").toarray().tolist() == [[0, 400]]


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, -1.0, 1e200])
@pytest.mark.parametrize("encode", [np.asarray, sp.csc_array])
@pytest.mark.parametrize("uniform", [True, False])
def test_values_that_are_not_counts_are_refused_by_place(value, encode, uniform):
    X = np.ones((5, 4))
    X[3, 2] = value
    with pytest.raises(narrows.InputError, match=r"row 3 .*column 2 "):
        narrows.SIB(2, uniform_prior=uniform).fit(encode(X))


def test_an_index_out_of_range_never_reaches_a_kernel():
    X = sp.csr_array(np.ones((3, 3)))
    X.indices[4] = 10**6
    with pytest.raises(narrows.InputError, match="not a valid sparse matrix"):
        check_matrix(X, "X")


def test_absurd_dimensions_are_refused_before_allocating():
    with pytest.raises(narrows.InputError, match="the limits are"):
        check_matrix(sp.coo_array((10**12, 5)), "X")
