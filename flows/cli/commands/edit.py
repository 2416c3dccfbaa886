"""`narrows edit`: change the themes, move rows, go back, or list the revisions."""

from argparse import Namespace
from collections.abc import Callable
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
from narrows.taxonomy.changes.change import Change
from narrows.taxonomy.steering import arranging

_FLAGS = {"k": "split", "table": "move", "description": "add"}  # the edit that takes each
_USAGE = f"Give one of: {EDITS}. Put a name of several words in quotes."


def _with_tasks(store: Store, sweep: str | None, change: Callable[..., Change]) -> Revision | None:
    from narrows.flows.config.compute import ExecutorOptions  # The other edits need neither.
    from narrows.flows.executors.executor import Executor

    with Executor(ExecutorOptions.parse({})) as executor:
        return revise(store, sweep, partial(change, tasks=executor.each))


def _edit_rows(store: Store, words: list[str], arguments: Namespace) -> Revision | None:
    """Make an edit that reads rows. The others do not wait for this code to be imported."""
    from narrows.taxonomy.changes.split import split
    from narrows.taxonomy.steering import adding, moving

    sweep = arguments.sweep
    match words, arguments.table:
        case ["split", theme], None:
            return _with_tasks(store, sweep, partial(split, wanted=theme, k=arguments.k))
        case ["add", name], None:
            change = partial(adding.add, name=name, description=arguments.description or "")
            return _with_tasks(store, sweep, change)
        case ["move", theme, first, *others], None:
            return revise(store, sweep, partial(moving.move, wanted=theme, ids=[first, *others]))
        case ["move"], str(table):
            return revise(store, sweep, partial(moving.move_as_listed, table=table))
    raise InputError(_USAGE)


def _edit(store: Store, words: list[str], arguments: Namespace) -> Revision | None:
    sweep = arguments.sweep
    for flag, action in _FLAGS.items():
        if getattr(arguments, flag) is not None and words[0] != action:
            raise InputError(_USAGE)
    match words:
        case ["rename", theme, name]:
            return revise(store, sweep, partial(edits.rename, wanted=theme, name=name))
        case ["merge", first, *others]:
            return revise(store, sweep, partial(edits.merge, wanted=[first, *others]))
        case ["drop", theme]:
            return revise(store, sweep, partial(edits.drop, wanted=theme))
        case ["group", name, first, *others]:
            change = partial(arranging.group, name=name, wanted=[first, *others])
            return revise(store, sweep, change)
        case ["parent", theme, parent]:
            return revise(store, sweep, partial(arranging.set_parent, wanted=theme, parent=parent))
        case ["undo"]:
            return undo(store, sweep)
        case ["restore", number] if number.isdecimal():
            return restore(store, sweep, int(number))
    return _edit_rows(store, words, arguments)


def execute(arguments: Namespace) -> None:
    store = Store(arguments.store)
    words = [arguments.action, *arguments.words]
    if words == ["log"]:
        history = read_history(store)
        head = require_head(history, arguments.sweep)
        rows = as_rows(log_table(history.line(head), head.number))
        show(f"{r['revision']:4}  {r['made'][:16].replace('T', ' ')}  {r['change']}" for r in rows)
    elif revision := _edit(store, words, arguments):
        show([revision.change])
    else:
        show([f"Every row of {arguments.table} has its theme already. Nothing was changed."])
