"""A data set: named matrices with the same rows, and the metadata of their rows and columns."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from narrows.errors import InputError
from narrows.kernels.arrays import Float32Array, Ints
from narrows.matrix import kinds, square
from narrows.matrix.blocked import Matrix, in_memory, stored_order
from narrows.matrix.classes import class_matrix, encode_classes
from narrows.matrix.cleaning import Fingerprints, Repeats
from narrows.matrix.coo import CooStream
from narrows.matrix.kinds import DIRECTED, MAIN, SQUARE, InputKind, Kind, stored_kind
from narrows.matrix.scratch.staging import HERE, Load, Staging
from narrows.matrix.scratch.strings import StringColumn
from narrows.matrix.shuffle import ForbiddenValueError, shuffled
from narrows.matrix.staged_rows import StagedRows
from narrows.matrix.subset import first_rows
from narrows.matrix.validation import check_matrix, check_shape, check_values
from narrows.model.keys import content_key
from narrows.model.landmarks import Landmarks
from narrows.model.settings import Scale

T = TypeVar("T")

PIECE = 2**14  # the number of rows of an annotation that are read at a time


class Vectors(NamedTuple):
    """The embeddings of an input's rows, or else the texts from which a model will compute them."""

    name: str  # where they come from, or the model
    parts: Iterable[Float32Array] = ()  # It can be read once.
    texts: Iterable[str] | None = None


@dataclass
class InputData:
    """The matrix and metadata that a reader found, in input order and not yet validated."""

    values: Any  # `CooStream`, or a matrix in memory
    kind: InputKind = "counts"
    rows: dict[str, Sequence[str]] = field(default_factory=dict)  # id, label, group, snippet
    columns: list[str] | None = None
    tokeniser: dict[str, Any] | None = None  # the settings that tokenise new text in the same way
    classes: dict[str, int] | None = None  # each word's column, if the columns are word classes
    notes: list[str] = field(default_factory=list)  # what was dropped, and why
    advice: str = ""  # what else the file offers, for the error if its values are refused
    other_layers: Sequence[str] = ()  # the matrices of AnnData that were not read
    scale: Scale = "auto"  # the scale that turns distances into similarities
    second: "InputData | None" = None  # another view of the same rows, in the same order
    links: csr_array | None = None  # must-link and cannot-link constraints between the rows
    name: str = ""  # a second view's name in messages
    vectors: Vectors | None = None  # until they have become landmark columns
    landmarks: Landmarks | None = None
    is_numbered: bool = False  # whether its ids are the numbers of rows that came with none
    boilerplate: NDArray[np.uint64] | None = None  # the hashes of its passages, if it was cleaned
    fingerprints: Fingerprints | None = None  # if its repeats count once
    repeats: Repeats | None = None  # once they have been found from those

    @property
    def order(self) -> Ints | None:
        """The input position of each stored row, unless the rows are shuffled as usual."""
        return self.repeats.order if self.repeats else None

    def whole(self, source: str, kind: InputKind | None = None) -> csr_array:
        """Return the validated matrix in memory. `source` names it in messages."""
        values = self.values.whole() if isinstance(self.values, CooStream) else self.values
        return check_matrix(values, source, self.rows.get("id"), self.columns, kind or self.kind)

    def staged(self, source: str, kind: Kind, staging: Staging) -> StagedRows:
        """Return a stream of counts or vectors, validated and in stored order."""
        check_shape(self.values.shape, source)
        try:
            return shuffled(self.values, kind, source, staging, self.order)
        except ForbiddenValueError:
            batches = self.values.batches()
            deque(check_values(batches, source, self.rows.get("id"), self.columns, kind), maxlen=0)
            raise


@dataclass(frozen=True)
class RowNumbers:
    """The ids of rows that were given none, in stored order. Any job can make them for itself."""

    count: int
    order: Ints | None = None

    def __iter__(self) -> Iterator[int]:
        if self.order is None:
            return iter(stored_order(self.count).data)
        return iter(self.order.copy().data)  # What has come from another process may be unaligned.


