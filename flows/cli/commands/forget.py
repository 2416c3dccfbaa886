"""`narrows forget`: delete rows for good."""

from argparse import Namespace
from pathlib import Path

from narrows.errors import InputError
from narrows.flows.cli.terminal import show
from narrows.flows.stages.keeping.forgetting import forget_rows
from narrows.io.annotate.id_lists import read_ids
from narrows.store.root import Store


def execute(arguments: Namespace) -> None:
    listed = read_ids(Path(arguments.ids_file)) if arguments.ids_file else []
    ids = [*arguments.ids, *listed]
    if not ids:
        raise InputError("Name the rows by their ids, or give a file of those with --ids.")
    show(forget_rows(Store(arguments.store), ids, removes=arguments.yes))
    show(
        [
            "They are gone."
            if arguments.yes
            else "Nothing was removed. To remove them for good, add --yes."
        ]
    )
