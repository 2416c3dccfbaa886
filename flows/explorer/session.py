"""An open store: its views at the latest revision, its map, and the edits that a page asks for."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

from narrows.errors import NarrowsError
from narrows.explore.index import Index
from narrows.explore.placed import placed_rows
from narrows.explore.points import Points, points_of
from narrows.explore.shelf import Shelf
from narrows.explore.views import Views
from narrows.flows.stages.keeping.revising import require_head
from narrows.flows.stages.workers.trimming import give_back_memory
from narrows.kernels.arrays import Float32Array
from narrows.model.keys import content_key
from narrows.query.maps.layout import Layout
from narrows.query.reader import SweepReader
from narrows.query.trends import TrendOptions
from narrows.store.legacy import read_history
from narrows.store.root import FORMAT, Store
from narrows.store.taxonomy.maps import find_map, save_map
from narrows.taxonomy.taxonomy import Taxonomy

WATCH_SECONDS = 10
FRESH_SECONDS = 2  # The store is not asked for changes more often.


def _rows_key(taxonomy: Taxonomy) -> str:
    return content_key(taxonomy.dataset_paths, taxonomy.state.parts)


def _placement_key(taxonomy: Taxonomy) -> str:
    state = taxonomy.state
    return content_key(_rows_key(taxonomy), state.layers, [*state.merged.items()], state.leaves)


def _in_background(work: Callable[[], Points]) -> Future[Points]:
    """Unlike a pool's thread, this one does not hold the command up when it is stopped."""
    future: Future[Points] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class Session:
    """`folder` gets the index."""

    def __init__(
        self,
        url: str,
        sweep: str | None,
        folder: Path,
        options: TrendOptions,
        *,
        is_read_only: bool,
    ) -> None:
        self.url = url
        self.sweep = sweep
        self.options = options
        self.is_read_only = is_read_only
        self._shelf = Shelf(folder, self._building)
        self._lock = threading.Lock()
        self._checked = 0.0
        self._current: tuple[str, Views] | None = None
        self._points: dict[str, Future[Points]] = {}

    @contextmanager
    def _building(self) -> Iterator[None]:
        with nullcontext() if self.is_read_only else Store(self.url).writing():
            yield
        give_back_memory()

    def _opened(self, reader: SweepReader) -> Views:
        """Return the views of a revision, with all that it has in common with the last one's."""
        taxonomy = reader.taxonomy()
        old = self._current[1] if self._current else None
        if old and _rows_key(old.taxonomy) == _rows_key(taxonomy):
            index = old.index
        else:
            index = Index(taxonomy, self._shelf, self.options)
        if old and _placement_key(old.taxonomy) == _placement_key(taxonomy):
            return Views(reader, index, old.placed, self._shelf)
        return Views(reader, index, placed_rows(taxonomy, self._shelf), self._shelf)

    def latest(self, *, must_check: bool = False) -> tuple[str, Views]:
        """Return the views of the store as it is now, with a stamp that any change alters."""
        with self._lock:
            if (
                self._current
                and not must_check
                and time.monotonic() < self._checked + FRESH_SECONDS
            ):
                return self._current
            store = Store(self.url)
            head = require_head(read_history(store), self.sweep)
            datasets = store.collection("datasets")  # `forget` writes them again.
            stamp = content_key(head.entry, head.made, [*map(datasets.paths, datasets)])
            if not self._current or self._current[0] != stamp:
                reader = SweepReader(store, head.sweep, of_themes=True)
                self._current = stamp, self._opened(reader)
            self._checked = time.monotonic()
            return self._current

    def watch(self) -> None:
        """Follow the store for ever, so that forgotten rows leave the index with no page open."""
        while True:
            time.sleep(WATCH_SECONDS)
            with suppress(NarrowsError, OSError):  # A page that asks is told of it.
                self.latest()[1].tree  # noqa: B018  This replaces the index's copy.

    def _keep_map(self, taxonomy: Taxonomy, points: Float32Array) -> None:
        store = Store(self.url)
        if store.format == FORMAT and not self.is_read_only:  # Only an edit upgrades a store.
            save_map(store, taxonomy.fitted, points)

    def _find_points(self, views: Views) -> Points:
        taxonomy = views.taxonomy
        stored = find_map(Store(self.url), taxonomy.fitted)
        layout = Layout(taxonomy, stored, partial(self._keep_map, taxonomy))
        return points_of(taxonomy, views.index, self._shelf, layout)

    def points(self, views: Views) -> Future[Points]:
        """Return the points of the map, which are worked out when they are first asked for."""
        key = _rows_key(views.taxonomy)
        with self._lock:
            if key not in self._points:
                self._points = {key: _in_background(partial(self._find_points, views))}
            return self._points[key]