def in_pieces(column: Iterable[Any]) -> Iterator[list[str]]:
    """Yield an annotation's values as text, `PIECE` rows at a time."""
    values = iter(column)
    while piece := [*map(str, islice(values, PIECE))]:
        yield piece


def _piece_keys(column: Iterable[Any]) -> list[str]:
    return [*map(content_key, in_pieces(column))]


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
    """A validated data set whose matrices are in stored (shuffled) order.

    `position` gives each stored row's index in the input.
    """

    matrices: dict[str, Matrix]
    position: Ints
    rows: dict[str, Iterable[Any]]  # in stored order
    columns: list[str]
    tokeniser: dict[str, Any] | None
    classes: dict[str, int] | None
    second_columns: list[str]
    landmarks: Landmarks | None
    staged: dict[str, StagedRows]  # the matrices that `staging` holds, by name
    staging: Staging
    is_numbered: bool
    boilerplate: NDArray[np.uint64] | None
    sketches: Sequence[Load]  # in input order
    repeats: Repeats | None

    def on_column(self, name: str, function: Callable[[Iterable[Any]], T]) -> T:
        """Call a function on an annotation, in a job if that need not carry the values along."""
        if isinstance(column := self.rows[name], RowNumbers):
            return self.staging.map("Numbering rows", [partial(function, column)])[0]
        return function(column)

    def matrix(self, name: str) -> Matrix:
        """Return the matrix of this name, or else the one-hot matrix of the annotation."""
        if name == MAIN and self.repeats:
            return first_rows(self.matrices[MAIN], self.repeats.distinct)
        if name in self.matrices:
            return self.matrices[name]
        return class_matrix(*encode_classes(self.rows[name]))

    @cached_property
    def digests(self) -> dict[str, str]:
        """Return a digest of each input. A run's key includes only those that its method uses."""
        annotations = kinds.LABEL, kinds.GROUP, kinds.SEED
        names = [*self.matrices, *(name for name in annotations if name in self.rows)]
        calls = [partial(_staged_digest, rows) for rows in self.staged.values()]
        found = dict(zip(self.staged, self.staging.map("Fingerprint", calls), strict=True))
        digests = {n: content_key({n: found.get(n) or _digest(self.matrix(n))}) for n in names}
        if self.repeats:
            digests[MAIN] = content_key(digests[MAIN], self.repeats.distinct)
        return digests

    @property
    def fingerprint(self) -> str:
        """Return the digest of the main matrix alone, so that new labels or names repeat no run."""
        return self.digests[MAIN]

    @cached_property
    def key(self) -> str:
        """Return the content key of the whole data set, including its metadata."""
        rows = {name: self.on_column(name, _piece_keys) for name in self.rows}
        names = self.columns, self.second_columns
        added = [self.landmarks.key] if self.landmarks else []
        if self.boilerplate is not None:
            added.append(hashlib.sha256(self.boilerplate.data).hexdigest())
        if self.repeats:
            added.append(hashlib.sha256(self.repeats.originals.data).hexdigest())
            added.append(hashlib.sha256(self.repeats.order.data).hexdigest())
        return content_key(self.digests, rows, names, self.tokeniser, self.classes, *added)


def _digest(matrix: Matrix) -> str:
    digest = hashlib.sha256(f"{matrix.kind} {matrix.shape[0]} {matrix.shape[1]}".encode())
    for _, block in matrix.blocks():
        for array in block:
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _staged_digest(rows: StagedRows) -> str:
    return _digest(rows.matrix())


def arrange(matrix: Any, kind: InputKind, scale: Scale = "auto") -> tuple[Matrix, Ints]:
    """Shuffle a validated matrix and cut it into blocks. Also return each row's input position."""
    position = stored_order(matrix.shape[0])
    if kind not in SQUARE:
        return in_memory(matrix[position], stored_kind(kind)), position
    similarities = square.as_similarities(matrix, kind, scale)
    return in_memory(square.reordered(similarities, position), "similarities"), position


