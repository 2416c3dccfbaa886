"""Telling a table, JSON or a list of references from prose, in a file that is named like prose."""

import re
from collections import Counter
from itertools import islice
from pathlib import Path

from narrows.errors import InputError
from narrows.io.locate.files import numbered_lines
from narrows.io.usual_columns import is_text_name

SAMPLE_LINES = 300
SAMPLE_FILES = 5
_NUMBER = re.compile(r"[-+]?[\d.]+(?:[eE][-+]?\d+)?")
_COLUMN_NAME = re.compile(r"\w[\w .#()-]{0,39}|")
_BIBTEX_ENTRY = re.compile(r"@[A-Za-z]+ ?\{[^\s,{}]*,\s*(?:$|\w+\s*=)")
# Each record has such a line in the plain text of Scopus, PubMed, ProQuest and others.
_REFERENCE_FIELD = re.compile(r"(?i)(?:abstract|pmid)(?:-\w+)? ?: ")
_EXPORT_AGAIN = "Export them as RIS or CSV"


def _is_most(count: int, lines: list[str]) -> bool:
    return count >= max(2, 2 / 3 * len(lines))


def _is_numbers(line: str) -> bool:
    fields = re.split(r"[\s,;|]+", line)[:50]
    numbers = sum(bool(_NUMBER.fullmatch(field)) for field in fields)
    return len(fields) > 2 and 2 * numbers > len(fields)


def _has_header(lines: list[str]) -> bool:
    """Say whether the first line names a column of texts and others, as in id,text."""
    for delimiter in ",;|\t":
        names = [name.strip('"') for name in lines[0].split(delimiter)]
        are_names = len(names) > 1 and all(map(_COLUMN_NAME.fullmatch, names))
        if are_names and any(map(is_text_name, names)) and delimiter in "".join(lines[1:2]):
            return True
    return False


def _is_table(lines: list[str]) -> bool:
    tabs = Counter(line.count("\t") for line in lines if "\t" in line)
    has_even_tabs = _is_most(max(tabs.values(), default=0), lines)
    return has_even_tabs or _is_most(sum(map(_is_numbers, lines)), lines) or _has_header(lines)


def _is_references(lines: list[str]) -> bool:
    fields = Counter(match[0].lower() for match in map(_REFERENCE_FIELD.match, lines) if match)
    most = max(fields.values(), default=0)
    return most >= 2 and not _is_most(most, lines)  # One abstract to a line is prose.


def _look_of(path: Path, encoding: str) -> tuple[str, str] | None:
    """Return what a file looks like and what to do then, or None if it looks like prose."""
    filled = (line.strip() for _, line in numbered_lines(path, encoding) if line.strip())
    lines = [line[:100_000] for line in islice(filled, SAMPLE_LINES)]
    if not lines:
        return None
    starts_json = re.match(r'\[?\s*\{\s*"[^"]+"\s*:', "".join(lines[:3]))
    if starts_json or _is_most(sum(line.startswith('{"') for line in lines), lines):
        return "JSON", "Give `format='jsonl'`"
    if any(map(_BIBTEX_ENTRY.match, lines[:20])):
        return "references in BibTeX", _EXPORT_AGAIN
    if _is_table(lines):
        return "a table", "Give `format='csv'`"
    if _is_references(lines):
        return "references with a field on each line", _EXPORT_AGAIN
    return None


def refuse_unless_prose(paths: list[Path], encoding: str, format: str) -> None:
    """Refuse files that only their names make out to be in the `format` lines or files.

    One odd file among several is taken for a text like the others.
    """
    sample = paths[:: max(1, len(paths) // SAMPLE_FILES)]
    looks = {path: _look_of(path, encoding) for path in sample}
    odd = [(path, look) for path, look in looks.items() if look]
    if 2 * len(odd) > len(sample):
        path, (kind, remedy) = odd[0]
        raise InputError(
            f"{path} is named like prose, but looks like {kind}. {remedy}. If it is prose, give "
            f"`format={format!r}`."
        )
