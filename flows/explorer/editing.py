"""The edits that a page may ask for. Each is an ordinary revision."""

from functools import partial
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from narrows.flows.config.compute import ExecutorOptions
from narrows.flows.executors.executor import Executor
from narrows.flows.stages.keeping.revising import restore, revise, undo
from narrows.store.root import Store
from narrows.store.taxonomy.history import Revision
from narrows.taxonomy.changes import edits
from narrows.taxonomy.changes.split import split
from narrows.taxonomy.steering import adding, arranging, moving

Action = Literal[
    "rename", "merge", "split", "drop", "move", "add", "group", "parent", "undo", "restore"
]


class Edit(BaseModel):
    """Each action reads only its own fields. A theme is given by its id or its name."""

    action: Action
    theme: str = ""
    others: list[str] = []  # further themes
    name: str = ""
    description: str = ""
    parent: str | None = None
    k: Annotated[int, Field(ge=2)] | None = None
    ids: list[str] = []
    revision: int = 0


def apply(edit: Edit, store: Store, sweep: str | None, seen: int) -> Revision | None:
    """Make an edit, unless the store has a later entry than the one that the person has `seen`."""
    if edit.action == "undo":
        return undo(store, sweep, seen=seen)
    if edit.action == "restore":
        return restore(store, sweep, edit.revision, seen=seen)
    themes = [edit.theme, *edit.others]
    with Executor(ExecutorOptions.parse({"cluster": "none"})) as executor:
        tasks = executor.each
        changes = {
            "rename": partial(edits.rename, wanted=edit.theme, name=edit.name),
            "merge": partial(edits.merge, wanted=themes),
            "split": partial(split, wanted=edit.theme, k=edit.k, tasks=tasks),
            "drop": partial(edits.drop, wanted=edit.theme),
            "move": partial(moving.move, wanted=edit.theme, ids=edit.ids),
            "add": partial(adding.add, name=edit.name, description=edit.description, tasks=tasks),
            "group": partial(arranging.group, name=edit.name, wanted=themes),
            "parent": partial(arranging.set_parent, wanted=edit.theme, parent=edit.parent),
        }
        return revise(store, sweep, changes[edit.action], seen=seen)
