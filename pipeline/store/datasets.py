"""Data sets in the store. Each is also a valid AnnData object, with its rows in stored order.

The code for matrices is imported on first use, since it takes longer than a whole export of labels.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import SKETCH_BYTES, Ints, Labels
from narrows.matrix.cleaning import NO_BOILERPLATE
from narrows.matrix.kinds import DIRECTED, LINKS, MAIN, SECOND
from narrows.model.landmarks import Landmarks
from narrows.model.result import to_input_order
from narrows.store.artifacts import Artifact, open_artifact
from narrows.store.root import Store

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from narrows.matrix.blocked import Matrix
    from narrows.matrix.correction import Correction

BOILERPLATE, ORIGINALS, SKETCHES = "uns/boilerplate", "uns/originals", "uns/sketches"
LOG_PROFILES, FACTORS = "uns/across_log_profiles", "uns/across_factors"
SKETCHED_ROWS = 2**16  # that are read at a time
SEARCHED_ROWS = 2**18  # likewise, while a row is sought by its position


def matrix_path(matrix: str) -> str:
    """Return where AnnData's layout puts a matrix: `obsp` is for matrices of rows by rows."""
    group = "obsp" if matrix in (LINKS, DIRECTED) else "obsm"
    return MAIN if matrix == MAIN else f"{group}/{matrix}"


