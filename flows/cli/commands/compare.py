"""`narrows compare`: list the clusters that are kept, split, merged, new and gone."""

from argparse import Namespace
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from narrows.errors import InputError
from narrows.flows.cli.commands.export import announce_k
from narrows.flows.cli.output import write_table
from narrows.flows.cli.terminal import show
from narrows.model.summary import as_rows
from narrows.query.compare import Side, compare, side_of
from narrows.query.reader import SweepReader
from narrows.report.text import SHOWN_TERMS
from narrows.taxonomy.matching import CHANGES
from narrows.wording import counted, first_terms


def _cluster(row: dict[str, Any], side: str) -> str:
    """Describe the "old" or the "new" cluster of a row of the comparison."""
    terms = first_terms(row[f"{side}_terms"], SHOWN_TERMS)
    size = counted(row[f"{side}_size"], "row")
    return f"{side} #{row[f'{side}_cluster']} {terms}  [{size}]"


def _lines(rows: list[dict[str, Any]]) -> Iterator[str]:
    """Yield a section for each kind of change, with each cluster followed by its matches."""
    for change in CHANGES:
        head, tail = ("new", "old") if change in ("merged", "new") else ("old", "new")
        changed = [row for row in rows if row["change"] == change]
        groups = [list(group) for _, group in groupby(changed, itemgetter(f"{head}_cluster"))]
        yield f"{change.capitalize()}: {len(groups)}"
        for group in groups:
            yield f"  {_cluster(group[0], head)}"
            if group[0]["likeness"] is not None:
                arrow = "->" if head == "old" else "<-"
                yield from (f"    {arrow} {_cluster(row, tail)}" for row in group)


def _side(store: str, sweep: str | None, method: str | None, k: int | None) -> Side:
    reader = SweepReader(store, sweep)
    if sweep is None:
        reader.announce()
    try:
        return side_of(reader, method, announce_k(reader, method, k))
    except InputError as error:
        raise InputError(f"{store}: {error}") from None


def execute(arguments: Namespace) -> None:
    method, k = arguments.method, arguments.k
    old = _side(arguments.store, arguments.sweep, method, k)
    new_k = k if arguments.new_k is None else arguments.new_k
    new = _side(arguments.new_store, arguments.new_sweep, arguments.new_method or method, new_k)
    changes = compare(old, new)
    if arguments.format or arguments.output:
        write_table(changes, arguments.output, arguments.format, arguments.overwrite)
    else:
        show(_lines(as_rows(changes)))
