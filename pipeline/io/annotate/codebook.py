"""The reader of a codebook: the names of some themes, with descriptions, parents and examples."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any

from narrows.errors import InputError
from narrows.io.locate.files import ending, read_names, to_nfc
from narrows.io.locate.urls import is_url
from narrows.io.options import ReadOptions
from narrows.io.other_columns import column_key
from narrows.model.sweep import MOST_CODES, Code
from narrows.wording import NAME_RULE, as_name, is_name

log = logging.getLogger(__name__)

MOST_EXAMPLES = 200  # of one name
# The usual headers of each column, from the likeliest down.
_NAMES = "name", "theme", "topic", "label", "intent", "code", "category"
_DESCRIPTIONS = "description", "definition", "desc"
_PARENTS = "parent", "parenttheme", "group"
_EXAMPLES = re.compile(r"example(?:text)?s?\d*")
_BETWEEN_EXAMPLES = re.compile(r"[\r\n|]")
_FILE = re.compile(r"(?i).*[/\\].*\.\w+|.*\.(?:[ct]sv|tab|txt|xls\w?|ods|parquet|pq|jsonl?|gz)")

Line = tuple[str, Mapping[str, Any]]  # its place for messages, and its cells by their headers


def is_codebook_file(value: str) -> bool:
    """Say whether the setting `codebook` names a file, and not a column."""
    return is_url(value) or bool(_FILE.fullmatch(value))


def _plain_cell(value: Any) -> str:
    """Return a cell from Python as text. A list of examples gets a line for each."""
    import pandas as pd

    if pd.api.types.is_list_like(value):
        return "\n".join(as_name(str(example)) for example in value)
    return "" if pd.isna(value) else str(value)


def as_records(value: Any) -> Any:
    """Return a DataFrame, or a list of names or of mappings, as records of text."""
    if isinstance(value, str | None):
        return value
    if isinstance(value, Mapping):
        value = [{"name": name, "description": text} for name, text in value.items()]
    elif hasattr(value, "columns"):
        value = (value.reset_index() if value.index.name else value).to_dict("records")
    elif not hasattr(value, "__iter__"):
        return value
    records = (one if isinstance(one, Mapping) else {"name": one} for one in value)
    return [{str(key): _plain_cell(cell) for key, cell in one.items()} for one in records]


def _file_lines(path: Path, encoding: str) -> Iterator[Line]:
    from narrows.io.annotate.labels import OPENERS  # The readers are slow to import.

    if ending(path) == ".txt":
        yield from ((str(path), {"name": name}) for name in read_names(path, encoding))
        return
    if ending(path) not in OPENERS:
        raise InputError(f"Cannot read {path} as a codebook. Save it as CSV or as a workbook.")
    table = OPENERS[ending(path)](path, ReadOptions.parse({"encoding": encoding}), "name")
    keys = [column_key(header) for header in table.header]
    for key in {*keys} & {*_NAMES, *_DESCRIPTIONS, *_PARENTS}:
        if keys.count(key) > 1:
            raise InputError(f"{path} has {keys.count(key)} columns named {key!r}. Rename one.")
    for batch in table.batches:
        for row, cells in enumerate(batch.cells.tolist()):
            record: dict[str, str] = {}
            for header, cell in zip(table.header, cells, strict=True):
                text = _plain_cell(cell)  # Several columns may be headed "example".
                record[header] = f"{record[header]}\n{text}" if header in record else text
            yield batch.place(row), record


def _cell(cells: Mapping[str, str], headers: tuple[str, ...]) -> str | None:
    return next((as_name(cells[header]) for header in headers if header in cells), None)


def _code(place: str, record: Mapping[str, str]) -> Code | None:
    cells = {column_key(header): to_nfc(cell) for header, cell in record.items()}
    name = _cell(cells, _NAMES)
    if name is None:
        present = ", ".join(repr(header[:40]) for header in list(record)[:10])
        raise InputError(
            f"{place} has no column name; it has {present}. Head the codebook's columns name, and "
            "any others description, parent and examples."
        )
    lists = (cell for header, cell in cells.items() if _EXAMPLES.fullmatch(header))
    examples = [as_name(one) for cell in lists for one in _BETWEEN_EXAMPLES.split(cell)]
    code = Code(
        name=name,
        description=_cell(cells, _DESCRIPTIONS) or "",
        parent=_cell(cells, _PARENTS) or "",
        examples=[*filter(None, examples)],
    )
    if not any(code.values()):
        return None
    for written in name, code["parent"] or name:
        if not is_name(written):
            raise InputError(f"{place} has the name {written[:60]!r}. {NAME_RULE}")
    if len(code["examples"]) > MOST_EXAMPLES:
        raise InputError(f"{place} has more than {MOST_EXAMPLES} examples. Keep the best.")
    return code


def _refuse_cycles(codes: Mapping[str, Code], source: str) -> None:
    for code in codes.values():
        path = [code["name"]]
        while parent := codes[path[-1].casefold()]["parent"]:
            if parent in path:
                cycle = " > ".join([*path[path.index(parent) :], parent])
                raise InputError(f"The parents in {source} form a cycle: {cycle}. Remove one.")
            path.append(parent)


def _unread_headers(headers: Iterable[str]) -> list[str]:
    by_key = {column_key(header): header for header in headers}
    for usual in _NAMES, _DESCRIPTIONS, _PARENTS:
        by_key.pop(next((key for key in usual if key in by_key), ""), None)
    return [header for key, header in by_key.items() if key and not _EXAMPLES.fullmatch(key)]


def _codes(lines: Iterator[Line], source: str) -> list[Code]:
    codes: dict[str, Code] = {}
    headers: dict[str, None] = {}
    for place, record in lines:
        headers |= dict.fromkeys(record)
        code = _code(place, record)
        if code is None:
            continue
        if code["name"].casefold() in codes:
            raise InputError(
                f"{place} repeats the name {code['name']!r}. Give each theme one line, with a | "
                "between its examples."
            )
        codes[code["name"].casefold()] = code
        if len(codes) > MOST_CODES:
            raise InputError(f"{source} has more than {MOST_CODES:,} names, which is the limit.")
    if not codes:
        raise InputError(f"{source} has no names. Give a line for each theme, below a header.")
    if unread := _unread_headers(headers):
        log.warning(
            "Warning: of %s, only name, description, parent and examples are read, and not %s.",
            source,
            ", ".join(repr(header[:40]) for header in unread[:10]),
        )
    for code in list(codes.values()):
        if name := code["parent"]:
            unlisted = Code(name=name, description="", parent="", examples=[])
            parent = codes.setdefault(name.casefold(), unlisted)
            code["parent"] = parent["name"]
    _refuse_cycles(codes, source)
    for name in {code["parent"] for code in codes.values()} - {""}:
        if codes[name.casefold()]["examples"]:
            raise InputError(
                f"{name!r} is a parent in {source}, so it has no rows of its own. Move its "
                "examples to a theme below it."
            )
    return list(codes.values())


def read_codebook(given: str | list[dict[str, Any]], options: ReadOptions) -> list[Code]:
    """Return the codes of a file or of some records. A parent that is not listed is added."""
    from narrows.io.locate.locations import Locator

    if isinstance(given, list):
        lines = ((f"Row {row} of the codebook", cells) for row, cells in enumerate(given, 1))
        return _codes(lines, "the codebook")
    locator = Locator(options.anonymous)
    path = locator.file(given)
    with locator.naming_originals():
        return _codes(_file_lines(path, options.encoding), PurePath(path).name)
