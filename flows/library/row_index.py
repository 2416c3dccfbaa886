"""The pandas index of `Themes.rows`, which is that of the frames that the rows came in."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from narrows.io.in_memory import is_anndata
from narrows.io.usual_columns import is_id_name
from narrows.matrix.alignment import places_among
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


def index_in_input(X: Any, dataset: StoredDataset, *, is_fitted: bool) -> Index | None:
    """Return the labels in X of the rows that a data set took, or None to number them on."""
    index = X.obs_names if is_anndata(X) else getattr(X, "index", None)
    if isinstance(X, list | tuple | np.ndarray):
        index = pd.RangeIndex(len(X))
    if not isinstance(index, pd.Index) or (dataset.tokeniser or {}).get("paragraphs"):
        return None
    if not is_fitted and index.equals(pd.RangeIndex(len(index))):
        return None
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
    for part, start in zip(rows.state.parts, rows.taxonomy.starts, strict=False):
        kept = indexes.get(part.dataset)
        by_part.append(pd.RangeIndex(start, start + part.rows) if kept is None else kept)
    index = by_part[0].append(by_part[1:]) if by_part[1:] else by_part[0]
    if len(rows.numbers) < len(index):
        index = index[rows.numbers]
    # pandas refuses to group by a name that both a column and the index have.
    names = [None if name in table.columns else name for name in index.names]
    return table.set_axis(index.set_names(names))
