"""The answer to each request of the page."""

from collections.abc import Callable
from concurrent.futures import wait
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt

from narrows.errors import ConflictError, InputError
from narrows.explore.filters import Filter, common_values
from narrows.explore.pages import PAGE, Order
from narrows.explore.points import MOST_POINTS
from narrows.explore.views import Views
from narrows.flows.explorer.editing import Edit, apply
from narrows.flows.explorer.session import Session
from narrows.flows.stages.workers.trimming import give_back_memory
from narrows.store.root import Store

MAP_SECONDS = 2  # that a request waits for the map, before the page is told to ask again


class Asked(BaseModel):
    """Each request reads only its own fields."""

    stamp: str = ""  # of the state that the page shows
    filter: Filter = Filter()
    theme: int | None = None
    points: list[NonNegativeInt] | None = Field(None, max_length=MOST_POINTS)  # chosen on the map
    order: Order = "typical"
    page: NonNegativeInt = 0
    seed: int = Field(0, ge=0, lt=2**32)
    places: list[NonNegativeInt] = Field([], max_length=PAGE)
    column: str | None = None
    text: str = ""
    edit: Edit | None = None


def _require_below(numbers: list[int], count: int) -> list[int]:
    if numbers and max(numbers) >= count:
        raise InputError(f"There is no row {max(numbers)}.")
    return numbers


def _rows(session: Session, views: Views, asked: Asked) -> Any:
    among = None
    if asked.points is not None:
        places = session.points(views).result().places
        among = places[np.unique(np.array(_require_below(asked.points, len(places)), int))]
    return views.rows(asked.filter, asked.theme, among, asked.order, asked.page, asked.seed)


def _points(session: Session, views: Views, asked: Asked) -> bytes | None:
    """Return x and y of each point as float32, or None while the map is laid out."""
    points = session.points(views)
    wait([points], MAP_SECONDS)
    return points.result().xy.astype("<f4").tobytes() if points.done() else None


def _point_themes(session: Session, views: Views, asked: Asked) -> bytes:
    return views.point_themes(asked.filter, session.points(views).result()).astype("<i4").tobytes()


def _tags(session: Session, views: Views, asked: Asked) -> Any:
    return views.tags(_require_below(asked.places, views.index.starts[-1]))


def _edit(session: Session, views: Views, asked: Asked) -> Any:
    if session.is_read_only:
        raise InputError("This explorer is read-only.")
    if asked.edit is None:
        raise InputError("Name an edit.")
    assert views.reader.revision
    revision = apply(asked.edit, Store(session.url), session.sweep, views.reader.revision.entry)
    return {"change": revision and revision.change}


_OF_A_STATE: dict[str, Callable[[Session, Views, Asked], Any]] = {
    "counts": lambda _, views, asked: views.counts(asked.filter),
    "trends": lambda _, views, asked: views.trends(asked.filter, asked.column),
    "values": lambda _, views, asked: common_values(views.index, asked.column or "", asked.text),
    "words": lambda _, views, asked: views.words,
    "rows": _rows,
    "tags": _tags,
    "points": _points,
    "point-themes": _point_themes,
    "edit": _edit,
}
REQUESTS = "tree", "stamp", *_OF_A_STATE


def answer(session: Session, name: str, asked: Asked) -> Any:
    """Raise `ConflictError` if the page shows an earlier state."""
    stamp, views = session.latest(must_check=name in ("tree", "edit"))
    if name == "stamp":
        give_back_memory()  # An open page asks for this every few seconds.
        return stamp
    if name == "tree":
        return views.tree | {"stamp": stamp}
    if asked.stamp != stamp:
        raise ConflictError("The themes were changed meanwhile.")
    return _OF_A_STATE[name](session, views, asked)
