"""Stacking the matrices of several files vertically."""

from pathlib import Path

import numpy as np

from narrows.errors import InputError
from narrows.io.annotations import first_repeat
from narrows.matrix.alignment import distinct_keys
from narrows.matrix.coo import CooPart, CooStream
from narrows.matrix.scratch.strings import StringColumn
from narrows.model.dataset import InputData


def stacked(parts: dict[Path, InputData]) -> InputData:
    """Return the matrices one below the other, with columns matched by name or else by position.

    If ids are repeated, every id is prefixed with the number of its file.
    """
    (first_path, first), *others = parts.items()
    if not others:
        return first
    for path, part in others:
        both_or_neither_named = (part.columns is None) == (first.columns is None)
        if not both_or_neither_named or part.rows.keys() != first.rows.keys():
            raise InputError(f"Only one of {first_path} and {path} has names or labels. Give both.")
        if part.columns is None and part.values.shape[1] != first.values.shape[1]:
            raise InputError(f"{first_path} and {path} differ in their numbers of columns.")
    readings = list(parts.values())
    column_of: dict[tuple[str, int], int] = {}
    places = []
    for part in readings:
        keys = distinct_keys(part.columns or [])
        places.append(np.array([column_of.setdefault(key, len(column_of)) for key in keys], int))
    height = sum(part.values.shape[0] for part in readings)
    width = len(column_of) or first.values.shape[1]

    moved, above = list[CooPart](), 0
    for part, columns in zip(readings, places, strict=True):
        aligned = part.values.with_columns(columns, width) if column_of else part.values
        moved += [piece.below(above) for piece in aligned.parts]
        above += part.values.shape[0]
    whole = InputData(CooStream((height, width), moved), advice=first.advice)
    whole.other_layers = first.other_layers
    whole.columns = [name for name, _ in column_of] or None
    whole.notes = list(dict.fromkeys(note for part in readings for note in part.notes))
    for key in first.rows:
        whole.rows[key] = StringColumn(value for part in readings for value in part.rows[key])
    if "id" in whole.rows and first_repeat(whole.rows["id"]):
        ids = (f"{n}/{name}" for n, part in enumerate(readings) for name in part.rows["id"])
        whole.rows["id"] = StringColumn(ids)
        whole.notes.append(
            "The files share ids, so each id now starts with its file's number, from 0."
        )
    return whole
