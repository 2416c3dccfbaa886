"""`narrows export`: write one of a sweep's tables."""

import logging
from argparse import Namespace
from typing import TYPE_CHECKING

from narrows.errors import InputError
from narrows.flows.cli.output import write_binary, write_result, write_table
from narrows.io.export.newick import newick
from narrows.io.export.tables import suffix_of
from narrows.io.export.workbook import workbook
from narrows.query.exports import EXPORTS
from narrows.query.reader import SweepReader

if TYPE_CHECKING:
    from narrows.query.trends import TrendOptions

log = logging.getLogger(__name__)

NEWICK_ENDINGS = ("nwk", "newick", "tre", "tree")


def open_reader(arguments: Namespace, of_themes: bool = False) -> SweepReader:
    """Open the sweep that a command names, and tell the user which it is if there is any doubt."""
    given = vars(arguments)
    of_themes = of_themes and not (given.get("method") or given.get("k"))
    of_themes |= given.get("revision") is not None
    reader = SweepReader(
        arguments.store, arguments.sweep, revision=given.get("revision"), of_themes=of_themes
    )
    if arguments.sweep is None:
        reader.announce()
    return reader


def trend_options(arguments: Namespace) -> "TrendOptions":
    from narrows.query.trends import TrendOptions

    return TrendOptions._make(getattr(arguments, name) for name in TrendOptions._fields)


def announce_k(reader: SweepReader, method: str | None, k: int | None) -> int | None:
    """Return the k to read, and tell the user if it was chosen for them. Themes need none."""
    if reader.sweep.themes:
        return k
    chosen = reader.k(method, k)
    if k is None and len(reader.summary(method).levels["k"]) > 1:
        why = (
            "the leaves of the tree in %s"
            if reader.config(method).is_tree
            else "which %s recommends"
        )
        log.info(f"Taking k=%d, {why}.", chosen, reader.store.url)
    return chosen


def execute(arguments: Namespace) -> None:
    file, encoding, method, k = arguments.output, arguments.format, arguments.method, arguments.k
    is_newick = encoding == "newick" or (not encoding and suffix_of(file or "") in NEWICK_ENDINGS)
    what = arguments.what or ("hierarchy" if is_newick else "labels")
    if is_newick and what not in ("hierarchy", "tree"):
        raise InputError(f"Newick holds a tree, not {what}. Give --what hierarchy or --what tree.")
    export = EXPORTS[what]
    reader = open_reader(arguments, export.of_themes)
    is_workbook = encoding == "xlsx" or (not encoding and suffix_of(file or "") == "xlsx")
    if is_workbook and reader.sweep.themes and not (arguments.what or k):
        from narrows.query.workbook import theme_sheets

        write_binary(
            workbook(theme_sheets(reader, trend_options(arguments))), file, arguments.overwrite
        )
        return
    if arguments.time or arguments.by or arguments.every:
        raise InputError("--time, --every and --by apply only to the .xlsx of a sweep's themes.")
    columns = export.load()(reader, method, announce_k(reader, method, k) if export.at_one_k else k)
    if is_newick:
        write_result(newick(columns), file, arguments.overwrite)
    else:
        write_table(columns, file, encoding, arguments.overwrite)
