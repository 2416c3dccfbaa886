"""The steps of reading an input that every format shares."""

import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from narrows.errors import InputError
from narrows.io.annotate.grouping import in_group, in_groups
from narrows.io.annotate.labels import read_labels
from narrows.io.annotate.missing_labels import blank_missing_labels
from narrows.io.annotate.naming import add_constraints, add_names, transposed
from narrows.io.annotate.second_view import paired, second_settings
from narrows.io.annotations import first_repeat
from narrows.io.embeddings.encoder import model_identity
from narrows.io.embeddings.given import given_vectors
from narrows.io.formats import FORMAT_SPECIFIC, FORMATS, MATRIX, TABLE, TEXT
from narrows.io.in_memory import is_anndata, read_in_memory
from narrows.io.input_files import InputFiles, refuse_settings
from narrows.io.locate.files import read_names
from narrows.io.matrices.stacking import stacked
from narrows.io.matrices.whole_files import read_whole_files
from narrows.io.options import AUTO, DEFAULT_MODEL, MULTILINGUAL_MODEL, ReadOptions
from narrows.io.tables.frames import is_table, read_frame
from narrows.io.text.corpus import count_corpus
from narrows.io.text.documents import Corpus
from narrows.matrix.cleaning import Precedent
from narrows.matrix.kinds import CLEAN_TEXT, FULL_TEXT
from narrows.matrix.scratch.staging import HERE, ReadBytes, Staging
from narrows.model.dataset import InputData, Vectors
from narrows.wording import counted

log = logging.getLogger(__name__)


def split_vectors(settings: Mapping[str, Any]) -> tuple[dict[str, Any], Any]:
    """Return some settings without `embeddings` if that is an array, and the array or else None."""
    rest = dict(settings)
    is_array = not isinstance(rest.get("embeddings"), str | PathLike | None)
    return rest, rest.pop("embeddings") if is_array else None


