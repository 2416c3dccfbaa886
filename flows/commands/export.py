"""`narrows export`."""

import sys
from argparse import Namespace
from pathlib import Path

from narrows.analysis.tables import SweepTables
from narrows.flows.terminal import show
from narrows.io.exports import ENCODERS, ending_of, write_file
from narrows.model.errors import InputError
from narrows.model.summary import Columns


def _select(tables: SweepTables, what: str, method: str | None, k: int | None) -> Columns:
    if what == "labels":
        return tables.labels(method, k)
    if what == "clusters":
        return tables.clusters(method, k)
    if what == "memberships":
        shares = {f"p{c}": column for c, column in enumerate(tables.memberships(method, k).T)}
        # Through their shortest decimals, or 0.1 would be written as 0.10000000149011612.
        return tables.labels(method, k) | {
            n: p.astype(str).astype(float) for n, p in shares.items()
        }
    if what in ("curve", "splits"):
        return tables.annealing(what, method, k)
    columns = tables.hierarchy(method) if what == "hierarchy" else tables.runs(method)
    if k is None:
        return columns
    if k not in tables.sweep.ks:
        tables.level(method, k)  # raises, with the choices
    wanted = columns["k"] <= k if what == "hierarchy" else columns["k"] == k
    return {name: values[wanted] for name, values in columns.items()}


def emit(columns: Columns, file: str | None, encoding: str | None, overwrite: bool) -> None:
    """Write a table to a file, or else to standard output."""
    path = Path(file) if file and file != "-" else None
    ending = ending_of(path) if path else ""
    encoding = encoding or (ending if ending in ENCODERS else "csv")
    content = ENCODERS[encoding](columns)
    if path:
        write_file(path, content, overwrite)
    elif not sys.stdout.isatty():
        sys.stdout.buffer.write(content)
    elif encoding == "parquet":
        raise InputError("Parquet is not text. Name a file with -o.")
    else:
        show(content.decode().removesuffix("\n").split("\n"))


def execute(arguments: Namespace) -> None:
    tables = SweepTables(arguments.store, arguments.sweep)
    columns = _select(tables, arguments.what, arguments.method, arguments.k)
    emit(columns, arguments.output, arguments.format, arguments.overwrite)
