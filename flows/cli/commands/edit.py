"""`narrows edit`: rename, merge, split or drop a theme, undo that, or list the revisions."""

from argparse import Namespace
from functools import partial

from narrows.errors import InputError
from narrows.flows.cli.commands.export import open_reader
from narrows.flows.cli.terminal import show
from narrows.flows.stages.update import require_themes
from narrows.model.summary import as_rows
from narrows.query import themes
from narrows.store.revisions import Change, revise, undo
from narrows.store.root import Store
from narrows.themes import edits

USAGE = "rename THEME NAME | merge THEME THEME... | split THEME [-k K] | drop THEME | undo | log"


def _change(store: Store, words: list[str], k: int | None) -> Change:
    match words, k:
        case ["rename", theme, name], None:
            return partial(edits.rename, wanted=theme, name=name)
        case ["merge", first, *others], None:
            return partial(edits.merge, store, wanted=[first, *others])
        case ["split", theme], _:
            return partial(edits.split, store, wanted=theme, k=k)
        case ["drop", theme], None:
            return partial(edits.drop, wanted=theme)
    raise InputError(f"Give one of: {USAGE}. Put a name of several words in quotes.")


def execute(arguments: Namespace) -> None:
    reader, words = open_reader(arguments), [arguments.action, *arguments.words]
    require_themes(reader)
    if words == ["log"]:
        lines = as_rows(themes.log(reader))
        show(f"{r['revision']:4}  {r['made'][:16].replace('T', ' ')}  {r['change']}" for r in lines)
    elif words == ["undo"] and arguments.k is None:
        show([undo(reader.store, reader.sweep)])
    else:
        show([str(revise(reader.store, reader.sweep, _change(reader.store, words, arguments.k)))])
