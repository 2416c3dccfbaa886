"""Reading an input: the steps that every format shares."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from narrows.errors import InputError
from narrows.io.annotate.annotations import first_repeat
from narrows.io.annotate.grouping import in_group, in_groups
from narrows.io.annotate.naming import add_constraints, add_labels, add_names, transposed
from narrows.io.annotate.second_view import paired, second_settings
from narrows.io.formats import FORMATS, MATRIX, PARTICULAR, TABLE, TEXT
from narrows.io.input_files import InputFiles, refuse
from narrows.io.locate.files import read_names
from narrows.io.matrices.in_memory import is_anndata, read_in_memory
from narrows.io.matrices.stacking import stacked
from narrows.io.options import ReadOptions
from narrows.io.tables.frames import is_table, read_frame
from narrows.io.text.corpus import Corpus, Mapper, count_corpus
from narrows.model.dataset import InputData


class Source:
    """Making one checks all that can be checked with no reading, downloading or unpacking.

    `inherited` are settings that hold where the format takes them and `options` does not say.
    With `values` from Python, the name is only for messages.
    """

    def __init__(
        self, name: str, options: ReadOptions, inherited: Mapping[str, Any] = {}, values: Any = None
    ) -> None:
        self._files = InputFiles(name, options, inherited)
        self.name, self.options, self._values = self._files.name, options, values
        if options.distance_scale != "auto" and options.kind != "distances":
            raise InputError("`distance_scale` applies only with `kind='distances'`. Leave it out.")
        self._second: Source | None = None
        if view := options.second_view:
            self._second = Source(view, ReadOptions.parse({}), second_settings(options))
        self._is_table = values is not None and is_table(values, options)
        if values is None:
            self._files.check()
        elif self._is_table:
            refuse(self.name, options, PARTICULAR - TABLE, "a table in memory")
        elif is_anndata(values):
            refuse(self.name, options, PARTICULAR - FORMATS["h5ad"].settings, "AnnData")
        else:
            refuse(self.name, options, PARTICULAR - MATRIX, "a matrix")

    def has_changed(self) -> bool:
        """Since `identity` was called."""
        return self._files.has_changed() or bool(self._second and self._second.has_changed())

    def identity(self) -> dict[str, Any] | None:
        """All that the reading depends on. None for values from Python."""
        if self._values is not None:
            return None
        identity = self._files.identity()
        if self._second:
            identity["settings"]["second_view"] = self._second.identity()
        return identity

    def read(self, mapper: Mapper = map) -> InputData:
        with self._files.locator.naming_originals():
            options = self._options_in_force()
            reading = self._read(options, mapper)
            reading.kind, reading.scale = options.kind, options.distance_scale
            if options.transpose:
                reading = transposed(reading)
            if "id" in reading.rows and (twice := first_repeat(reading.rows["id"])):
                raise InputError(
                    f"{self._files.named.get('row_names', self.name)} gives the id "
                    f"{reading.rows['id'][twice[0]]!r} to rows {twice[0] + 1:,} and "
                    f"{twice[1] + 1:,}. Make the ids unique."
                )
            if file := self._files.named.get("labels"):
                add_labels(reading, file, self.options)
            if file := self._files.named.get("constraints"):
                add_constraints(reading, file, self.options)
        reading.notes[:] = map(self._files.locator.shown, reading.notes)
        if self._second:
            second = replace(self._second.read(mapper), name=self._second.name)
            reading.notes += [f"Second view: {note}" for note in second.notes]
            reading.second = paired(reading, second, self.name)
        return reading

    def _options_in_force(self) -> ReadOptions:
        if self._values is None:
            return self._files.found.options
        return self._files.with_inherited(TABLE) if self._is_table else self.options

    def _read(self, options: ReadOptions, mapper: Mapper) -> InputData:
        if self._is_table:
            return self._counted(read_frame(self._values, self.name, options), options, mapper)
        if self._values is not None:
            reading = read_in_memory(self._values, self.name, options)
            return add_names(reading, self._files.named, self.name, options)
        format, paths, _, notes, groups = self._files.found
        known = FORMATS[format]
        if known.read_all is None:
            reading = stacked(
                {path: in_group(self._read_one(path), groups.get(path)) for path in paths}
            )
        else:
            read_all, found = known.read_all, known.read_all(paths, options)
            if not isinstance(found, InputData):
                found = in_groups(found, groups)
            elif groups:  # Read as one table, they do not say where each row came from.
                found = stacked({p: in_group(read_all([p], options), groups[p]) for p in paths})
            reading = self._counted(found, options, mapper)
        several = f"Read {len(paths):,} {'folders' if known.is_folder else 'files'}."
        reading.notes[:0] = [several] * (len(paths) > 1) + notes
        return reading

    def _counted(
        self, found: Corpus | InputData, options: ReadOptions, mapper: Mapper
    ) -> InputData:
        if isinstance(found, InputData):
            refuse(self.name, self.options, TEXT | {"text_column"}, "a table of numbers")
            return add_names(found, self._files.named, self.name, options)
        refuse(self.name, self.options, MATRIX, "text")
        if file := self._files.named.get("stop_words"):
            words = tuple(read_names(file, options.encoding))
            options = options.model_copy(update={"stop_words": words})
        return count_corpus(found, self.name, options, mapper)

    def _read_one(self, path: Path) -> InputData:
        format, paths, options, *_ = self._files.found
        known, sides = FORMATS[format], self._files.side_files(path)
        if len(paths) > 1 and "row_names" in self._files.named:
            raise InputError("`row_names` applies to one file, not to several.")
        assert known.read_one
        reading = add_names(known.read_one(path, options), sides, str(path), options, known.spare)
        if "labels" in sides and "labels" not in self._files.named:
            add_labels(reading, sides["labels"], options)
        return reading
