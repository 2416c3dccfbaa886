"""The files of an input: which they are, their format, and what identifies their content."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from narrows.errors import InputError
from narrows.io.annotate.grouping import groups_of
from narrows.io.detection import choose_format, format_of_file
from narrows.io.formats import FORMAT_SPECIFIC, FORMATS, known_format
from narrows.io.locate.archives import is_archive
from narrows.io.locate.downloads import is_s3, s3_tags
from narrows.io.locate.files import file_digest, uncompressed
from narrows.io.locate.locations import Locator
from narrows.io.locate.urls import is_url, without_secrets
from narrows.io.matrices.stored import stored_dataset
from narrows.io.options import ReadOptions
from narrows.io.partitions import named_partitions
from narrows.io.single_cell.tenx import tenx_files
from narrows.model.keys import content_key
from narrows.model.versions import VERSIONS


class ResolvedInput(NamedTuple):
    """An input whose files have been located and whose format is known."""

    format: str
    paths: list[Path]
    options: ReadOptions
    notes: list[str]
    groups: dict[Path, str]  # the group of each path, or empty without `group_by`


def refuse_settings(source: str, options: ReadOptions, settings: frozenset[str], what: str) -> None:
    """Raise `InputError` if any of `settings` differs from its default.

    `what` describes the kind of input to which they do not apply, such as "a matrix" or "text".
    """
    # With `labels`, `label_column` refers to that file, so it is allowed for any input.
    for setting in sorted(options.changed() & settings - {options.labels and "label_column"}):
        if setting == "kind" and not what.startswith("a "):
            raise InputError(f"{source} is {what}, which gives counts, not {options.kind}.")
        raise InputError(f"`{setting}` does not apply to {what}. Leave it out.")


class InputFiles:
    """The files of one input. They are located, downloaded and unpacked only on first use."""

    def __init__(self, address: str, options: ReadOptions, inherited: Mapping[str, Any]) -> None:
        self.name, self.options = without_secrets(address), options
        self.locator = Locator(options.anonymous)
        self._address, self._inherited = address, inherited
        self._format = known_format(options.format)
        self._stamps: dict[Path, tuple[int, int]] = {}

    def check(self) -> None:
        """Locate the files and check the settings, unless that needs a download or unpacking."""
        names = self._address, *self.options.more_inputs, *self.options.side_files().values()
        if not any(is_url(name) or is_archive(name) for name in names):
            self.side_files(self.resolved.paths[0])

    def _sidecar_names(self, name: str, format: str | None = None) -> dict[str, list[str]]:
        format = format or self._format or format_of_file(PurePath(name))
        return FORMATS[format].sidecars(uncompressed(PurePath(name)).name) if format else {}

    def _sidecars(self, name: str) -> Iterable[str]:
        return chain(*self._sidecar_names(name).values())

    def _choose(self, address: str, notes: list[str]) -> tuple[str, list[Path]]:
        found = self.locator.find(address, self._sidecars)
        return choose_format(found, self._format, without_secrets(address), self.options, notes)

    @cached_property
    def resolved(self) -> ResolvedInput:
        """Locate the input and `more_inputs`, detect their format and check the settings."""
        notes: list[str] = []
        with self.locator.naming_originals():
            format, paths = self._choose(self._address, notes)
            inputs = {self.name: paths}
            for other in self.options.more_inputs:
                shown = without_secrets(other)
                kind, inputs[shown] = self._choose(other, notes)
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
        accepted = FORMATS[format].settings
        refuse_settings(self.name, self.options, FORMAT_SPECIFIC - accepted, f"{format} input")
        options = self.with_inherited(accepted)
        return ResolvedInput(format, paths, options, notes, groups_of(inputs, options.group_by))

    def with_inherited(self, accepted: frozenset[str]) -> ReadOptions:
        """Return the options, with inherited values for the settings that were not given.

        A format-specific setting is inherited only if it is in `accepted`.
        """
        refused = FORMAT_SPECIFIC - accepted
        settings = {key: value for key, value in self._inherited.items() if key not in refused}
        given = self.options.model_fields_set & ReadOptions.model_fields.keys()
        settings |= self.options.model_dump(include=given)
        if self.options.labels:
            settings["label_column"] = None  # It names a column of that file, not of the input.
        return ReadOptions.parse(settings)

    @cached_property
    def named(self) -> dict[str, Path]:
        """Return the local path of each side file that a setting names, by setting."""
        return {key: self.locator.file(name) for key, name in self.options.side_files().items()}

    def side_files(self, path: Path) -> dict[str, Path]:
        """Return the side files of `path` by setting. A named file overrides a sidecar."""
        sidecars = {
            key: file
            for key, names in self._sidecar_names(path.name, self.resolved.format).items()
            for name in reversed(names)
            if (file := path.with_name(name)).is_file() and file != path
        }
        return sidecars | self.named

    def data_files(self) -> list[Path]:
        """Return the files to hash. A store has none, since its data set has a key."""
        format, paths, *_ = self.resolved
        if format == "10x":
            return [file for folder in paths for file in tenx_files(folder).values()]
        if format == "zarr":
            return sorted(file for folder in paths for file in folder.rglob("*") if file.is_file())
        return [] if format == "narrows" else paths

    def has_changed(self) -> bool:
        """Return whether a file's size or time stamp has changed since `identity` was called."""
        return any(_stamp(file) != stamp for file, stamp in self._stamps.items())

    def _settings(self) -> dict[str, Any]:
        return self.options.model_dump(mode="json", include=set(ReadOptions.model_fields))

    def listing(self) -> dict[str, Any] | None:
        """Return what determines the `identity` of an input on S3, without downloading it.

        It is None for any other input. A side file may be local.
        """
        addresses, anonymous = (self._address, *self.options.more_inputs), self.options.anonymous
        sides = self.options.side_files()
        remote = {key: name for key, name in sides.items() if is_url(name)}
        if not all(map(is_s3, (*addresses, *remote.values()))):
            return None
        tags = [s3_tags(address, self._sidecars, anonymous) for address in addresses]
        tags += [s3_tags(name, lambda _: (), anonymous) for name in remote.values()]
        if not all(tag for objects in tags for _, tag in objects):
            return None
        local = [file_digest(self.locator.file(sides[key])) for key in sides if key not in remote]
        settings = self._settings()
        return {"tags": tags, "local": local, "settings": settings, "readers": VERSIONS["readers"]}

    def identity(self) -> dict[str, Any]:
        """Return a digest of the files, the settings and the version of the readers.

        Together they determine what is read. A side file is represented by its digest.
        """
        format, paths, options, _, groups = self.resolved
        with self.locator.naming_originals():
            files = self.data_files()
            self._stamps = {file: _stamp(file) for file in files}
            digests = [*map(file_digest, files)]
            digests += [stored_dataset(p, options).key for p in paths if format == "narrows"]
            matrices = paths[:1] if FORMATS[format].read_all else paths
            sides = [self.side_files(path) for path in matrices]
            settings = self._settings()
            for key in {key for side in sides for key in side}:
                settings[key] = [file_digest(side[key]) for side in sides if key in side]
        settings["more_inputs"] = list(groups.values())  # The digest already covers their bytes.
        if format in ("files", "zarr"):  # In these formats the files' names are part of the data.
            root = len(os.path.commonpath([file.parent for file in files]))
            digests += [str(f)[root:].encode(errors="backslashreplace").decode() for f in files]
        digests += [str(found) for path in paths if (found := named_partitions(path, options))]
        settings["format"] = format
        digest = digests[0] if len(digests) == 1 else content_key(digests)
        return {"sha256": digest, "settings": settings, "readers": VERSIONS["readers"]}


def _stamp(file: Path) -> tuple[int, int]:
    return file.stat().st_size, file.stat().st_mtime_ns
