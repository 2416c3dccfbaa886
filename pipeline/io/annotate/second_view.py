"""The second view, which is another input about the same rows."""

from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.io.detection import format_of_file
from narrows.io.options import ReadOptions
from narrows.matrix.alignment import places_among
from narrows.matrix.kinds import SQUARE
from narrows.model.dataset import InputData

# The second view inherits neither the settings that annotate the first nor those that locate it.
_ANNOTATIONS = {"labels", "label_column", "constraints", "group_by", "group_column"}
_FIRST_VIEW_ONLY = _ANNOTATIONS | {"row_names", "column_names", "more_inputs", "input_sweep"}
_FIRST_VIEW_ONLY |= {"sheet", "variable", "embed", "embeddings", "landmarks", "landmarks_sweep"}
_FIRST_VIEW_ONLY |= {"keep_text", "keep_columns"}


def second_settings(options: ReadOptions) -> dict[str, Any]:
    """Return the settings that the second view inherits from the first.

    The label and group columns of the first view are ignored in the second, so that they are not
    read as data.
    """
    if options.kind in SQUARE:
        raise InputError(f"`second_view` applies to counts and vectors, not to {options.kind}.")
    settings = options.model_dump(include=options.changed() - _FIRST_VIEW_ONLY)
    if format_of_file(PurePath(str(options.second_view))):
        settings.pop("format", None)
    unwanted = *options.ignore_columns, options.label_column, options.group_column
    return settings | {"ignore_columns": tuple(filter(None, unwanted)), "snippets": False}


def paired(first: InputData, second: InputData, source: str) -> InputData:
    """Return the second view with its rows in the order of the first.

    Rows are matched by id if both views have ids, and otherwise by position.
    """
    rows, others = first.values.shape[0], second.values.shape[0]
    ids, other_ids = first.rows.get("id"), second.rows.get("id")
    if ids is None or other_ids is None:
        if rows != others:
            raise InputError(
                f"{source} has {rows:,} rows and the second view {second.name} has {others:,}. "
                "Give both the same rows in the same order, or the same ids."
            )
        first.notes.append(f"Paired the rows with those of {second.name} by position.")
        return replace(second, rows={})
    places = places_among(other_ids, ids)
    for absent, names, has, lacks in (
        (np.setdiff1d(np.arange(rows), places), ids, source, second.name),
        (np.flatnonzero(places < 0), other_ids, second.name, source),
    ):
        if len(absent):
            raise InputError(
                f"{lacks} lacks {len(absent):,} of the ids of {has}, such as "
                f"{names[int(absent[0])]!r}. Give both views the same rows."
            )
    first.notes.append(f"Paired the rows with those of {second.name} by id.")
    return replace(second, values=second.values.with_rows(places, rows), rows={"id": ids})
