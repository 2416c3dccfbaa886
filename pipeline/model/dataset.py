"""A data set: named matrices with the same rows, and the metadata of their rows and columns."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from narrows.errors import InputError
from narrows.kernels.arrays import Block, Float32Array, Ints
from narrows.matrix import kinds, square
from narrows.matrix.blocked import Matrix, in_memory, stored_order
from narrows.matrix.classes import class_blocks, class_matrix, encode_classes
from narrows.matrix.cleaning import Fingerprints, Repeats
from narrows.matrix.coo import CooStream
from narrows.matrix.correction import Correction
from narrows.matrix.kinds import DIRECTED, MAIN, SQUARE, InputKind, Kind, stored_kind
from narrows.matrix.scratch.columns import Column, spans_of
from narrows.matrix.scratch.staging import HERE, Staging
from narrows.matrix.scratch.strings import StringColumn, as_column, written_out
from narrows.matrix.shuffle import ForbiddenValueError, RowOrder, shuffled, usual_order
from narrows.matrix.staged_rows import StagedRows
from narrows.matrix.subset import emptied_after
from narrows.matrix.validation import check_matrix, check_shape, check_values
from narrows.model.keys import content_key
from narrows.model.landmarks import Landmarks
from narrows.model.settings import Scale

PIECE = 2**14  # the number of rows of an annotation that are hashed together
PIECES_PER_JOB = 32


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
    has_unique_ids: bool = False  # whether its reader has checked that
    boilerplate: NDArray[np.uint64] | None = None  # the hashes of its passages, if it was cleaned
    fingerprints: Fingerprints | None = None  # if its repeats count once
    repeats: Repeats | None = None  # once they have been found from those

    def order(self, rows: int) -> RowOrder:
        """Return the order in which its `rows` are stored."""
        if self.repeats:
            return RowOrder(self.repeats.order, self.repeats.places)
        return usual_order(rows)

    def whole(self, source: str, kind: InputKind | None = None) -> csr_array:
        """Return the validated matrix in memory. `source` names it in messages."""
        values = self.values.whole() if isinstance(self.values, CooStream) else self.values
        return check_matrix(values, source, self.rows.get("id"), self.columns, kind or self.kind)

    def staged(self, source: str, kind: Kind, staging: Staging) -> StagedRows:
        """Return a stream of counts or vectors, validated and in stored order."""
        check_shape(self.values.shape, source)
        places = self.repeats.places if self.repeats else None
        try:
            return shuffled(self.values, kind, source, staging, places)
        except ForbiddenValueError:
            batches = self.values.batches()
            deque(check_values(batches, source, self.rows.get("id"), self.columns, kind), maxlen=0)
            raise


def _piece_keys(column: StringColumn) -> list[str]:
    return [content_key(column[span].tolist()) for span in spans_of(len(column), PIECE)]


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
    position: Column
    rows: dict[str, StringColumn]  # in stored order
    columns: list[str]
    tokeniser: dict[str, Any] | None
    classes: dict[str, int] | None
    second_columns: list[str]
    landmarks: Landmarks | None
    staged: dict[str, StagedRows]  # the matrices that `staging` holds, by name
    staging: Staging
    is_numbered: bool
    boilerplate: NDArray[np.uint64] | None
    sketches: Column  # in input order
    repeats: Repeats | None
    correction: Correction | None = None  # An update's is in the columns that were fitted.

    def matrix(self, name: str) -> Matrix:
        """Return the matrix of this name, or else the one-hot matrix of the annotation."""
        if name == MAIN and self.repeats:
            return emptied_after(self.matrices[MAIN], self.repeats.distinct)
        if name in self.matrices:
            return self.matrices[name]
        return class_matrix(*encode_classes(self.rows[name]))

    @cached_property
    def digests(self) -> dict[str, str]:
        """Return a digest of each input. A run's key includes only those that its method uses."""
        calls: dict[str, Callable[[], str]] = {}
        for name, rows in self.staged.items():
            calls[name] = partial(_staged_digest, rows)
        for name in kinds.LABEL, kinds.GROUP, kinds.SEED:
            if name in self.rows:
                calls[name] = partial(_classes_digest, self.rows[name])
        found = dict(zip(calls, self.staging.map("Fingerprint", [*calls.values()]), strict=True))
        digests = {
            name: content_key({name: found.get(name) or _matrix_digest(self.matrix(name))})
            for name in self.matrices | calls
        }
        if self.repeats:
            digests[MAIN] = content_key(digests[MAIN], self.repeats.distinct)
        if self.correction:
            digests[MAIN] = content_key(digests[MAIN], self.correction.key)
        return digests

    @property
    def fingerprint(self) -> str:
        """Return the digest of the main matrix alone, so that new labels or names repeat no run."""
        return self.digests[MAIN]

    def _annotation_keys(self) -> dict[str, list[str]]:
        spans = spans_of(len(self.position), PIECES_PER_JOB * PIECE)
        shares = [(name, span) for name in self.rows for span in spans]
        calls = [partial(_piece_keys, self.rows[name].part(span)) for name, span in shares]
        keys: dict[str, list[str]] = {name: [] for name in self.rows}
        for (name, _), some in zip(shares, self.staging.map("Hashing rows", calls), strict=True):
            keys[name] += some
        return keys

    @cached_property
    def key(self) -> str:
        """Return the content key of the whole data set, including its metadata."""
        rows = self._annotation_keys()
        names = self.columns, self.second_columns
        added = [self.landmarks.key] if self.landmarks else []
        if self.boilerplate is not None:
            added.append(hashlib.sha256(self.boilerplate.data).hexdigest())
        if self.repeats:
            columns = self.repeats.originals, self.repeats.order
            added += self.staging.map(
                "Hashing repeats", [partial(_ints_digest, c) for c in columns]
            )
        return content_key(self.digests, rows, names, self.tokeniser, self.classes, *added)


