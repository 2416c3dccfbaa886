"""The reader of JSON and JSON Lines files, in which each record has a text field."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

from narrows.errors import InputError
from narrows.io.annotations import place_of
from narrows.io.id_columns import unused_id_notes
from narrows.io.locate.spans import Span, count_spans, spans
from narrows.io.options import ReadOptions
from narrows.io.other_columns import pack_fields, pack_vector
from narrows.io.partitions import named_partitions
from narrows.io.text.documents import (
    TOKEN_LISTS,
    Corpus,
    Documents,
    Piece,
    is_token_list,
    pieces_of,
    text_advice,
)
from narrows.io.text.json_records import JsonRecord, json_records, line_records, plain_records
from narrows.io.text.rich_text import text_of_pieces
from narrows.io.usual_columns import with_usual_columns
from narrows.matrix.kinds import FIELDS, VECTOR
from narrows.matrix.scratch.staging import Staging

_ABSENT = object()


def read_jsonl(paths: list[Path], options: ReadOptions, staging: Staging) -> Corpus:
    """Return the documents of JSON files, which are read as they are consumed."""
    notes: list[str] = []
    pieces = (piece for path in paths for piece in _pieces(path, options, staging, notes))
    return Corpus(pieces, notes, count_spans(paths))


def _pieces(
    path: Path, options: ReadOptions, staging: Staging, notes: list[str]
) -> Iterator[Piece]:
    """Cut JSON Lines into spans, unless the file must be searched here for a named field."""
    records = json_records(path, options, notes)
    if (first := next(records, None)) is None:
        return
    if options.find_columns:
        ahead = [*islice(records, 20)]
        records, samples = chain(ahead, records), defaultdict(list)
        for record in first, *ahead:
            for name, value in record.fields.items():
                samples[name].append(value)
        options = with_usual_columns(options, samples, path, notes)
    fields = _Fields(path, options, first, notes)
    if first.line < 0 or fields.never_seen:
        yield from pieces_of(fields.whole_file(chain([first], records), notes))
    else:
        found = spans(path, options.encoding, staging.reader(path))
        yield from (partial(fields.of_span, span) for span in found)


class _Fields:
    """The fields that hold the text and the annotations in one file. Its first record decides."""

    def __init__(
        self, path: Path, options: ReadOptions, first: JsonRecord, notes: list[str]
    ) -> None:
        self._path, self._partitions = path, named_partitions(path, options)
        record, id_field = self._partitions | first.fields, options.id_column
        if id_field is None and _find(record, "id") is not _ABSENT:
            id_field = "id"
        if id_field is None and first.key is None:
            notes += unused_id_notes(record, options)
        self._id, self._text = id_field, options.text_column
        named = {"id": id_field != "none" and id_field, "label": options.label_column}
        named |= {"group": options.group_column, VECTOR: options.vector_column}
        self._annotations = {role: field for role, field in named.items() if field}
        self._keeps_others = options.keep_columns
        self._used = {
            str(field).lower() for field in (self._text, named["id"], named[VECTOR]) if field
        }
        wanted = {"text": self._text} | self._annotations
        self.never_seen = {r: f for r, f in wanted.items() if _find(record, f) is _ABSENT}

    def _cells(self, line: int, fields: dict[str, Any], notes: list[str]) -> Iterator[str]:
        """Yield a record's text, and then its annotations."""
        place, record = place_of(self._path, line), self._partitions | fields
        if self._id is None and _find(record, "id") is not _ABSENT:
            raise InputError(f"{place} has an id, but earlier lines do not. Give each an id.")
        for role, field in {"text": self._text, **self._annotations}.items():
            if (value := _find(record, field)) is not _ABSENT:
                self.never_seen.pop(role, None)
            # A path cannot tell a missing field from a null.
            elif role == "id" or (role == "text" and not _is_path(field)):
                raise _no_field(record, field, place, role)
            if role == "text" and is_token_list(value):
                value = " ".join(filter(None, value))
                if TOKEN_LISTS not in notes:
                    notes.append(TOKEN_LISTS)
            elif role == "text" and value is _ABSENT:
                _refuse_path_into_text(record, field, place)
            elif role == "text":
                joined = text_of_pieces(value)
                value = value if joined is None else joined
            if role == VECTOR:
                if value is _ABSENT:
                    raise _no_field(record, field, place, role)
                yield pack_vector(value, place)
            else:
                yield _as_text(value, field, place)

    def _others(self, record: dict[str, Any]) -> str:
        record = self._partitions | record
        is_nested = dict in map(type, record.values())
        fields = _flattened(record) if is_nested else record.items()
        return pack_fields(
            {name: v for name, v in fields if name.strip().lower() not in self._used}
        )

    def _documents(
        self, lines: Sequence[int], records: Iterable[Any], columns: Iterable[Any], keys: Any = None
    ) -> Documents:
        texts, *others = map(list, columns)
        annotations = {
            role: column if role == "id" else [*map(str.strip, column)]
            for role, column in zip(self._annotations, others, strict=True)
        }
        if self._keeps_others:
            annotations[FIELDS] = [*map(self._others, records)]
        return Documents(self._path, lines, texts, annotations, keys)

    def _of_records(self, records: list[JsonRecord], notes: list[str]) -> Documents:
        lines, fields, keys = zip(*records, strict=True)
        columns = zip(*([*self._cells(r.line, r.fields, notes)] for r in records), strict=True)
        return self._documents(
            lines, fields, columns, None if self._id or keys[0] is None else keys
        )

    def whole_file(self, records: Iterator[JsonRecord], notes: list[str]) -> Iterator[Documents]:
        while some := [*islice(records, 256)]:
            yield self._of_records(some, notes)
            last = self._partitions | some[-1].fields
        for role, field in self.never_seen.items():
            raise _no_field(last, field, f"{self._path}: the last line, like every other,", role)

    def _plain_columns(self, records: list[Any]) -> list[list[str]] | None:
        """Return the text and the annotations, if every record has them as strings or numbers."""
        try:
            fields = self._text, *self._annotations.values()
            columns = [[*map(itemgetter(field), records)] for field in fields]
        except (KeyError, TypeError):
            return None
        if self._id is None and any(key.strip().lower() == "id" for key in set().union(*records)):
            return None
        return columns if all({*map(type, column)} == {str} for column in columns) else None

    def of_span(self, span: Span, notes: list[str]) -> Iterator[Documents]:
        for first, lines in span.line_batches():
            plain = None if VECTOR in self._annotations else plain_records(lines)
            if plain and (columns := self._plain_columns(plain)):
                yield self._documents(range(first, first + len(lines)), plain, columns)
            elif records := [*line_records(enumerate(lines, first), self._path)]:
                yield self._of_records(records, notes)


