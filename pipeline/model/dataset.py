"""A data set: named, row-aligned matrices and what is known of their rows and columns."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from narrows.kernels.arrays import Ints
from narrows.model.errors import InputError
from narrows.model.gate import admit
from narrows.model.keys import content_key
from narrows.model.kinds import SQUARE, InputKind, Scale, stored_kind
from narrows.model.matrix import Matrix, in_memory, stored_order
from narrows.model.square import SYMMETRISED, as_similarities, is_symmetric, reordered

MAIN = "X"
GRAPH = "graph"  # the name under which a method gets the graph that it asked for


@dataclass
class Reading:
    """What a reader found, in input order and not yet checked."""

    values: Any
    kind: InputKind = "counts"
    rows: dict[str, list[str]] = field(default_factory=dict)  # id, label, group, snippet
    columns: list[str] | None = None
    tokeniser: dict[str, Any] | None = None
    notes: list[str] = field(default_factory=list)  # what was dropped, and why
    scale: Scale = "auto"  # of distances


@dataclass(frozen=True)
class Dataset:
    """Everything here is in stored order. `position` is each row's place in the input."""

    matrices: dict[str, Matrix]
    position: Ints
    rows: dict[str, list[str]]
    columns: list[str]
    tokeniser: dict[str, Any] | None

    @cached_property
    def fingerprint(self) -> str:
        """Of the matrices alone, so that adding labels or names repeats no run."""
        return content_key({name: _digest(matrix) for name, matrix in self.matrices.items()})

    @cached_property
    def key(self) -> str:
        return content_key(self.fingerprint, self.rows, self.columns, self.tokeniser)


def _digest(matrix: Matrix) -> str:
    digest = hashlib.sha256(f"{matrix.kind} {matrix.shape[0]} {matrix.shape[1]}".encode())
    for _, block in matrix.blocks():
        for array in block:
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def arrange(matrix: Any, kind: InputKind, scale: Scale = "auto") -> tuple[Matrix, Ints]:
    """Shuffle and cut a matrix that has passed the gate. Also gives each row's input position."""
    position = stored_order(matrix.shape[0])
    if kind not in SQUARE:
        return in_memory(matrix[position], stored_kind(kind)), position
    square = reordered(as_similarities(matrix, kind, scale), position)
    return in_memory(square, "similarities"), position


def build_dataset(reading: Reading, source: str) -> Dataset:
    if reading.tokeniser and not reading.columns:
        raise InputError(
            f"{source} has no word of two or more letters that is not a stop word. "
            "Check --text-column, or try --stop-words none."
        )
    ids = reading.rows.get("id")
    values = admit(reading.values, source, ids, reading.columns, reading.kind)
    if reading.kind in ("similarities", "distances") and not is_symmetric(values):
        reading.notes.append(f"The matrix is not symmetric. {SYMMETRISED}")
    matrix, position = arrange(values, reading.kind, reading.scale)
    if not any(block.data.any() for _, block in matrix.blocks()):
        where = " off its diagonal" if reading.kind in SQUARE else ""
        raise InputError(f"{source} holds only zeros{where}, so there is nothing to cluster.")
    order = position.tolist()
    rows = {"id": [str(i) for i in order]}
    rows |= {name: [column[i] for i in order] for name, column in reading.rows.items()}
    columns = reading.columns or [str(j) for j in range(matrix.shape[1])]
    columns = rows["id"] if reading.kind in SQUARE else columns
    return Dataset({MAIN: matrix}, position, rows, columns, reading.tokeniser)