class Source:
    """An input to read: files at a path, glob or URL, or values from Python.

    The constructor checks everything that needs no reading, downloading or unpacking. `inherited`
    holds fallback settings, which apply if the format accepts them and `options` does not set them.
    If `values` is given, it is the data, and `name` is used only in messages. `vectors` are
    the rows' embeddings, if they come from Python. New rows for a store have a `precedent`.
    """

    def __init__(
        self,
        name: str,
        options: ReadOptions,
        inherited: Mapping[str, Any] = {},
        values: Any = None,
        vectors: Any = None,
        precedent: Precedent | None = None,
    ) -> None:
        self._files = InputFiles(name, options, inherited)
        self.name, self.options, self._values = self._files.name, options, values
        self._vectors = vectors
        self._precedent = precedent
        if vectors is not None and (options.embed or options.rows == "words" or options.transpose):
            raise InputError(
                "`embeddings` go only with rows that are documents, and not with `embed`."
            )
        if options.distance_scale != "auto" and options.kind != "distances":
            raise InputError("`distance_scale` applies only with `kind='distances'`. Leave it out.")
        self._second: Source | None = None
        if view := options.second_view:
            self._second = Source(view, ReadOptions.parse({}), second_settings(options))
        self._is_table = values is not None and is_table(values, options)
        if values is None:
            self._files.check()
        elif self._is_table:
            refuse_settings(self.name, options, FORMAT_SPECIFIC - TABLE, "a table in memory")
        elif is_anndata(values):
            refuse_settings(
                self.name, options, FORMAT_SPECIFIC - FORMATS["h5ad"].settings, "AnnData"
            )
        else:
            refuse_settings(self.name, options, FORMAT_SPECIFIC - MATRIX, "a matrix")

    @property
    def _is_in_memory(self) -> bool:
        return self._values is not None or self._vectors is not None

    def has_changed(self) -> bool:
        """Return whether a file of either view has changed since `identity` was called."""
        return self._files.has_changed() or bool(self._second and self._second.has_changed())

    def files(self) -> list[Path]:
        """Return the files of both views, on this machine."""
        own = self._files.data_files() if self._values is None else []
        return own + (self._second.files() if self._second else [])

    def origins(self) -> dict[Path, ReadBytes]:
        """Return a reader of the object on S3 for each of `files` that is a copy of one."""
        files = self.files()  # This downloads them.
        known = self._files.locator.origins | (self._second.origins() if self._second else {})
        return {path: known[path] for path in files if path in known}

    def listing(self) -> list[Any] | None:
        """Return what stands for `identity` if the input is on S3, without downloading it."""
        if self._is_in_memory or (own := self._files.listing()) is None:
            return None
        return [own, self._second and (self._second.listing() or self._second.identity())]

    def identity(self) -> dict[str, Any] | None:
        """Return everything that determines what is read, or None for values from Python."""
        if self._is_in_memory:
            return None
        identity = self._files.identity()
        if self.options.embed:
            identity["settings"]["embed"] = model_identity(self.options.embed)
        if self._second:
            identity["settings"]["second_view"] = self._second.identity()
        return identity

    def read(self, staging: Staging = HERE) -> InputData:
        """Read the input and attach its labels, constraints and second view.

        `staging` runs the jobs that parse it, possibly on other machines.
        """
        with self._files.locator.naming_originals():
            options = self._effective_options()
            reading = self._read(options, staging)
            reading.kind, reading.scale = options.kind, options.distance_scale
            if options.transpose:
                reading = transposed(reading)
            is_unchecked = "id" in reading.rows and not reading.has_unique_ids
            if is_unchecked and (twice := first_repeat(reading.rows["id"], staging)):
                id_file = self._files.named.get("row_names", self.name)
                raise InputError(
                    f"{id_file} gives the id {reading.rows['id'][twice[0]]!r} to rows "
                    f"{twice[0] + 1:,} and {twice[1] + 1:,}. Make the ids unique."
                )
            if file := self._files.named.get("labels"):
                reading.rows["label"] = read_labels(file, reading, self.options)
            if file := self._files.named.get("constraints"):
                add_constraints(reading, file, self.options)
            reading.vectors = self._embeddings(reading, options)
        blank_missing_labels(reading, options, staging)
        reading.notes[:] = dict.fromkeys(map(self._files.locator.shown, reading.notes))
        if self._second:
            second = replace(self._second.read(staging), name=self._second.name)
            # A warning must still start with that word.
            reading.notes += [re.sub("^(Warning: )?", r"\1Second view: ", n) for n in second.notes]
            reading.second = paired(reading, second, self.name)
        return reading

    def _model_for(self, reading: InputData, model: str) -> str:
        """The default model knows only English. New rows get their store's in any case."""
        words = reading.tokeniser or {}
        is_foreign = words.get("language") not in (None, "english") or "other_languages" in words
        needs_another = is_foreign and self._precedent is None
        if not (model == DEFAULT_MODEL and needs_another):
            return model
        log.info(
            "Texts in %s get %s. `embed='all-MiniLM-L6-v2'` keeps the English model.",
            ", ".join([words["language"], *words.get("other_languages", ())]),
            MULTILINGUAL_MODEL,
        )
        return MULTILINGUAL_MODEL

    def _embeddings(self, reading: InputData, options: ReadOptions) -> Vectors | None:
        if options.embed:
            model = self._model_for(reading, options.embed)
            if CLEAN_TEXT in reading.rows:
                return Vectors(model, texts=reading.rows.pop(CLEAN_TEXT))
            if FULL_TEXT not in reading.rows:
                raise InputError(
                    f"`embed` needs texts, and {self.name} has none. Give `embeddings`."
                )
            take = reading.rows.get if options.keep_text else reading.rows.pop
            return Vectors(model, texts=take(FULL_TEXT))
        if self._vectors is None and not options.embeddings:
            return None
        place = self._files.named.get("embeddings", self._vectors)
        return given_vectors(reading, place, options, self._values)

    def _effective_options(self) -> ReadOptions:
        if self._values is None:
            return self._files.resolved.options
        return self._files.with_inherited(TABLE) if self._is_table else self.options

    def _read(self, options: ReadOptions, staging: Staging) -> InputData:
        if self._is_table:
            return self._to_matrix(read_frame(self._values, self.name, options), options, staging)
        if self._values is not None:
            reading = read_in_memory(self._values, self.name, options)
            return add_names(reading, self._files.named, self.name, options)
        format, paths, _, notes, groups = self._files.resolved
        read_all = FORMATS[format].read_all
        if read_all is None:
            matrices = zip(paths, self._matrices(staging), strict=True)
            reading = stacked({p: in_group(self._named(p, m), groups.get(p)) for p, m in matrices})
        else:
            content = read_all(paths, options, staging)
            if not isinstance(content, InputData):
                content = in_groups(content, groups)
            elif groups:  # One joint table does not record each row's file, so read them singly.
                content = stacked(
                    {p: in_group(read_all([p], options, staging), groups[p]) for p in paths}
                )
            reading = self._to_matrix(content, options, staging)
        if len(paths) > 1:
            unit = "folder" if FORMATS[format].is_folder else "file"
            notes = [f"Read {counted(len(paths), unit)}.", *notes]
        reading.notes[:0] = notes
        return reading

    def _to_matrix(
        self, data: Corpus | InputData, options: ReadOptions, staging: Staging
    ) -> InputData:
        """Count the words of a corpus, or attach names to a table of numbers."""
        if isinstance(data, InputData):
            refuse_settings(self.name, self.options, TEXT | {"text_column"}, "a table of numbers")
            return add_names(data, self._files.named, self.name, options)
        refuse_settings(self.name, self.options, MATRIX, "text")
        if file := self._files.named.get("stop_words"):
            words = tuple(read_names(file, options.encoding))
            options = options.model_copy(update={"stop_words": words})
        if self._vectors is not None and options.passages == AUTO:
            options = options.model_copy(update={"passages": False})
        return count_corpus(data, self.name, options, staging, self._precedent)

    def _matrices(self, staging: Staging) -> Iterator[InputData]:
        name, paths, options, *_ = self._files.resolved
        if len(paths) > 1 and "row_names" in self._files.named:
            raise InputError("`row_names` applies to one file, not to several.")
        format = FORMATS[name]
        if read_spans := format.read_spans:
            return (read_spans(path, options, staging) for path in paths)
        assert format.read_one
        return read_whole_files(format.read_one, paths, options, staging)

    def _named(self, path: Path, reading: InputData) -> InputData:
        """Give one file's matrix the names and labels from its side files."""
        name, _, options, *_ = self._files.resolved
        format, sides = FORMATS[name], self._files.side_files(path)
        add_names(reading, sides, str(path), options, format.surplus)
        if "labels" in sides and "labels" not in self._files.named:
            reading.rows["label"] = read_labels(sides["labels"], reading, options)
        return reading
