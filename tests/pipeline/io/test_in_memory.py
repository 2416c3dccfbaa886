"""Values from Python are read as a file of them would be."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy.sparse import csr_array

from narrows import InputError
from narrows.io.options import ReadOptions
from narrows.io.source import Source

X = np.array([[1, 0, 2], [0, 3, 1], [4, 1, 0]])
FRAME = pd.DataFrame(X, index=["r", "s", "t"], columns=["a", "b", "c"])
TEXTS = ["red apples, red", "green apples", ""]


def read(values, **settings):
    reading = Source("it", ReadOptions.parse(settings), values=values).read()
    rows = {name: list(column) for name, column in reading.rows.items() if name != "snippet"}
    return reading.whole("it").toarray().tolist(), rows, reading.columns


@pytest.mark.parametrize(
    ("values", "settings"),
    [
        (AnnData(csr_array(X * 1.0), FRAME[[]], FRAME.T[[]]), {}),
        (FRAME.assign(note="n"), {"ignore_columns": ["note"]}),
        (FRAME.reset_index(names="name"), {"id_column": "name"}),
        (FRAME.stack().reset_index().set_axis(["doc", "word", "n"], axis=1), {"layout": "long"}),
    ],
)
def test_forms_of_one_matrix(values, settings):
    assert read(values, **settings) == read(FRAME)


def test_a_column_of_labels_is_no_feature():
    labelled = FRAME.assign(kind=pd.array([1, None, 2], "Int64"))
    values, rows, columns = found = read(labelled, label_column="kind")
    assert (values, rows["label"], columns) == (X.tolist(), ["1", "", "2"], ["a", "b", "c"])
    cells = AnnData(-X * 1.0, labelled[["kind"]], FRAME.T[[]], layers={"counts": X})
    assert read(cells, label_column="kind", layer="counts") == found
    with pytest.raises(InputError, match="no layer 'count'"):
        read(cells, layer="count")


def test_normalised_cells_are_pointed_out():
    cells = AnnData(np.log1p(X), layers={"counts": X})
    (note,) = Source("it", ReadOptions(), values=cells).read().notes
    assert note == "X holds fractions, so it may not be raw counts. Try `layer='counts'`."
    assert not Source("it", ReadOptions(layer="counts"), values=cells).read().notes


@pytest.mark.parametrize(
    "texts",
    [TEXTS, np.array(TEXTS), pd.Series([*TEXTS[:2], None]), pd.DataFrame({"Text": TEXTS, "n": 1})],
)
def test_forms_of_some_texts(texts):
    counts, columns = [[1, 0, 2], [1, 1, 0], [0, 0, 0]], ["apples", "green", "red"]
    assert read(texts) == (counts, {}, columns)  # Positions are no ids.


def test_a_column_that_is_no_number_is_named():
    with pytest.raises(InputError, match=r"row 1, column 'note': 'n' is not a number"):
        read(FRAME.assign(note="n"))
