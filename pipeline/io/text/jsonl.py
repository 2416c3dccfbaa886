"""The reader of JSON Lines files, in which each line is an object with a text field."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from narrows.errors import InputError
from narrows.io.locate.files import numbered_lines
from narrows.io.options import ReadOptions
from narrows.io.text.corpus import Corpus, Document

_ABSENT = object()
# Numbers keep their spelling, so that the id 1.10 is not 1.1. pandas writes NaN for a blank.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda name: None, strict=False
)


def read_jsonl(paths: list[Path], options: ReadOptions) -> Corpus:
    """Return the documents of JSON Lines files, which are read as they are consumed."""
    return Corpus((found for path in paths for found in _documents(path, options)), [])


def _documents(path: Path, options: ReadOptions) -> Iterator[Document]:
    optional = {"label": options.label_column, "group": options.group_column}
    optional_fields = {name: field for name, field in optional.items() if field}
    never_seen = dict(optional_fields)
    id_field, record = options.id_column, None
    for number, line in numbered_lines(path, options.encoding):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        is_first, record = record is None, _parse(line, place)
        if id_field is None and _find(record, "id") is not _ABSENT:
            if not is_first:
                raise InputError(f"{place} has an id, but earlier lines do not. Give each an id.")
            id_field = "id"
        text = _required(record, options.text_column, place, "`text_column`")
        annotations = {}
        if id_field and id_field != "none":
            annotations["id"] = _required(record, id_field, place, "`id_column`")
        for name, field in optional_fields.items():
            value = _find(record, field)
            if value is not _ABSENT:
                never_seen.pop(name, None)
            annotations[name] = _as_text(value, field, place).strip()
        yield Document(path, number, text, annotations)
    if record is not None:
        place = f"{path}: the last line, like every other,"
        for name, field in never_seen.items():
            _required(record, field, place, f"`{name}_column`")


def _parse(line: str, place: str) -> dict[str, Any]:
    remedy = 'Each line must be one JSON object, such as {"id": "a", "text": "..."}.'
    try:
        record = _DECODER.decode(line)
    except json.JSONDecodeError as error:
        reason = error.msg.removesuffix(" at").removesuffix(" starting")
        raise InputError(f"{place}, column {error.colno}: {reason}. {remedy}") from None
    except RecursionError:
        raise InputError(f"{place} is nested too deeply. {remedy}") from None
    if not isinstance(record, dict):
        raise InputError(f"{place} is not an object. {remedy}")
    return record


def _find(record: dict[str, Any], field: str) -> Any:
    """Return a field's value or `_ABSENT`. Case is ignored if no key matches exactly."""
    if field in record:
        return record[field]
    matches = [value for key, value in record.items() if key.strip().lower() == field.lower()]
    return matches[0] if len(matches) == 1 else _ABSENT


def _required(record: dict[str, Any], field: str, place: str, flag: str) -> str:
    value = _find(record, field)
    if value is _ABSENT:
        present = ", ".join(map(repr, list(record)[:20])) or "none"
        raise InputError(f"{place} has no field {field!r}; it has {present}. Name one with {flag}.")
    return _as_text(value, field, place)


def _as_text(value: Any, field: str, place: str) -> str:
    if isinstance(value, list | dict):
        kind = "a list" if isinstance(value, list) else "an object"
        raise InputError(f"{place}: {field!r} is {kind}. It must be a string or a number.")
    if value is None or value is _ABSENT:
        return ""
    return value if isinstance(value, str) else json.dumps(value)