def _is_path(field: str) -> bool:
    return "." in field or "[" in field


@cache
def _compiled(field: str) -> Any:
    """Compile a JMESPath. In a plain path such as user.first-name, no key needs quotes."""
    import jmespath

    expression = (
        field if re.search(r'["\[]', field) else ".".join(map(json.dumps, field.split(".")))
    )
    try:
        return jmespath.compile(expression)
    except jmespath.exceptions.JMESPathError:
        raise InputError(
            f"{field!r} is neither a field nor a path such as data.text or messages[0].body."
        ) from None


def _find(record: dict[str, Any], field: str) -> Any:
    """Return a field's value or `_ABSENT`. Case is ignored if no key matches exactly."""
    if field in record:
        return record[field]
    matches = [value for key, value in record.items() if key.strip().lower() == field.lower()]
    if not matches and _is_path(field) and (value := _compiled(field).search(record)) is not None:
        return value
    return matches[0] if len(matches) == 1 else _ABSENT


def _refuse_path_into_text(record: dict[str, Any], path: str, place: str) -> None:
    """Refuse a path such as body[0] in a record whose body is the text, which would be lost."""
    for step in re.finditer(r"[.\[]", path):
        outer = path[: step.start()]
        if not re.fullmatch(r"[\w.-]+", outer):
            continue
        value = _find(record, outer)
        if isinstance(value, str) and value.strip():
            raise InputError(
                f"{place}: {outer!r} is a string, so it has no {path!r}. "
                f"Give `text_column={outer!r}`."
            )


def _flattened(record: dict[str, Any], depth: int = 4) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and depth:
            yield from ((f"{key}.{name}", inner) for name, inner in _flattened(value, depth - 1))
        else:
            yield key, value


def _no_field(record: dict[str, Any], field: str, place: str, role: str) -> InputError:
    fields = dict(_flattened(record))
    present = ", ".join(map(repr, list(fields)[:20])) or "none"
    remedy = "Name one with " + ("`embeddings`." if role == VECTOR else f"`{role}_column`.")
    if role == "text":
        remedy = text_advice({name: [value] for name, value in fields.items()})
    return InputError(f"{place} has no field {field!r}; it has {present}. {remedy}")


def _as_text(value: Any, field: str, place: str) -> str:
    if isinstance(value, list | dict):
        kind = "a list" if isinstance(value, list) else "an object"
        inner = f"{field}.{next(iter(value), 'name')}" if kind == "an object" else f"{field}[0]"
        raise InputError(
            f"{place}: {field!r} is {kind}. Name a string or a number in it, as in {inner}."
        )
    if value is None or value is _ABSENT:
        return ""
    return value if isinstance(value, str) else json.dumps(value)
