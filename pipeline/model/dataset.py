"""A data set: named, row-aligned matrices and what is known of their rows and columns."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, Protocol

import numpy as np
from scipy.sparse import csr_array

from narrows.errors import InputError
from narrows.kernels.arrays import Ints
from narrows.matrix.blocked import Matrix, in_memory, stored_order
from narrows.matrix.classes import class_matrix, coded
from narrows.matrix.coo import CooStream
from narrows.matrix.kinds import (
    DIRECTED,
    GROUP,
    LABEL,
    LINKS,
    MAIN,
    SECOND,
    SEED,
    SQUARE,
    InputKind,
    Scale,
    stored_kind,
)
from narrows.matrix.shuffle import shuffled
from narrows.matrix.square import (
    SYMMETRISED,
    as_similarities,
    is_symmetric,
    off_diagonal,
    reordered,
)
from narrows.matrix.validation import check_matrix, check_shape, check_values
from narrows.model.keys import content_key

PIECE = 2**14  # rows of an annotation


@dataclass
class InputData:
    """What a reader found, in input order and not yet checked."""

    values: Any  # `CooStream`, or a matrix in memory
    kind: InputKind = "counts"
    rows: dict[str, Sequence[str]] = field(default_factory=dict)  # id, label, group, snippet
    columns: list[str] | None = None
    tokeniser: dict[str, Any] | None = None  # the settings that cut other text in the same way
    classes: dict[str, int] | None = None  # the column of each word, if those are word classes
    notes: list[str] = field(default_factory=list)  # what was dropped, and why
    advice: str = ""  # what else the file offers, should its values be refused
    scale: Scale = "auto"  # of distances
    second: "InputData | None" = None  # another view of the same rows, in the same order
    links: csr_array | None = None  # between the rows
    name: str = ""  # of a second view, for messages

    def whole(self, source: str, kind: InputKind | None = None) -> csr_array:
        """In memory, and through the gate."""
        values = self.values.whole() if isinstance(self.values, CooStream) else self.values
        return check_matrix(values, source, self.rows.get("id"), self.columns, kind or self.kind)


class AnyDataset(Protocol):
    """What planning needs of a data set, whether it is stored or has only been read."""

    @property
    def key(self) -> str: ...
    @property
    def fingerprint(self) -> str: ...
    @property
    def digests(self) -> dict[str, str]: ...
    @property
    def tokeniser(self) -> dict[str, Any] | None: ...
    @property
    def columns(self) -> Any: ...
    def matrix(self, name: str) -> Matrix: ...


@dataclass(frozen=True)
class Dataset:
    """The matrices are in stored order. `position` is each stored row's place in the input."""

    matrices: dict[str, Matrix]
    position: Ints
    rows: dict[str, Sequence[Any]]  # in input order
    columns: list[str]
    tokeniser: dict[str, Any] | None
    classes: dict[str, int] | None
    second_columns: list[str]

    def annotation(self, name: str) -> Iterator[list[str]]:
        """In stored order, a piece at a time."""
        column = self.rows[name]
        for start in range(0, len(column), PIECE):
            yield [str(column[i]) for i in self.position[start : start + PIECE].tolist()]

    def matrix(self, name: str) -> Matrix:
        """One of the matrices, or else the classes of an annotation."""
        if name in self.matrices:
            return self.matrices[name]
        return class_matrix(*coded(chain.from_iterable(self.annotation(name))))

    @cached_property
    def digests(self) -> dict[str, str]:
        """Of each thing that a method may be given. A run is keyed by those that it is."""
        names = [*self.matrices, *(name for name in (LABEL, GROUP, SEED) if name in self.rows)]
        return {name: content_key({name: _digest(self.matrix(name))}) for name in names}

    @property
    def fingerprint(self) -> str:
        """Of the main matrix alone, so that adding labels or names repeats no run."""
        return self.digests[MAIN]

    @cached_property
    def key(self) -> str:
        rows = {name: [*map(content_key, self.annotation(name))] for name in self.rows}
        names = self.columns, self.second_columns
        return content_key(self.digests, rows, names, self.tokeniser, self.classes)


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


def _arranged(reading: InputData, source: str) -> tuple[dict[str, Matrix], Ints]:
    entries, kind = reading.values, reading.kind
    if isinstance(entries, CooStream):
        check_shape(entries.shape, source)
    if isinstance(entries, CooStream) and kind not in SQUARE:
        batches = check_values(
            entries.batches(), source, reading.rows.get("id"), reading.columns, kind
        )
        position = stored_order(entries.shape[0])
        matrix = shuffled(batches, entries.shape, position, stored_kind(kind), source)
        return {MAIN: matrix}, position
    values = reading.whole(source)
    matrix, position = arrange(values, kind, reading.scale)
    matrices = {MAIN: matrix}
    if kind in ("similarities", "distances") and not is_symmetric(values):
        reading.notes.append(f"The matrix is not symmetric. {SYMMETRISED}")
        if kind == "similarities":
            reading.notes.append("The directions are kept too, for a method that takes them.")
            matrices[DIRECTED] = in_memory(reordered(off_diagonal(values), position), kind)
    return matrices, position


def build_dataset(reading: InputData, source: str) -> Dataset:
    if reading.tokeniser and 0 in reading.values.shape:
        raise InputError(
            f"{source} has no word left to count. {' '.join(reading.notes)} Check `text_column` "
            "and the limits on words, or try `stop_words='none'`.".replace("  ", " ")
        )
    try:
        matrices, position = _arranged(reading, source)
    except InputError as error:
        raise InputError(f"{error}{reading.advice}") from None
    matrix = matrices[MAIN]
    if not any(block.data.any() for _, block in matrix.blocks()):
        if DIRECTED in matrices:
            raise InputError(
                f"The two directions of every pair in {source} cancel. Keep only the positive one."
            )
        where = " off its diagonal" if reading.kind in SQUARE else ""
        raise InputError(f"{source} holds only zeros{where}, so there is nothing to cluster.")
    rows: dict[str, Sequence[Any]] = {"id": range(len(position)), **reading.rows}
    if reading.kind in SQUARE:
        columns = [str(rows["id"][i]) for i in position.tolist()]
    else:
        columns = reading.columns or [str(j) for j in range(matrix.shape[1])]
    others = []
    if reading.second:
        second = build_dataset(reading.second, reading.second.name)
        matrices[SECOND], others = second.matrices[MAIN], second.columns
    if reading.links is not None:
        matrices[LINKS] = in_memory(reordered(reading.links, position), "similarities")
    return Dataset(matrices, position, rows, columns, reading.tokeniser, reading.classes, others)
