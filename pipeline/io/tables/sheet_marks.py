"""What the XML of a sheet says about cells that python-calamine gives as blanks.

These are error cells, formulas with no saved value and, in OpenDocument, merged cells.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, product
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import Element, iterparse, parse
from zipfile import ZipFile, is_zipfile

Cell = tuple[int, int]  # a row and a column, from 0
Range = tuple[Cell, Cell]  # its first and its last cell

_ERROR_OR_FORMULA = re.compile(rb"""t=["']e["']|[<:]f[ >/]""")
_CHUNK = 2**20  # bytes
_MOST_REPEATS = 2**20  # the rows of a sheet


@dataclass
class SheetMarks:
    errors: dict[Cell, str] = field(default_factory=dict)  # each with its code, such as #N/A
    unsaved: list[Cell] = field(default_factory=list)  # the formulas with no saved value
    merged: list[Range] = field(default_factory=list)
    is_open_document: bool = False  # Only then are the merged cells here, and not in calamine.


def cell_name(cell: Cell) -> str:
    from xlsxwriter.utility import xl_rowcol_to_cell

    return str(xl_rowcol_to_cell(*cell))


def _local(name: str) -> str:
    """Return the name of a tag or an attribute without its namespace."""
    return name.rpartition("}")[2]


def _attributes(element: Element) -> dict[str, str]:
    return {_local(name): value for name, value in element.items()}


def _elements(book: ZipFile, part: str, tag: str) -> list[dict[str, str]]:
    with book.open(part) as stream:
        return [_attributes(element) for element in parse(stream).iterfind(f".//{{*}}{tag}")]


def _sheet_part(book: ZipFile, sheet: str) -> str:
    """Return the name of the file that holds a sheet of an .xlsx workbook."""
    links = {s["name"]: s["id"] for s in _elements(book, "xl/workbook.xml", "sheet")}
    relationships = _elements(book, "xl/_rels/workbook.xml.rels", "Relationship")
    targets = {link["Id"]: link["Target"] for link in relationships}
    return posixpath.normpath(posixpath.join("/xl", targets[links[sheet]])).lstrip("/")


def _may_have_marks(stream: IO[bytes]) -> bool:
    """Search a sheet's bytes, which is far quicker than to parse them."""
    overlap = b""
    for chunk in iter(lambda: stream.read(_CHUNK), b""):
        if _ERROR_OR_FORMULA.search(overlap + chunk):
            return True
        overlap = chunk[-8:]
    return False


def _excel_cells(stream: IO[bytes]) -> Iterator[tuple[Cell, Element]]:
    """Yield each cell. One that does not state its place follows the one before it."""
    from xlsxwriter.utility import xl_cell_to_rowcol

    row = -1
    for _, element in iterparse(stream):
        if _local(element.tag) != "row":
            continue
        row = int(element.get("r", row + 2)) - 1
        column = -1
        for cell in element:
            name = cell.get("r")
            column = xl_cell_to_rowcol(name)[1] if name else column + 1
            yield (row, column), cell
        element.clear()


def _excel_marks(book: ZipFile, sheet: str) -> SheetMarks:
    marks = SheetMarks()
    part = _sheet_part(book, sheet)
    with book.open(part) as stream:
        if not _may_have_marks(stream):
            return marks
    zeros = []
    has_other_values = False
    with book.open(part) as stream:
        for place, cell in _excel_cells(stream):
            children = {_local(child.tag): child.text or "" for child in cell}
            value = children.get("v")
            if cell.get("t") == "e" and value:
                marks.errors[place] = value
            elif "f" not in children or "is" in children:
                continue
            elif value is None or (not value and cell.get("t") != "str"):
                marks.unsaved.append(place)
            elif value == "0":
                zeros.append(place)
            else:
                has_other_values = True
    # XlsxWriter saves 0 for every formula, and asks the spreadsheet to compute them on opening.
    settings = _elements(book, "xl/workbook.xml", "calcPr")
    is_uncomputed = any(one.get("fullCalcOnLoad") in ("1", "true") for one in settings)
    if is_uncomputed and not has_other_values:
        marks.unsaved += zeros
    return marks


def _open_document_rows(stream: IO[bytes], sheet: str) -> Iterator[Element]:
    is_chosen = False
    for event, element in iterparse(stream, ("start", "end")):
        tag = _local(element.tag)
        if event == "start" and tag == "table":
            is_chosen = _attributes(element).get("name") == sheet
        elif event == "end" and tag == "table-row":
            if is_chosen:
                yield element
            element.clear()


def _mark_open_document_cell(marks: SheetMarks, cell: Element, rows: range, columns: range) -> None:
    """Add the marks of a cell, which stands for all those of some rows and columns."""
    attributes = _attributes(cell)
    height = int(attributes.get("number-rows-spanned", 1))
    width = int(attributes.get("number-columns-spanned", 1))
    types = [value for name, value in cell.items() if _local(name) == "value-type"]
    is_unsaved = "formula" in attributes and not types and not len(cell)
    if not (is_unsaved or "error" in types or height * width > 1):
        return
    for row, column in islice(product(rows, columns), _MOST_REPEATS):
        if is_unsaved:
            marks.unsaved.append((row, column))
        if "error" in types:
            marks.errors[row, column] = "".join(cell.itertext()).strip() or "#N/A"
        if height * width > 1:
            marks.merged.append(((row, column), (row + height - 1, column + width - 1)))


def _repeated(element: Element, attribute: str, before: range) -> range:
    """Return the rows or columns that an element stands for, given those of the one before it."""
    count = min(int(_attributes(element).get(attribute, 1)), _MOST_REPEATS)
    return range(before.stop, before.stop + count)


def _open_document_marks(book: ZipFile, sheet: str) -> SheetMarks:
    marks = SheetMarks(is_open_document=True)
    rows = range(0)
    with book.open("content.xml") as stream:
        for row in _open_document_rows(stream, sheet):
            rows = _repeated(row, "number-rows-repeated", rows)
            columns = range(0)
            for cell in row:
                columns = _repeated(cell, "number-columns-repeated", columns)
                _mark_open_document_cell(marks, cell, rows, columns)
    return marks


def sheet_marks(path: Path, sheet: str) -> SheetMarks:
    """Return the marks of a sheet. The binary formats .xls and .xlsb give none."""
    if not is_zipfile(path):
        return SheetMarks()
    with ZipFile(path) as book:
        if "xl/workbook.xml" in book.namelist():
            return _excel_marks(book, sheet)
        if "content.xml" in book.namelist():
            return _open_document_marks(book, sheet)
    return SheetMarks()