class StoredDataset:
    """A data set in the store, whose arrays are read on first use.

    Rows are stored in a fixed pseudo-random order. `position` is each stored row's index in the
    input.
    """

    def __init__(self, artifact: Artifact) -> None:
        self.artifact = artifact
        self.key: str = artifact.record["key"]
        self.fingerprint: str = artifact.record["fingerprint"]
        self.digests: dict[str, str] = artifact.record["digests"]
        # If the input was text, these settings tokenise new text in the same way.
        self.tokeniser: dict[str, Any] | None = artifact.record["tokeniser"]
        stored = artifact.record["matrices"][MAIN]
        self.rows: int = stored["shape"][0]
        # The stored rows that `forget` has emptied. They keep their places, and are never shown.
        self.forgotten: list[int] = artifact.record.get("forgotten", [])
        self.is_numbered: bool = artifact.record.get("is_numbered", False)
        # So many stored rows are fitted. Any others are repeats and non-answers.
        self.distinct: int = artifact.record.get("distinct", self.rows)
        self.heirs: list[int] = artifact.record.get("heirs", [])  # repeats of forgotten rows
        self.spans = [slice(*ends) for ends in pairwise(stored["bounds"])]  # of its blocks
        self._classes: dict[str, tuple[Labels, list[str]]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Travel to a worker as an address. Its tasks there share what they have read."""
        return _reopened, (self.artifact.objects.url, self.artifact.path)

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """The kind, the shape, the nonzeros and the blocks of the main matrix."""
        return dict(self.artifact.record["matrices"][MAIN])

    def _whole_annotation(self, name: str) -> NDArray[Any]:
        return self.artifact.read(f"obs/{name}", slice(self.rows))

    @cached_property
    def whole_matrices(self) -> dict[str, Matrix]:
        """The matrices as they are stored."""
        from narrows.store.matrices import read_matrix

        return {
            name: read_matrix(self.artifact, matrix_path(name), metadata)
            for name, metadata in self.artifact.record["matrices"].items()
        }

    @cached_property
    def matrices(self) -> dict[str, Matrix]:
        """The matrices as a method gets them. The main one is corrected, and its repeats empty."""
        from narrows.matrix.blocked import as_csr
        from narrows.matrix.subset import emptied_after

        main = self.whole_matrices[MAIN]
        if correction := self.correction:
            width = main.shape[1]
            main = main.with_values(
                "across", lambda _, rows: correction.values(as_csr(rows, width))
            )
        return self.whole_matrices | {MAIN: emptied_after(main, self.distinct)}

    @cached_property
    def correction(self) -> Correction | None:
        """What takes the marks of their groups out of the rows, if the themes run across any."""
        if not (across := self.artifact.record.get("across")):
            return None
        from narrows.matrix.correction import Correction

        tables = self.artifact.read(LOG_PROFILES), self.artifact.read(FACTORS)
        return Correction(across["column"], tuple(across["groups"]), *tables)

    def matrix(self, name: str) -> Matrix:
        """Return a stored matrix, or else the one-hot matrix of the row annotation of that name."""
        from narrows.matrix.classes import class_matrix

        if name not in self.matrices:
            self.matrices[name] = class_matrix(*self.encode_classes(name))
        return self.matrices[name]

    def block(self, number: int) -> csr_array:
        """Read one block of the main matrix, without keeping it in memory."""
        from narrows.matrix.blocked import as_csr

        return as_csr(self.whole_matrices[MAIN].read(number), self.metadata["shape"][1])

    def blocks_with(self, rows: int) -> list[int]:
        """List the blocks of its first rows. It is shuffled, so those are a random sample."""
        return [block for block, span in enumerate(self.spans) if span.start < max(1, rows)]

    def with_inputs(self, names: Iterable[str]) -> dict[str, Matrix]:
        """Return the main matrix and some further inputs, by name, as a `Problem` takes them."""
        return {name: self.matrix(name) for name in (MAIN, *names)}

    def encode_classes(self, annotation: str) -> tuple[Labels, list[str]]:
        """Return each stored row's class number in an annotation, and the names of the classes."""
        from narrows.matrix.classes import encode_classes

        if annotation not in self._classes:
            self._classes[annotation] = encode_classes(self._whole_annotation(annotation))
        return self._classes[annotation]

    @cached_property
    def second_columns(self) -> NDArray[Any]:
        """The column names of the second view."""
        return self.artifact.read(f"uns/{SECOND}_name")

    @cached_property
    def position(self) -> Ints:
        return self.artifact.read("obs/position")

    def position_in(self, span: slice) -> Ints:
        """Return the `position` of some stored rows, without holding that of many others."""
        if len(self.spans) == 1:
            return self.position[span]
        return self.artifact.read("obs/position", span)

    def position_at(self, stored: list[int]) -> Ints:
        """Return the `position` of a few stored rows."""
        if not stored:
            return np.empty(0, np.int64)
        return np.asarray(self.artifact.array("obs/position").oindex[np.array(stored)])

    def stored_rows(self, positions: Ints) -> Ints:
        """Return where a few rows are stored, given their ascending indices in the input."""
        stored = np.full(len(positions), -1)
        for start in range(0, self.rows, SEARCHED_ROWS):
            if (stored >= 0).all():
                break
            piece = self.position_in(slice(start, start + SEARCHED_ROWS))
            wanted = np.flatnonzero(np.isin(piece, positions, kind="sort"))
            stored[np.searchsorted(positions, piece[wanted])] = start + wanted
        return stored

    @cached_property
    def columns(self) -> NDArray[Any]:
        return self.artifact.read("var/name")

    @cached_property
    def terms(self) -> NDArray[Any]:
        """The same as `columns`, but with None for a landmark, which is never shown."""
        terms = self.columns.copy()
        terms[self.own_columns :] = None
        return terms

    @property
    def own_columns(self) -> int:
        """The number of columns that the input had. The landmarks follow them."""
        added = self.artifact.record.get("landmarks", {"count": 0})["count"]
        return int(self.metadata["shape"][1] - added)

    @property
    def landmark_columns(self) -> slice:
        return slice(self.own_columns, self.metadata["shape"][1])

    @cached_property
    def landmarks(self) -> Landmarks | None:
        if not (recorded := self.artifact.record.get("landmarks")):
            return None
        read = self.artifact.read
        return Landmarks.restored(read("uns/landmark_centre"), read("uns/landmarks"), recorded)

    @property
    def has_passages(self) -> bool:
        """Whether its rows are the passages of longer documents."""
        return bool(self.tokeniser and self.tokeniser.get("passages"))

    @property
    def is_cleaned(self) -> bool:
        return bool(self.tokeniser and self.tokeniser.get("clean"))

    @cached_property
    def boilerplate(self) -> NDArray[np.uint64]:
        """The hashes of the passages that were taken out of its texts."""
        return self.artifact.read(BOILERPLATE) if self.artifact.has(BOILERPLATE) else NO_BOILERPLATE

    def distinct_in(self, block: int) -> NDArray[np.bool_]:
        """Mark the rows of a block that count in a theme's sums. Most repeats do not."""
        rows = np.arange(self.spans[block].start, self.spans[block].stop)
        return (rows < self.distinct) | np.isin(rows, self.heirs)

    def originals(self, span: slice) -> Ints:
        """Return the row that each of some stored rows repeats, across the inputs, or else -1."""
        if self.artifact.has(ORIGINALS):
            return self.artifact.read(ORIGINALS, span)
        return np.full(len(range(self.rows)[span]), -1)

    def _sketches_from(self, row: int) -> list[NDArray[np.uint8]]:
        piece = slice(row * SKETCH_BYTES, (row + SKETCHED_ROWS) * SKETCH_BYTES)
        return [self.artifact.read(SKETCHES, piece)]

    @property
    def sketches(self) -> list[Callable[[], list[NDArray[np.uint8]]]]:
        """A loader for each piece of its rows' sketches, in input order, if it has those."""
        rows = self.metadata["shape"][0] if self.artifact.has(SKETCHES) else 0
        return [partial(self._sketches_from, row) for row in range(0, rows, SKETCHED_ROWS)]

    @cached_property
    def classes(self) -> dict[str, int] | None:
        """The column of each word if the columns are word classes, and otherwise None."""
        if not self.artifact.has("uns/word"):
            return None
        words, columns = self.artifact.read("uns/word"), self.artifact.read("uns/word_class")
        return dict(zip(words.tolist(), columns.tolist(), strict=True))

    @cached_property
    def has_column_names(self) -> bool:
        """Whether the columns have real names, as opposed to the numbers 0, 1, 2 and so on."""
        is_square = self.metadata["kind"] == "similarities"
        names = self.ids if is_square else self.columns[: self.own_columns]
        return bool(names.tolist() != [str(j) for j in range(len(names))])

    @property
    def rows_are_words(self) -> bool:
        settings = self.tokeniser or {}
        return bool(settings.get("rows") == "words" or settings.get("transpose"))

    def annotation(self, name: str) -> NDArray[Any] | None:
        """Return a row annotation in input order, or None if the input did not have it."""
        if not self.artifact.has(f"obs/{name}"):
            return None
        return np.asarray(to_input_order(self._whole_annotation(name), self.position))

    def annotation_in(self, name: str, span: slice) -> list[str] | None:
        """Return an annotation of some stored rows, or None if the input did not have it."""
        if not self.artifact.has(f"obs/{name}"):
            return None
        return list(self.artifact.array(f"obs/{name}")[span].tolist())

    def annotation_at(self, name: str, stored: Ints) -> list[str]:
        """Return an annotation of a few stored rows, or empty strings if the input had none."""
        if not (self.artifact.has(f"obs/{name}") and len(stored)):
            return [""] * len(stored)
        array = self.artifact.array(f"obs/{name}")
        chunks = stored // array.chunks[0]
        values = np.empty(len(stored), object)
        for chunk in np.unique(chunks):  # Zarr would decode many at once.
            values[chunks == chunk] = array.oindex[stored[chunks == chunk]]
        return list(values.tolist())

    def annotation_chunks(self, name: str) -> Iterator[list[str]]:
        """Yield a row annotation in stored order, a chunk at a time."""
        array = self.artifact.array(f"obs/{name}")
        [step] = array.chunks
        return (array[start : start + step].tolist() for start in range(0, array.shape[0], step))

    def annotation_of(self, name: str, rows: Ints) -> list[str]:
        """Return the same for a few rows that are given by their ascending indices in the input."""
        return self.annotation_at(name, self.stored_rows(rows))

    def packed_ids(self) -> NDArray[Any]:
        """Return `ids` as NumPy strings, which take a quarter of the memory of Python strings."""
        return np.asarray(to_input_order(self.artifact.array("obs/id")[: self.rows], self.position))

    @cached_property
    def ids(self) -> NDArray[Any]:
        """The ids of the rows, in input order."""
        return np.asarray(to_input_order(self._whole_annotation("id"), self.position))


@lru_cache(maxsize=1)
def _reopened(url: str, path: str) -> StoredDataset:
    (store := Store(url)).require()
    return StoredDataset(open_artifact(store.objects, path))


def open_dataset(store: Store, key: str) -> StoredDataset:
    return StoredDataset(store.require_artifact("datasets", key))
