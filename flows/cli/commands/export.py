"""`narrows export`: write one of a sweep's tables."""

import logging
from argparse import Namespace

from narrows.errors import InputError
from narrows.flows.cli.output import write_result, write_table
from narrows.io.export.newick import newick
from narrows.io.export.tables import suffix_of
from narrows.query.exports import EXPORTS
from narrows.query.reader import SweepReader

log = logging.getLogger(__name__)

NEWICK_ENDINGS = ("nwk", "newick", "tre", "tree")


def announce_k(reader: SweepReader, method: str | None, k: int | None) -> int:
    """Return the k to read, and tell the user if it was chosen for them."""
    chosen = reader.k(method, k)
    if k is None and len(reader.summary(method).levels["k"]) > 1 and not reader.sweep.themes:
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
    reader, export = SweepReader(arguments.store, arguments.sweep), EXPORTS[what]
    columns = export.load()(reader, method, announce_k(reader, method, k) if export.at_one_k else k)
    if is_newick:
        write_result(newick(columns), file, arguments.overwrite)
    else:
        write_table(columns, file, encoding, arguments.overwrite)
