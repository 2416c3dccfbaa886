"""The reader of JSON and JSON Lines files, in which each record has a text field."""

import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from narrows.errors import InputError
from narrows.io.annotations import place_of
from narrows.io.id_columns import unused_id_notes
from narrows.io.options import ReadOptions
from narrows.io.partitions import named_partitions
from narrows.io.text.corpus import TOKEN_LISTS, Corpus, Document, is_token_list, text_advice
from narrows.io.text.json_records import json_records

_ABSENT = object()


def read_jsonl(paths: list[Path], options: ReadOptions) -> Corpus:
    """Return the documents of JSON files, which are read as they are consumed."""
    notes: list[str] = []
    return Corpus((found for path in paths for found in _documents(path, options, notes)), notes)


def _documents(path: Path, options: ReadOptions, notes: list[str]) -> Iterator[Document]:
    text_field, partitions = options.text_column, named_partitions(path, options)
    optional = {"label": options.label_column, "group": options.group_column}
    optional_fields = {name: field for name, field in optional.items() if field}
    never_seen = {"text": text_field} | optional_fields
    id_field, record = options.id_column, None
    for line, fields, key in json_records(path, options, notes):
        place = place_of(path, line)
        is_first, record = record is None, partitions | fields
        if id_field is None and _find(record, "id") is not _ABSENT:
            if not is_first:
                raise InputError(f"{place} has an id, but earlier lines do not. Give each an id.")
            id_field = "id"
        if is_first and id_field is None and key is None:
            notes += unused_id_notes(record, options)
        text = _find(record, text_field)
        if text is not _ABSENT:
            never_seen.pop("text", None)
        elif not _is_path(text_field):  # A path cannot tell a missing field from a null.
            raise _no_field(record, text_field, place, "text")
        if is_token_list(text):
            text = " ".join(filter(None, text))
            if TOKEN_LISTS not in notes:
                notes.append(TOKEN_LISTS)
        annotations = {}
        if id_field and id_field != "none":
            if (value := _find(record, id_field)) is _ABSENT:
                raise _no_field(record, id_field, place, "id")
            annotations["id"] = _as_text(value, id_field, place)
        for name, field in optional_fields.items():
            if (value := _find(record, field)) is not _ABSENT:
                never_seen.pop(name, None)
            annotations[name] = _as_text(value, field, place).strip()
        index = None if id_field else key
        yield Document(path, line, _as_text(text, text_field, place), annotations, index)
    if record is not None and never_seen:
        role, field = next(iter(never_seen.items()))
        raise _no_field(record, field, f"{path}: the last line, like every other,", role)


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


def _flattened(record: dict[str, Any], depth: int = 4) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and depth:
            yield from ((f"{key}.{name}", inner) for name, inner in _flattened(value, depth - 1))
        else:
            yield key, value


def _no_field(record: dict[str, Any], field: str, place: str, role: str) -> InputError:
    fields = dict(_flattened(record))
    present = ", ".join(map(repr, list(fields)[:20])) or "none"
    remedy = f"Name one with `{role}_column`."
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
