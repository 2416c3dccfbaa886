"""`narrows edit`: rename, merge, split or drop a theme, go back, or list the revisions."""

from argparse import Namespace
from functools import partial

from narrows.errors import InputError
from narrows.flows.cli.arguments import EDITS
from narrows.flows.cli.terminal import show
from narrows.flows.stages.keeping.revising import require_head, restore, revise, undo
from narrows.model.summary import as_rows
from narrows.query.themes import log_table
from narrows.store.legacy import read_history
from narrows.store.root import Store
from narrows.store.taxonomy.history import Revision
from narrows.taxonomy.changes import edits


def _split(store: Store, sweep: str | None, theme: str, k: int | None) -> Revision | None:
    from narrows.flows.config.compute import ExecutorOptions  # The other edits need none of these.
    from narrows.flows.executors.executor import Executor
    from narrows.taxonomy.changes.split import split

    with Executor(ExecutorOptions.parse({})) as executor:
        return revise(store, sweep, partial(split, wanted=theme, k=k, tasks=executor.each))


def _edit(store: Store, sweep: str | None, words: list[str], k: int | None) -> Revision | None:
    match words, k:
        case ["rename", theme, name], None:
            return revise(store, sweep, partial(edits.rename, wanted=theme, name=name))
        case ["merge", first, *others], None:
            return revise(store, sweep, partial(edits.merge, wanted=[first, *others]))
        case ["split", theme], _:
            return _split(store, sweep, theme, k)
        case ["drop", theme], None:
            return revise(store, sweep, partial(edits.drop, wanted=theme))
        case ["undo"], None:
            return undo(store, sweep)
        case ["restore", number], None if number.isdecimal():
            return restore(store, sweep, int(number))
    raise InputError(f"Give one of: {EDITS}. Put a name of several words in quotes.")


def execute(arguments: Namespace) -> None:
    store = Store(arguments.store)
    words = [arguments.action, *arguments.words]
    if words == ["log"]:
        history = read_history(store)
        head = require_head(history, arguments.sweep)
        rows = as_rows(log_table(history.line(head), head.number))
        show(f"{r['revision']:4}  {r['made'][:16].replace('T', ' ')}  {r['change']}" for r in rows)
    elif revision := _edit(store, arguments.sweep, words, arguments.k):
        show([revision.change])
