"""Every input format, and the steps that all of them share."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from narrows.io.corpus import Mapper
from narrows.io.files import COMPRESSED, existing_file, file_digest, read_names
from narrows.io.jsonl import read_jsonl
from narrows.io.matrix_market import read_matrix_market
from narrows.io.npz import read_npz
from narrows.io.options import ReadOptions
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


FORMATS = {
    "jsonl": Format((".jsonl", ".ndjson", ".json"), read_jsonl, _TEXT),
    "npz": Format((".npz",), read_npz, _MATRIX),
    "mtx": Format((".mtx", ".mm"), read_matrix_market, _MATRIX),
}


class Source:
    """An input and how to read it. Making one checks all that can be checked without reading."""

    def __init__(self, name: str, options: ReadOptions) -> None:
        self.path, self.options = existing_file(name), options
        self.format = options.format or _format_by_name(self.path)
        if self.format not in FORMATS:
            raise InputError(f"There is no format {self.format!r}. {suggest(self.format, FORMATS)}")
        for setting in sorted((_TEXT | _MATRIX) - FORMATS[self.format].settings):
            if getattr(options, setting) != ReadOptions.model_fields[setting].default:
                flag = "--" + setting.replace("_", "-")
                raise InputError(f"{flag} does not apply to {self.format} input. Leave it out.")
        if options.distance_scale != "auto" and options.kind != "distances":
            raise InputError("--distance-scale applies only with --kind distances. Leave it out.")
        self._side_files = {key: existing_file(p) for key, p in options.side_files().items()}

    def identity(self) -> dict[str, Any]:
        """All that the reading depends on: the files' bytes and the settings, but no path."""
        settings = self.options.model_dump(include=set(ReadOptions.model_fields))
        settings |= {key: file_digest(path) for key, path in self._side_files.items()}
        settings["format"] = self.format
        return {"sha256": file_digest(self.path), "settings": settings, "readers": VERSION}

    def read(self, mapper: Mapper = map) -> Reading:
        reading = FORMATS[self.format].read(self.path, self.options, mapper)
        reading.kind, reading.scale = self.options.kind, self.options.distance_scale
        shape, is_square = reading.values.shape, reading.kind in SQUARE
        if id_file := self.options.row_names or (is_square and self.options.column_names):
            ids = reading.rows["id"] = self._names(id_file, shape[0], "rows")
            name, times = Counter(ids).most_common(1)[0]
            if times > 1:
                raise InputError(
                    f"{id_file} holds the id {name!r} {times} times. Make the ids unique."
                )
        if self.options.column_names:
            reading.columns = self._names(self.options.column_names, shape[-1], "columns")
            if is_square and shape[0] == shape[-1] and reading.columns != reading.rows["id"]:
                raise InputError(
                    f"{self.options.column_names} and {id_file} differ, but a matrix of "
                    f"{reading.kind} has the same elements in the same order on both sides."
                )
        return reading

    def _names(self, file: str, expected: int, axis: str) -> list[str]:
        names = read_names(file, self.options.encoding)
        if len(names) != expected:
            raise InputError(
                f"{file} holds {len(names):,} names, but {self.path} has {expected:,} {axis}. "
                "Give one name a line, with no header."
            )
        return names


def _format_by_name(path: Path) -> str:
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSED else path
    for name, known in FORMATS.items():
        if plain.suffix.lower() in known.suffixes:
            return name
    raise InputError(
        f"Cannot tell the format of {path} from its name. "
        f"Give --format one of: {', '.join(FORMATS)}."
    )
