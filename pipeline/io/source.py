"""An input and how to read it: the steps that every format shares."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from narrows.io.annotations import first_repeat
from narrows.io.corpus import Mapper, count_corpus
from narrows.io.files import file_digest, read_names, uncompressed
from narrows.io.formats import (
    FORMATS,
    MATRIX,
    PARTICULAR,
    TEXT,
    choose,
    format_of_file,
    known_format,
)
from narrows.io.in_memory import read_in_memory
from narrows.io.locations import Locator, is_archive
from narrows.io.matrices.stored import stored_dataset
from narrows.io.matrices.tenx import tenx_files
from narrows.io.naming import add_labels, add_names, transposed
from narrows.io.options import ReadOptions
from narrows.io.second_view import paired, second_settings
from narrows.io.stacking import stacked
from narrows.io.urls import is_url, without_secrets
from narrows.model.dataset import Reading
from narrows.model.errors import InputError
from narrows.model.keys import content_key

VERSION = 1  # Raise it when a reader would make something else of the same bytes.


class _Found(NamedTuple):
    format: str
    paths: list[Path]
    options: ReadOptions
    notes: list[str]


class Source:
    """Making one checks all that can be checked with no reading, downloading or unpacking.

    `inherited` are settings that hold where the format takes them and `options` does not say.
    With `values`, a matrix from Python, the name is only for messages.
    """

    def __init__(
        self, name: str, options: ReadOptions, inherited: Mapping[str, Any] = {}, values: Any = None
    ) -> None:
        self.name, self.options, self._format = (
            without_secrets(name),
            options,
            known_format(options.format),
        )
        self._address, self._inherited, self._values, self._locator = (
            name,
            inherited,
            values,
            Locator(),
        )
        self._stamps: dict[Path, tuple[int, int]] = {}
        if options.distance_scale != "auto" and options.kind != "distances":
            raise InputError("--distance-scale applies only with --kind distances. Leave it out.")
        view = options.second_view
        self._second = (
            Source(view, ReadOptions.parse({}), second_settings(options)) if view else None
        )
        if values is not None:
            self._refuse(PARTICULAR - MATRIX, "a matrix")
        elif not any(is_url(n) or is_archive(n) for n in (name, *options.side_files().values())):
            self._side_files(self._found.paths[0])

    def _refuse(self, settings: frozenset[str], what: str) -> None:
        # With a file of labels, the label column is that file's.
        for setting in sorted(
            self.options.changed() & settings - {self.options.labels and "label_column"}
        ):
            if setting == "kind" and not what.startswith("a "):
                raise InputError(
                    f"{self.name} is {what}, which gives counts, not {self.options.kind}."
                )
            raise InputError(
                f"--{setting.replace('_', '-')} does not apply to {what}. Leave it out."
            )

    def _beside(self, name: str, format: str | None = None) -> dict[str, list[str]]:
        format = format or self._format or format_of_file(PurePath(name))
        return FORMATS[format].beside(uncompressed(PurePath(name)).name) if format else {}

    @cached_property
    def _found(self) -> _Found:
        notes: list[str] = []
        with self._locator.naming_originals():
            named = self._locator.find(self._address, lambda n: sum(self._beside(n).values(), []))  # noqa: RUF017
            format, paths = choose(named, self._format, self.name, notes)
        takes = FORMATS[format].settings
        self._refuse(PARTICULAR - takes, f"{format} input")
        inherited = {k: v for k, v in self._inherited.items() if k in takes or k not in PARTICULAR}
        given = self.options.model_dump(
            include=self.options.model_fields_set & ReadOptions.model_fields.keys()
        )
        own = ReadOptions.parse(
            inherited | given | ({"label_column": None} if self.options.labels else {})
        )
        return _Found(format, paths, own, notes)

    @cached_property
    def _named_files(self) -> dict[str, Path]:
        return {key: self._locator.file(name) for key, name in self.options.side_files().items()}

    def _side_files(self, path: Path) -> dict[str, Path]:
        """Those that were named, and else those that lie beside the input."""
        found = {
            key: file
            for key, names in self._beside(path.name, self._found.format).items()
            for name in reversed(names)
            if (file := path.with_name(name)).is_file() and file != path
        }
        return found | self._named_files

    def _files(self) -> list[Path]:
        format, paths, _, _ = self._found
        if format == "10x":
            return [file for folder in paths for file in tenx_files(folder).values()]
        if format == "zarr":
            return sorted(file for folder in paths for file in folder.rglob("*") if file.is_file())
        return [] if format == "narrows" else paths

    def has_changed(self) -> bool:
        """Since `identity` was called."""
        own = any(_stamp(file) != stamp for file, stamp in self._stamps.items())
        return own or bool(self._second and self._second.has_changed())

    def identity(self) -> dict[str, Any] | None:
        """All that the reading depends on: the bytes and the settings. None for a Python matrix."""
        if self._values is not None:
            return None
        format, paths, options, _ = self._found
        with self._locator.naming_originals():
            self._stamps = {file: _stamp(file) for file in self._files()}
            digests = [*map(file_digest, self._files())]
            digests += [stored_dataset(p, options).key for p in paths if format == "narrows"]
            sides = [
                self._side_files(path)
                for path in (paths if FORMATS[format].read_one else paths[:1])
            ]
            settings = self.options.model_dump(mode="json", include=set(ReadOptions.model_fields))
            for key in {key for side in sides for key in side}:
                settings[key] = [file_digest(side[key]) for side in sides if key in side]
        if self._second:
            settings["second_view"] = self._second.identity()
        if format in ("files", "zarr"):  # Their names matter too.
            root = len(os.path.commonpath([file.parent for file in self._files()]))
            digests += [
                str(file)[root:].encode(errors="backslashreplace").decode()
                for file in self._files()
            ]
        digest = digests[0] if len(digests) == 1 else content_key(digests)
        return {"sha256": digest, "settings": settings | {"format": format}, "readers": VERSION}

    def read(self, mapper: Mapper = map) -> Reading:
        with self._locator.naming_originals():
            options = self.options if self._values is not None else self._found.options
            reading = self._read(options, mapper)
            reading.kind, reading.scale = options.kind, options.distance_scale
            if options.transpose:
                reading = transposed(reading)
            if "id" in reading.rows and (twice := first_repeat(reading.rows["id"])):
                raise InputError(
                    f"{self._named_files.get('row_names', self.name)} gives the id "
                    f"{reading.rows['id'][twice[0]]!r} to rows {twice[0] + 1:,} and "
                    f"{twice[1] + 1:,}. Make the ids unique."
                )
            if file := self._named_files.get("labels"):
                add_labels(reading, file, self.options)
        reading.notes[:] = map(self._locator.shown, reading.notes)
        if self._second:
            second = replace(self._second.read(mapper), name=self._second.name)
            reading.notes += [f"Second view: {note}" for note in second.notes]
            reading.second = paired(reading, second, self.name)
        return reading

    def _read(self, options: ReadOptions, mapper: Mapper) -> Reading:
        if self._values is not None:
            reading = read_in_memory(self._values, self.name, options.kind == "distances")
            return add_names(reading, self._named_files, self.name, options)
        format, paths, _, notes = self._found
        known = FORMATS[format]
        if known.read_all is None:
            reading = stacked({path: self._read_one(path) for path in paths})
        elif isinstance(found := known.read_all(paths, options), Reading):
            self._refuse(TEXT | {"text_column"}, "a table of numbers")
            reading = add_names(found, self._named_files, self.name, options)
        else:
            self._refuse(MATRIX, "text")
            if file := self._named_files.get("stop_words"):
                words = tuple(read_names(file, options.encoding))
                options = options.model_copy(update={"stop_words": words})
            reading = count_corpus(found, self.name, options, mapper)
        several = f"Read {len(paths):,} {'folders' if known.is_folder else 'files'}."
        reading.notes[:0] = [several] * (len(paths) > 1) + notes
        return reading

    def _read_one(self, path: Path) -> Reading:
        format, paths, options, _ = self._found
        known, sides = FORMATS[format], self._side_files(path)
        if len(paths) > 1 and "row_names" in self._named_files:
            raise InputError("--row-names applies to one file, not to several.")
        assert known.read_one
        reading = add_names(known.read_one(path, options), sides, str(path), options, known.spare)
        if "labels" in sides and "labels" not in self._named_files:
            add_labels(reading, sides["labels"], options)
        return reading


def _stamp(file: Path) -> tuple[int, int]:
    return file.stat().st_size, file.stat().st_mtime_ns
