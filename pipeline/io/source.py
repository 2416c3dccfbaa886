"""An input and how to read it: the steps that every format shares."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain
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
from narrows.io.grouping import groups_of, in_group, in_groups
from narrows.io.in_memory import read_in_memory
from narrows.io.locations import Locator, is_archive
from narrows.io.matrices.stored import stored_dataset
from narrows.io.matrices.tenx import tenx_files
from narrows.io.naming import add_constraints, add_labels, add_names, transposed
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
    groups: dict[Path, str]  # of each path, if files or inputs are the groups


class Source:
    """Making one checks all that can be checked with no reading, downloading or unpacking.

    `inherited` are settings that hold where the format takes them and `options` does not say.
    With `values`, a matrix from Python, the name is only for messages.
    """

    def __init__(
        self, name: str, options: ReadOptions, inherited: Mapping[str, Any] = {}, values: Any = None
    ) -> None:
        self.name = without_secrets(name)
        self.options = options
        self._format = known_format(options.format)
        self._address = name
        self._inherited = inherited
        self._values = values
        self._locator = Locator()
        self._stamps: dict[Path, tuple[int, int]] = {}
        if options.distance_scale != "auto" and options.kind != "distances":
            raise InputError("--distance-scale applies only with --kind distances. Leave it out.")
        view = options.second_view
        self._second = (
            Source(view, ReadOptions.parse({}), second_settings(options)) if view else None
        )
        if values is not None:
            self._refuse(PARTICULAR - MATRIX, "a matrix")
        elif not any(
            is_url(n) or is_archive(n)
            for n in (name, *options.more_inputs, *options.side_files().values())
        ):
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

    def _find(self, address: str) -> list[Path]:
        return self._locator.find(address, lambda n: [*chain(*self._beside(n).values())])

    @cached_property
    def _found(self) -> _Found:
        notes: list[str] = []
        with self._locator.naming_originals():
            format, paths = choose(self._find(self._address), self._format, self.name, notes)
            inputs = {self.name: paths}
            for other in self.options.more_inputs:
                shown = without_secrets(other)
                kind, inputs[shown] = choose(self._find(other), self._format, shown, notes)
                if kind != format:
                    raise InputError(
                        f"{self.name} is {format} input, but {shown} is {kind}. Give all the "
                        "inputs in one format."
                    )
                paths = paths + inputs[shown]
        if len(inputs) > 1 and format == "lines" and not self._format:
            notes.append("Each line is a document. If each file is one, add --format files.")
        if len(set(paths)) < len(paths):
            raise InputError(f"The inputs {', '.join(inputs)} name one file twice. Name each once.")
        takes = FORMATS[format].settings
        self._refuse(PARTICULAR - takes, f"{format} input")
        inherited = {k: v for k, v in self._inherited.items() if k in takes or k not in PARTICULAR}
        given = self.options.model_dump(
            include=self.options.model_fields_set & ReadOptions.model_fields.keys()
        )
        own = ReadOptions.parse(
            inherited | given | ({"label_column": None} if self.options.labels else {})
        )
        return _Found(format, paths, own, notes, groups_of(inputs, own.group_by))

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
        format, paths, *_ = self._found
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
        format, paths, options, _, groups = self._found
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
        settings["more_inputs"] = list(groups.values())  # Their bytes are in the digest.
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
            if file := self._named_files.get("constraints"):
                add_constraints(reading, file, self.options)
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
        format, paths, _, notes, groups = self._found
        known = FORMATS[format]
        if known.read_all is None:
            reading = stacked(
                {path: in_group(self._read_one(path), groups.get(path)) for path in paths}
            )
        elif isinstance(found := known.read_all(paths, options), Reading):
            self._refuse(TEXT | {"text_column"}, "a table of numbers")
            if groups:  # Read as one table, they do not say where each row came from.
                read_all = known.read_all
                found = stacked({p: in_group(read_all([p], options), groups[p]) for p in paths})
            reading = add_names(found, self._named_files, self.name, options)
        else:
            self._refuse(MATRIX, "text")
            if file := self._named_files.get("stop_words"):
                words = tuple(read_names(file, options.encoding))
                options = options.model_copy(update={"stop_words": words})
            reading = count_corpus(in_groups(found, groups), self.name, options, mapper)
        several = f"Read {len(paths):,} {'folders' if known.is_folder else 'files'}."
        reading.notes[:0] = [several] * (len(paths) > 1) + notes
        return reading

    def _read_one(self, path: Path) -> Reading:
        format, paths, options, *_ = self._found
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
