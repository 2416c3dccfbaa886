"""The matrices of several files, one below the other."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from narrows.errors import InputError
from narrows.io.annotate.annotations import first_repeat
from narrows.matrix.alignment import distinct_keys
from narrows.matrix.coo import CooBatch, CooStream
from narrows.matrix.scratch import StringColumn
from narrows.model.dataset import InputData


def stacked(parts: dict[Path, InputData]) -> InputData:
    """Columns are matched by name, or else by position."""
    (first_path, first), *others = parts.items()
    if not others:
        return first
    for path, part in others:
        if (part.columns is None) != (
            first.columns is None
        ) or part.rows.keys() != first.rows.keys():
            raise InputError(f"Only one of {first_path} and {path} has names or labels. Give both.")
        if part.columns is None and part.values.shape[1] != first.values.shape[1]:
            raise InputError(f"{first_path} and {path} differ in their numbers of columns.")
    known: dict[tuple[str, int], int] = {}
    places = [
        np.array(
            [known.setdefault(key, len(known)) for key in distinct_keys(part.columns or [])], int
        )
        for part in parts.values()
    ]
    width = len(known) or first.values.shape[1]

    def batches() -> Iterator[CooBatch]:
        above = 0
        for part, own in zip(parts.values(), places, strict=True):
            for batch in (part.values.with_columns(own, width) if known else part.values).batches():
                yield batch._replace(rows=batch.rows + above)
            above += part.values.shape[0]

    whole = InputData(
        CooStream((sum(part.values.shape[0] for part in parts.values()), width), batches)
    )
    whole.columns = [name for name, _ in known] or None
    whole.advice = first.advice
    whole.notes = list(dict.fromkeys(note for part in parts.values() for note in part.notes))
    whole.rows = {
        key: StringColumn(v for part in parts.values() for v in part.rows[key])
        for key in first.rows
    }
    if "id" in whole.rows and first_repeat(whole.rows["id"]):
        numbered = enumerate(parts.values())
        whole.rows["id"] = StringColumn(
            f"{n}/{name}" for n, part in numbered for name in part.rows["id"]
        )
        whole.notes.append(
            "The files share ids, so each id now starts with its file's number, from 0."
        )
    return whole