def _arranged(
    data: InputData, source: str, staging: Staging
) -> tuple[dict[str, Matrix], dict[str, StagedRows], Ints]:
    """Return the validated and shuffled matrices, the staged ones, and the rows' positions."""
    kind = data.kind
    if isinstance(data.values, CooStream):
        if kind not in SQUARE:
            rows = data.staged(source, stored_kind(kind), staging)
            position = stored_order(rows.shape[0]) if data.order is None else data.order
            return {MAIN: rows.matrix()}, {MAIN: rows}, position
        check_shape(data.values.shape, source)
    values = data.whole(source)
    if data.order is not None:
        return {MAIN: in_memory(values[data.order], stored_kind(kind))}, {}, data.order
    matrix, position = arrange(values, kind, data.scale)
    matrices = {MAIN: matrix}
    if kind in ("similarities", "distances") and not square.is_symmetric(values):
        data.notes.append(
            "The matrix is not symmetric. A pair given both ways gets the mean of the two, and one "
            "given one way keeps its value."
        )
        if kind == "similarities":
            data.notes.append("The directions are kept too, for a method that takes them.")
            directed = square.reordered(square.off_diagonal(values), position)
            matrices[DIRECTED] = in_memory(directed, kind)
    return matrices, {}, position


def _in_stored_order(column: Sequence[Any], position: Ints) -> Sequence[Any]:
    if isinstance(column, StringColumn):
        return column.reordered(position)
    return [column[i] for i in position.tolist()]


def build_dataset(data: InputData, source: str, staging: Staging = HERE) -> Dataset:
    """Validate and shuffle what a reader found. `source` names the input in messages."""
    if data.tokeniser and 0 in data.values.shape:
        raise InputError(
            f"{source} has no word left to count. {' '.join(data.notes)} Check `text_column` "
            "and the limits on words, or try `stop_words='none'`.".replace("  ", " ")
        )
    try:
        matrices, staged, position = _arranged(data, source, staging)
    except InputError as error:
        raise InputError(f"{error}{data.advice}") from None
    matrix = matrices[MAIN]
    # Staged rows have no stored zeros.
    if not (matrix.indptr[-1] if staged else any(b.data.any() for _, b in matrix.blocks())):
        if DIRECTED in matrices:
            raise InputError(
                f"The two directions of every pair in {source} cancel. Keep only the positive one."
            )
        where = " off its diagonal" if data.kind in SQUARE else ""
        raise InputError(f"{source} holds only zeros{where}, so there is nothing to cluster.")
    rows: dict[str, Iterable[Any]] = {"id": RowNumbers(len(position), data.order)}
    rows |= {name: _in_stored_order(column, position) for name, column in data.rows.items()}
    if data.kind in SQUARE:
        columns = [*map(str, rows["id"])]
    else:
        columns = data.columns or [str(j) for j in range(matrix.shape[1])]
    second_names = []
    if data.second:
        in_same_order = replace(data.second, repeats=data.repeats)
        second = build_dataset(in_same_order, data.second.name, staging)
        matrices[kinds.SECOND], second_names = second.matrices[MAIN], second.columns
        if MAIN in second.staged:
            staged[kinds.SECOND] = second.staged[MAIN]
    if data.links is not None:
        matrices[kinds.LINKS] = in_memory(square.reordered(data.links, position), "similarities")
    is_numbered = data.is_numbered or "id" not in data.rows
    names = columns, data.tokeniser, data.classes, second_names, data.landmarks
    sketches = data.fingerprints.sketches if data.fingerprints else ()
    cleaning = data.boilerplate, sketches, data.repeats
    return Dataset(matrices, position, rows, *names, staged, staging, is_numbered, *cleaning)
