"""What `Themes` makes of its arguments before they are read."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from narrows.errors import InputError
from narrows.io.in_memory import is_anndata
from narrows.io.options import ReadOptions
from narrows.io.tables.frames import date_levels, is_table
from narrows.io.usual_columns import is_id_name


def _has_repeated_index(X: Any) -> bool:
    return isinstance(X, pd.Series | pd.DataFrame) and not X.index.is_unique


def rows_and_settings(
    X: Any, embeddings: Any, layer: str | None = None
) -> tuple[Any, dict[str, Any]]:
    """Return the rows with any settings that they need. Ids that repeat are not used."""
    named = {"embeddings": embeddings, "layer": layer}
    given = {name: value for name, value in named.items() if value is not None}
    if isinstance(X, Iterator):
        return [*X], given
    if is_anndata(X):
        return X, given if X.obs_names.is_unique else given | {"id_column": "none"}
    if not _has_repeated_index(X):
        return X, given
    if isinstance(embeddings, pd.Series | pd.DataFrame) and embeddings.index.equals(X.index):
        given["embeddings"] = embeddings.reset_index(drop=True)
    are_dated_texts = date_levels(X.index) and is_table(X, ReadOptions.parse({}))
    return X if are_dated_texts else X.reset_index(drop=True), given


def has_no_ids(X: Any) -> bool:
    """Say whether rows in memory have only their positions for ids, which old rows have too."""
    if is_anndata(X):
        return [*X.obs_names] == [*map(str, range(X.n_obs))]
    if not isinstance(X, pd.Series | pd.DataFrame):
        return is_table(X, ReadOptions.parse({}))
    if not (isinstance(X.index, pd.RangeIndex) or _has_repeated_index(X)):
        return False
    if isinstance(X, pd.Series):
        return True
    has_texts = any(kind.kind not in "biuf" for kind in X.dtypes)
    return has_texts and not any(is_id_name(str(name)) for name in X.columns)


def _are_vectors(y: Any) -> bool:
    """Say whether y has several numbers for a row, other than the 0 and 1 of labels."""
    if isinstance(y, str | os.PathLike):
        return True
    if isinstance(y, pd.DataFrame) and any(map(_are_vectors, (y[name] for name in y.columns))):
        return True
    if isinstance(y, pd.DataFrame):
        y = y.select_dtypes("number")
    if not hasattr(y, "__getitem__") or isinstance(y, dict):
        return False
    first = y.iloc[:100].to_numpy() if hasattr(y, "iloc") else y[:100]
    first = first.toarray() if hasattr(first, "toarray") else first
    try:
        array = np.array([*first], np.float64)
    except (ValueError, TypeError):
        return False
    return array.ndim == 2 and array.shape[1] > 1 and not np.isin(array, (0, 1)).all()


def refuse_vectors_as_y(y: Any) -> None:
    if _are_vectors(y):
        raise InputError(
            "The second argument is `y`, which is ignored, but it seems to give vectors. Give "
            "them by name: fit(X, embeddings=vectors)."
        )
