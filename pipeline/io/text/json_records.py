"""The records of a JSON file: a line each, or the items of one document."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from narrows.errors import InputError
from narrows.io.annotations import place_of
from narrows.io.locate.files import MAX_LINE, ending, line_batches
from narrows.io.options import ReadOptions

MAX_DOCUMENT = 2**29  # characters; a file that is one JSON value is read whole
# Numbers keep their spelling, so that the id 1.10 is not 1.1. pandas writes NaN for a blank.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda name: None, strict=False
)
_SPACE = re.compile(r"\s*")
_FORM = 'Give an object such as {"id": "a", "text": "..."} in each line, or an array of them.'


class JsonRecord(NamedTuple):
    line: int  # or a negative row number: see `place_of`
    fields: dict[str, Any]
    key: str | None = None  # the record's key in the object that holds it


def _values(text: str, path: Path, first_line: int) -> list[Any]:
    """Return the JSON values that follow each other in a text."""
    values, end = [], len(text) - len(text.lstrip())
    try:
        while end < len(text):
            value, end = _DECODER.raw_decode(text, end)
            values.append(value)
            end = _SPACE.match(text, end).end()  # type: ignore[union-attr]
    except json.JSONDecodeError as error:
        reason = error.msg.removesuffix(" at").removesuffix(" starting")
        place = f"{path}, line {first_line + error.lineno - 1}, column {error.colno}"
        raise InputError(f"{place}: {reason}. {_FORM}") from None
    except RecursionError:
        raise InputError(f"{path}, line {first_line} is nested too deeply. {_FORM}") from None
    return values


def _is_value(line: str) -> bool:
    try:
        _DECODER.decode(line)
    except (ValueError, RecursionError):
        return False
    return True


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _items(whole: Any, path: Path, text: str, notes: list[str]) -> list[tuple[str | None, Any]]:
    """Return the (key, record) pairs of a file's only value, in the layouts that pandas writes."""
    if not isinstance(whole, dict):
        return [(None, item) for item in (whole if isinstance(whole, list) else [whole])]
    if isinstance(whole.get("columns"), list) and isinstance(rows := whole.get("data"), list):
        records = [dict(zip(map(str, whole["columns"]), row, strict=False)) for row in rows]
        return list(zip(map(str, whole.get("index") or range(len(rows))), records, strict=False))
    texts = next((v for name, v in whole.items() if name.lower() == text.lower()), None)
    if isinstance(texts, list | dict):  # The object holds columns.
        lists = {name: dict(enumerate(v)) for name, v in whole.items() if isinstance(v, list)}
        columns = {name: v for name, v in (whole | lists).items() if isinstance(v, dict)}
        keys = texts if isinstance(texts, dict) else range(len(texts))
        return [(str(key), {name: v.get(key) for name, v in columns.items()}) for key in keys]
    holders = [name for name, value in whole.items() if _is_records(value)]
    if texts is None and len(holders) == 1:
        notes.append(f"Read the records under {holders[0]!r} in {path.name}.")
        return [(None, item) for item in whole[holders[0]]]
    if len(whole) > 1 and all(isinstance(value, dict) for value in whole.values()):
        return list(whole.items())
    return [(None, whole)]


def _document(
    lines: Iterator[tuple[int, str]], path: Path, text: str, notes: list[str]
) -> Iterator[JsonRecord]:
    parts, size = [], 0
    for _, line in lines:
        parts.append(line)
        if (size := size + len(line) + 1) > MAX_DOCUMENT:
            raise InputError(
                f"{path} is one JSON value, past the limit of {MAX_DOCUMENT:,} characters. Write "
                "it as JSON Lines, which has no limit."
            )
    values = _values("\n".join(parts), path, 1)
    items = _items(values[0] if len(values) == 1 else values, path, text, notes)
    for row, (key, item) in enumerate(items, 1):
        yield JsonRecord(-row, item if isinstance(item, dict) else {text: item}, key)


def json_records(path: Path, options: ReadOptions, notes: list[str]) -> Iterator[JsonRecord]:
    """Yield a file's records. An item of an array that is not an object is a text."""
    is_json = ending(path) == ".json"
    batches = line_batches(path, options.encoding, MAX_DOCUMENT if is_json else MAX_LINE)
    lines = chain.from_iterable(enumerate(some, first) for first, some in batches)
    start: list[tuple[int, str]] = []
    filled: list[str] = []
    while len(filled) < 2 and (numbered := next(lines, None)):
        start.append(numbered)
        filled += filter(None, [numbered[1].strip()])
    everything = chain(start, lines)
    is_one_value = len(filled) == 1 or (len(filled) == 2 and not _is_value(filled[0]))
    if is_one_value and (is_json or filled[0].startswith("[") or filled[0] == "{"):
        yield from _document(everything, path, options.text_column, notes)
        return
    yield from line_records(everything, path)


def line_records(lines: Iterable[tuple[int, str]], path: Path) -> Iterator[JsonRecord]:
    """Yield the records of some numbered lines of JSON Lines."""
    for number, line in lines:
        for record in _values(line, path, number):
            if not isinstance(record, dict):
                raise InputError(f"{place_of(path, number)} is not an object. {_FORM}")
            yield JsonRecord(number, record)


def plain_records(lines: list[str]) -> list[Any] | None:
    """Return the value of each line, or None unless each holds one and nothing else."""
    try:
        values, ends = zip(*map(_DECODER.raw_decode, lines), strict=True)
    except (ValueError, RecursionError):
        return None
    return [*values] if sum(ends) == sum(map(len, lines)) else None
