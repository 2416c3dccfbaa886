"""The pandas index of `Themes.rows`, which is that of the frames that the rows came in."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from narrows.io.in_memory import is_anndata
from narrows.io.usual_columns import is_id_name
from narrows.matrix.alignment import places_among
from narrows.matrix.kinds import document_of
from narrows.query.theme_rows import ThemeRows
from narrows.store.datasets import StoredDataset

Index = Any  # of pandas


def _places_of_ids(X: Any, index: Index, ids: list[str]) -> Any:
    """Find some stored rows in their input, by its index or by whichever column has their ids."""
    columns = [*X.items()] if isinstance(X, pd.DataFrame) else []
    usual = [column for name, column in columns if is_id_name(str(name))]
    for labels in *usual, index, *(column for _, column in columns):
        places = places_among(ids, (str(label).strip() for label in labels))
        if (places >= 0).all():
            return places
    return None


def _own_index(X: Any) -> Index | None:
    if isinstance(X, list | tuple | np.ndarray):
        return pd.RangeIndex(len(X))
    index = X.obs_names if is_anndata(X) else getattr(X, "index", None)
    return index if isinstance(index, pd.Index) else None


def index_of_new(X: Any, ids: Any) -> Index:
    """Return the labels of some rows that were placed: those of X, or else their ids."""
    index = _own_index(X)
    return index if index is not None and len(index) == len(ids) else pd.Index(ids, name="id")


def index_in_input(X: Any, dataset: StoredDataset, *, is_fitted: bool) -> Index | None:
    """Return the labels in X of the rows that a data set took, or None to number them on."""
    index = _own_index(X)
    if index is None or (dataset.tokeniser or {}).get("paragraphs"):
        return None
    if not is_fitted and index.equals(pd.RangeIndex(len(index))):
        return None
    if dataset.has_passages:
        is_whole = len(index) == len({*map(document_of, dataset.ids.tolist())})
        return index if is_whole else None
    if len(index) == len(dataset.position):
        return index
    if dataset.is_numbered:  # Only a fit keeps the numbers of its rows when it leaves some out.
        return index[dataset.ids.astype(np.int64)] if is_fitted else None
    places = _places_of_ids(X, index, dataset.ids.tolist())
    return None if places is None else index[places]


def with_index(
    table: pd.DataFrame, rows: ThemeRows, indexes: Mapping[str, Index | None]
) -> pd.DataFrame:
    """Label the table of rows by `indexes`, which go by data set, or else by the rows' numbers."""
    by_part = []
    has_passages = rows.taxonomy.fitted.has_passages
    for part, start in zip(rows.state.parts, rows.taxonomy.starts, strict=False):
        kept = indexes.get(part.dataset)
        by_part.append(pd.RangeIndex(start, start + part.rows) if kept is None else kept)
    index = by_part[0].append(by_part[1:]) if by_part[1:] else by_part[0]
    if has_passages and len(index) != len(table):
        return table
    if not has_passages and len(rows.numbers) < len(index):
        index = index[rows.numbers]
    # pandas refuses to group by a name that both a column and the index have.
    names = [None if name in table.columns else name for name in index.names]
    return table.set_axis(index.set_names(names))