def _digest(kind: Kind, shape: tuple[int, int], blocks: Iterable[Block]) -> str:
    digest = hashlib.sha256(f"{kind} {shape[0]} {shape[1]}".encode())
    for block in blocks:
        for array in block:
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _matrix_digest(matrix: Matrix) -> str:
    return _digest(matrix.kind, matrix.shape, (block for _, block in matrix.blocks()))


def _staged_digest(rows: StagedRows) -> str:
    return _matrix_digest(rows.matrix())


def _classes_digest(names: StringColumn) -> str:
    classes, blocks = class_blocks(names)
    return _digest("counts", (len(names), classes), blocks)


def _ints_digest(column: Column) -> str:
    digest = hashlib.sha256()
    for piece in column.pieces():
        digest.update(piece.astype(np.int64).data)
    return digest.hexdigest()


def arrange(matrix: Any, kind: InputKind, scale: Scale = "auto") -> tuple[Matrix, Ints]:
    """Shuffle a validated matrix and cut it into blocks. Also return each row's input position."""
    position = stored_order(matrix.shape[0])
    if kind not in SQUARE:
        return in_memory(matrix[position], stored_kind(kind)), position
    similarities = square.as_similarities(matrix, kind, scale)
    return in_memory(square.reordered(similarities, position), "similarities"), position


def _arranged(
    data: InputData, source: str, staging: Staging
) -> tuple[dict[str, Matrix], dict[str, StagedRows]]:
    """Return the validated and shuffled matrices, and those of them that are staged."""
    kind = data.kind
    if isinstance(data.values, CooStream):
        if kind not in SQUARE:
            rows = data.staged(source, stored_kind(kind), staging)
            return {MAIN: rows.matrix()}, {MAIN: rows}
        check_shape(data.values.shape, source)
    values = data.whole(source)
    if data.repeats:
        return {MAIN: in_memory(values[data.repeats.order[:]], stored_kind(kind))}, {}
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
    return matrices, {}


def _stored_rows(data: InputData, order: RowOrder, staging: Staging) -> dict[str, StringColumn]:
    """Return the annotations in stored order. Rows with no ids get their numbers."""
    rows = {"id": written_out(order.positions)}
    for name, column in data.rows.items():
        rows[name] = as_column(column).reordered("Sorting ids and texts", order.places, staging)
    return rows


def build_dataset(data: InputData, source: str, staging: Staging = HERE) -> Dataset:
    """Validate and shuffle what a reader found. `source` names the input in messages."""
    if data.tokeniser and 0 in data.values.shape:
        raise InputError(
            f"{source} has no word left to count. {' '.join(data.notes)} Check `text_column` "
            "and the limits on words, or try `stop_words='none'`.".replace("  ", " ")
        )
    try:
        matrices, staged = _arranged(data, source, staging)
    except InputError as error:
        raise InputError(f"{error}{data.advice}") from None
    matrix = matrices[MAIN]
    # Staged rows have no stored zeros.
    if not (matrix.nonzeros if staged else any(b.data.any() for _, b in matrix.blocks())):
        if DIRECTED in matrices:
            raise InputError(
                f"The two directions of every pair in {source} cancel. Keep only the positive one."
            )
        where = " off its diagonal" if data.kind in SQUARE else ""
        raise InputError(f"{source} holds only zeros{where}, so there is nothing to cluster.")
    order = data.order(matrix.shape[0])
    position = order.positions
    rows = _stored_rows(data, order, staging)
    if data.kind in SQUARE:
        columns = [*rows["id"]]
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
        links = square.reordered(data.links, position[:])
        matrices[kinds.LINKS] = in_memory(links, "similarities")
    is_numbered = data.is_numbered or "id" not in data.rows
    names = columns, data.tokeniser, data.classes, second_names, data.landmarks
    sketches = data.fingerprints.sketches if data.fingerprints else Column()
    cleaning = data.boilerplate, sketches, data.repeats
    return Dataset(matrices, position, rows, *names, staged, staging, is_numbered, *cleaning)
