"""Every input format, and the steps that all of them share."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from narrows.io.cluto import cluto_files, read_cluto
from narrows.io.corpus import Mapper
from narrows.io.files import existing_file, file_digest, read_names, uncompressed
from narrows.io.jsonl import read_jsonl
from narrows.io.labels import read_labels
from narrows.io.matrix_market import read_matrix_market
from narrows.io.npz import read_npz
from narrows.io.options import ReadOptions
from narrows.io.tenx import read_tenx, tenx_files
from narrows.model.dataset import Reading
from narrows.model.errors import InputError, suggest
from narrows.model.kinds import SQUARE

VERSION = 1  # Raise it when a reader would make something else of the same bytes.

_TEXT = frozenset({
    "text_column", "id_column", "label_column", "group_column", "max_features", "stop_words",
})  # fmt: skip
_MATRIX = frozenset({"row_names", "column_names", "kind", "distance_scale"})


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    read: Callable[[Path, ReadOptions, Mapper], Reading]
    settings: frozenset[str]  # those that only some formats take
    files: Callable[[Path], dict[str, Path]] = lambda path: {}  # the others that belong to it


FORMATS = {
    "jsonl": Format((".jsonl", ".ndjson", ".json"), read_jsonl, _TEXT),
    "npz": Format((".npz",), read_npz, _MATRIX),
    "mtx": Format((".mtx", ".mm"), read_matrix_market, _MATRIX),
    "cluto": Format((".mat",), read_cluto, _MATRIX, cluto_files),
    "10x": Format((), read_tenx, frozenset(), tenx_files),
}


class Source:
    """An input and how to read it. Making one checks all that can be checked without reading."""

    def __init__(self, name: str, options: ReadOptions) -> None:
        path, self.options = Path(name).expanduser(), options
        is_folder = path.is_dir() and options.format in (None, "10x")
        self.path = path if is_folder else existing_file(name)
        self.format = "10x" if is_folder else options.format or _format_by_name(self.path)
        if self.format not in FORMATS:
            raise InputError(f"There is no format {self.format!r}. {suggest(self.format, FORMATS)}")
        # With a file of labels, the label column is that file's.
        self._own = options.model_copy(update={"label_column": None} if options.labels else {})
        for setting in sorted((_TEXT | _MATRIX) - FORMATS[self.format].settings):
            if getattr(self._own, setting) != ReadOptions.model_fields[setting].default:
                flag = "--" + setting.replace("_", "-")
                raise InputError(f"{flag} does not apply to {self.format} input. Leave it out.")
        if options.distance_scale != "auto" and options.kind != "distances":
            raise InputError("--distance-scale applies only with --kind distances. Leave it out.")
        self._files = FORMATS[self.format].files(self.path)
        self._files |= {key: existing_file(p) for key, p in options.side_files().items()}

    @property
    def is_text(self) -> bool:
        return "text_column" in FORMATS[self.format].settings

    def identity(self) -> dict[str, Any]:
        """All that the reading depends on: the files' bytes and the settings, but no path."""
        settings = self.options.model_dump(include=set(ReadOptions.model_fields))
        settings |= {key: file_digest(path) for key, path in self._files.items()}
        settings["format"] = self.format
        digest = settings.get("matrix") or file_digest(self.path)
        return {"sha256": digest, "settings": settings, "readers": VERSION}

    def read(self, mapper: Mapper = map) -> Reading:
        reading = FORMATS[self.format].read(self.path, self._own, mapper)
        reading.kind, reading.scale = self.options.kind, self.options.distance_scale
        shape, is_square = reading.values.shape, reading.kind in SQUARE
        row_file, column_file = self._files.get("row_names"), self._files.get("column_names")
        if id_file := row_file or (column_file if is_square else None):
            reading.rows["id"] = self._names(id_file, shape[0], "rows")
        if id_file := id_file or self._files.get("barcodes"):
            name, times = Counter(reading.rows["id"]).most_common(1)[0]
            if times > 1:
                raise InputError(
                    f"{id_file} holds the id {name!r} {times} times. Make the ids unique."
                )
        if column_file:
            reading.columns = self._names(column_file, shape[-1], "columns")
            if is_square and shape[0] == shape[-1] and reading.columns != reading.rows["id"]:
                raise InputError(
                    f"{column_file} and {id_file} differ, but a matrix of {reading.kind} has the "
                    "same elements in the same order on both sides."
                )
        if file := self._files.get("labels"):
            ids = reading.rows.get("id") or [str(i) for i in range(shape[0])]
            reading.rows["label"] = read_labels(file, ids, self.options, reading.notes)
        return reading

    def _names(self, file: Path, expected: int, axis: str) -> list[str]:
        names = read_names(str(file), self.options.encoding)
        if len(names) != expected:
            raise InputError(
                f"{file} holds {len(names):,} names, but {self.path} has {expected:,} {axis}. "
                "Give one name a line, with no header."
            )
        return names


def _format_by_name(path: Path) -> str:
    for name, known in FORMATS.items():
        if uncompressed(path).suffix.lower() in known.suffixes:
            return name
    raise InputError(
        f"Cannot tell the format of {path} from its name. "
        f"Give --format one of: {', '.join(FORMATS)}."
    )
