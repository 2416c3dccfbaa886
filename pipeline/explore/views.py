"""All that the explorer shows of one revision, as plain values."""

import json
import threading
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from narrows import __version__
from narrows.explore.filters import Filter, Passed, passing
from narrows.explore.index import Index
from narrows.explore.pages import PAGE, Order, page_of, ranks_of, shown_rows
from narrows.explore.placed import Placed
from narrows.explore.points import Points
from narrows.explore.shares import filtered_trends
from narrows.explore.shelf import Shelf
from narrows.kernels.arrays import Ints, Labels
from narrows.model.summary import as_rows
from narrows.query.reader import SweepReader
from narrows.query.themes import log
from narrows.report.outline import outline_of
from narrows.report.page import titles_of
from narrows.report.search_words import search_words
from narrows.report.templates import FrontEnd
from narrows.report.theme_lines import headline
from narrows.report.trend_content import trend_content
from narrows.taxonomy.naming.sample import readable
from narrows.taxonomy.steering.tagging import Tagger

FRONT_END = FrontEnd("narrows.explore", "narrows.report")
FILTERED_OUT = -2  # the theme that the map is given for such a row


class Views:
    def __init__(self, reader: SweepReader, index: Index, placed: Placed, shelf: Shelf) -> None:
        self.reader = reader
        self.taxonomy = reader.taxonomy()
        self.index = index
        self.placed = placed
        self._shelf = shelf
        self._passed = lru_cache(maxsize=2)(self._passing)  # Every view asks for the same.
        self._tagger = Tagger(self.taxonomy)
        self._tagging = threading.Lock()

    def _passing(self, wanted: Filter) -> Passed:
        return passing(self.index, self.placed, wanted)

    def _themes_table(self) -> pa.Table:
        method: dict[str, Any] = {"name": "", "outline": outline_of(self.taxonomy)}
        html = FRONT_END.render("themes_pane.html", method=method)
        method |= {"outline": method["outline"].plain(), "words": {}}
        return pa.table({"json": [json.dumps({"html": html, "methods": [method]})]})

    @cached_property
    def tree(self) -> dict[str, Any]:
        """The tree as HTML, and the data of the scripts. The terms take long, so it is kept."""
        basis = self.taxonomy.state.document(), self.taxonomy.dataset_paths, __version__
        table = self._shelf.table(self.taxonomy.fitted, "themes", basis, self._themes_table)
        history, head = self.reader.history, self.reader.revision
        assert head
        days = [] if isinstance(self.index.dates, str) else self.index.dates.finest.names
        return {
            **titles_of(self.taxonomy),
            **json.loads(table["json"][0].as_py()),
            "headline": headline(self.reader),
            "columns": list(self.index.fields),
            "dates": days[:1] + days[-1:],
            "log": as_rows(log(self.reader)),
            "undoes": None if head.undoes is None else history.entries[head.undoes].change,
            "pruned": [revision.number for revision in history.line(head) if revision.is_pruned],
            "has_inputs": len(self.taxonomy.state.parts) > 1,
            "unit": "passage" if self.taxonomy.fitted.has_passages else "row",
        }

    @cached_property
    def words(self) -> dict[str, list[tuple[str, float]]]:
        return search_words(self.taxonomy)

    def counts(self, wanted: Filter) -> dict[str, Any]:
        """Count the rows of each leaf that pass the filters, and under -1 those with no theme."""
        passed = self._passed(wanted)
        sizes = np.bincount(self.placed.theme[passed.is_passed] + 1)
        filled = np.flatnonzero(sizes).tolist()
        return {
            "sizes": {str(place - 1): int(sizes[place]) for place in filled},
            "total": int(sizes.sum()),
            "note": passed.note,
        }

    def rows(
        self,
        wanted: Filter,
        theme: int | None,
        among: Ints | None,
        order: Order,
        page: int,
        seed: int,
    ) -> dict[str, Any]:
        """Return a page of the rows that pass, in a theme or a group if one is given."""
        state = self.taxonomy.state
        is_wanted, scores, _ = self._passed(wanted)
        if theme is not None:
            is_below = np.zeros(state.next_id + 1, bool)
            is_below[[-1] if theme == -1 else state.leaves_below[state.find(theme)]] = True
            is_wanted = is_wanted & is_below[self.placed.theme]
        places = np.flatnonzero(is_wanted) if among is None else among[is_wanted[among]]
        ranks = ranks_of(self.index, self.placed, places, order, scores, seed)
        page = min(page, max(0, len(places) - 1) // PAGE)
        shown = shown_rows(self.index, self.placed, page_of(places, ranks, page))
        return {"count": len(places), "page": page, "size": PAGE, "rows": shown}

    def tags(self, places: list[int]) -> list[list[dict[str, Any]]]:
        """Return the tags of a few rows. A passage, and a row that a person moved, need none."""
        if self.taxonomy.fitted.has_passages or not self.taxonomy.fitted.tokeniser:
            return [[] for _ in places]
        texts = np.array([self.index.texts[place].as_py() for place in places], object)
        parts = self.index.parts[places]
        for part in np.unique(parts):
            texts[parts == part] = readable(self.taxonomy.datasets[part], [*texts[parts == part]])
        themes = np.where(self.placed.is_moved[places], np.int32(-1), self.placed.theme[places])
        with self._tagging:
            return [[tag._asdict() for tag in own] for own in self._tagger.tags([*texts], themes)]

    def trends(self, wanted: Filter, by: str | None) -> dict[str, Any]:
        state = self.taxonomy.state
        is_passed = self._passed(wanted).is_passed
        found = filtered_trends(self.index, state, self.placed.theme, is_passed, by)
        return trend_content(found, state)

    def point_themes(self, wanted: Filter, points: Points) -> Labels:
        is_passed = self._passed(wanted).is_passed[points.places]
        return np.where(is_passed, self.placed.theme[points.places], np.int32(FILTERED_OUT))
