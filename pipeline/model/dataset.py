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
from narrows.model.matrix import Kind, Matrix, in_memory, stored_order

MAIN = "X"


@dataclass
class Reading:
    """What a reader found, in input order and not yet checked."""

    values: Any
    kind: Kind = "counts"
    rows: dict[str, list[str]] = field(default_factory=dict)  # id, label, group, snippet
    columns: list[str] | None = None
    tokeniser: dict[str, Any] | None = None
    notes: list[str] = field(default_factory=list)  # what was dropped, and why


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


def arrange(matrix: Any, kind: Kind) -> tuple[Matrix, Ints]:
    """Shuffle and cut a matrix that has passed the gate. Also gives each row's input position."""
    position = stored_order(matrix.shape[0])
    return in_memory(matrix[position], kind), position


def build_dataset(reading: Reading, source: str) -> Dataset:
    values = admit(reading.values, source, reading.rows.get("id"), reading.columns)
    if values.nnz == 0:
        raise InputError(f"{source} holds only zeros, so there is nothing to cluster.")
    matrix, position = arrange(values, reading.kind)
    order = position.tolist()
    rows = {"id": [str(i) for i in order]}
    rows |= {name: [column[i] for i in order] for name, column in reading.rows.items()}
    columns = reading.columns or [str(j) for j in range(matrix.shape[1])]
    return Dataset({MAIN: matrix}, position, rows, columns, reading.tokeniser)
