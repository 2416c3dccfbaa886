"""The files of an input: which they are, their format, and what identifies their content."""

import os
from collections.abc import Mapping
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from narrows.errors import InputError
from narrows.io.annotate.grouping import groups_of
from narrows.io.formats import FORMATS, PARTICULAR, choose, format_of_file, known_format
from narrows.io.locate.files import file_digest, uncompressed
from narrows.io.locate.locations import Locator, is_archive
from narrows.io.locate.urls import is_url, without_secrets
from narrows.io.matrices.stored import stored_dataset
from narrows.io.matrices.tenx import tenx_files
from narrows.io.options import ReadOptions
from narrows.model.keys import content_key
from narrows.model.versions import VERSIONS


class Found(NamedTuple):
    format: str
    paths: list[Path]
    options: ReadOptions
    notes: list[str]
    groups: dict[Path, str]  # of each path, if files or inputs are the groups


def refuse(source: str, options: ReadOptions, settings: frozenset[str], what: str) -> None:
    """If any of `settings` was changed, which do not apply to `what` the source is."""
    # With a file of labels, the label column is that file's.
    for setting in sorted(options.changed() & settings - {options.labels and "label_column"}):
        if setting == "kind" and not what.startswith("a "):
            raise InputError(f"{source} is {what}, which gives counts, not {options.kind}.")
        raise InputError(f"`{setting}` does not apply to {what}. Leave it out.")


class InputFiles:
    """Nothing is looked for, downloaded or unpacked until it is asked for."""

    def __init__(self, address: str, options: ReadOptions, inherited: Mapping[str, Any]) -> None:
        self.name, self.options, self.locator = without_secrets(address), options, Locator()
        self._address, self._inherited = address, inherited
        self._format = known_format(options.format)
        self._stamps: dict[Path, tuple[int, int]] = {}

    def check(self) -> None:
        """Look for them now, if that costs nothing."""
        names = self._address, *self.options.more_inputs, *self.options.side_files().values()
        if not any(is_url(name) or is_archive(name) for name in names):
            self.side_files(self.found.paths[0])

    def _beside(self, name: str, format: str | None = None) -> dict[str, list[str]]:
        format = format or self._format or format_of_file(PurePath(name))
        return FORMATS[format].beside(uncompressed(PurePath(name)).name) if format else {}

    def _find(self, address: str) -> list[Path]:
        return self.locator.find(address, lambda n: [*chain(*self._beside(n).values())])

    @cached_property
    def found(self) -> Found:
        notes: list[str] = []
        with self.locator.naming_originals():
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
            notes.append("Each line is a document. If each file is one, add `format='files'`.")
        if len(set(paths)) < len(paths):
            raise InputError(f"The inputs {', '.join(inputs)} name one file twice. Name each once.")
        takes = FORMATS[format].settings
        refuse(self.name, self.options, PARTICULAR - takes, f"{format} input")
        own = self.with_inherited(takes)
        return Found(format, paths, own, notes, groups_of(inputs, own.group_by))

    def with_inherited(self, takes: frozenset[str]) -> ReadOptions:
        """The options, for a format that `takes` those of the particular settings."""
        inherited = {k: v for k, v in self._inherited.items() if k in takes or k not in PARTICULAR}
        given = self.options.model_dump(
            include=self.options.model_fields_set & ReadOptions.model_fields.keys()
        )
        return ReadOptions.parse(
            inherited | given | ({"label_column": None} if self.options.labels else {})
        )

    @cached_property
    def named(self) -> dict[str, Path]:
        return {key: self.locator.file(name) for key, name in self.options.side_files().items()}

    def side_files(self, path: Path) -> dict[str, Path]:
        """Those that were named, and else those that lie beside the input."""
        found = {
            key: file
            for key, names in self._beside(path.name, self.found.format).items()
            for name in reversed(names)
            if (file := path.with_name(name)).is_file() and file != path
        }
        return found | self.named

    def _files(self) -> list[Path]:
        format, paths, *_ = self.found
        if format == "10x":
            return [file for folder in paths for file in tenx_files(folder).values()]
        if format == "zarr":
            return sorted(file for folder in paths for file in folder.rglob("*") if file.is_file())
        return [] if format == "narrows" else paths

    def has_changed(self) -> bool:
        """Since `identity` was called."""
        return any(_stamp(file) != stamp for file, stamp in self._stamps.items())

    def identity(self) -> dict[str, Any]:
        """All that the reading depends on: the bytes and the settings."""
        format, paths, options, _, groups = self.found
        with self.locator.naming_originals():
            self._stamps = {file: _stamp(file) for file in self._files()}
            digests = [*map(file_digest, self._files())]
            digests += [stored_dataset(p, options).key for p in paths if format == "narrows"]
            sides = [
                self.side_files(path) for path in (paths if FORMATS[format].read_one else paths[:1])
            ]
            settings = self.options.keyed_values(ReadOptions)
            for key in {key for side in sides for key in side}:
                settings[key] = [file_digest(side[key]) for side in sides if key in side]
        settings["more_inputs"] = list(groups.values())  # Their bytes are in the digest.
        if format in ("files", "zarr"):  # Their names matter too.
            root = len(os.path.commonpath([file.parent for file in self._files()]))
            digests += [
                str(file)[root:].encode(errors="backslashreplace").decode()
                for file in self._files()
            ]
        digest = digests[0] if len(digests) == 1 else content_key(digests)
        return {
            "sha256": digest,
            "settings": settings | {"format": format},
            "readers": VERSIONS["readers"],
        }


def _stamp(file: Path) -> tuple[int, int]:
    return file.stat().st_size, file.stat().st_mtime_ns
