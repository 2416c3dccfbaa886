"""The aggregate of a finished sweep: one group per method, which xarray opens."""

from typing import Any

from numpy.typing import NDArray

from narrows.model.keys import content_key
from narrows.model.summary import Summary
from narrows.model.sweep import Sweep
from narrows.store.entries import Entry
from narrows.store.root import Store

VERSION = 1  # Raise it when aggregation changes: summaries are then rebuilt from the runs.


def _key(sweep: Sweep) -> str:
    return content_key(sweep.id, VERSION)


def save_summaries(
    store: Store, sweep: Sweep, summaries: dict[str, Summary], ids: NDArray[Any]
) -> Entry:
    draft = store.draft("summaries", _key(sweep))
    layout = {}
    for method, summary in summaries.items():
        draft.group(method, {})
        draft.array(f"{method}/id", ids, ["id"])
        draft.array(f"{method}/labels", summary.labels, ["k", "id"])
        for name, values in summary.levels.items():
            draft.array(f"{method}/{name}", values, ["k"])
        for name, values in summary.nodes.items():
            draft.array(f"{method}/node_{name}", values, ["node"])
        layout[method] = {"levels": list(summary.levels), "nodes": list(summary.nodes)}
    return draft.commit({"sweep": sweep.id, "methods": layout})


def find_summaries(store: Store, sweep: Sweep) -> Entry | None:
    return store.shelf("summaries").find(_key(sweep))


def read_summaries(entry: Entry) -> dict[str, Summary]:
    return {
        method: Summary(
            labels=entry.read(f"{method}/labels"),
            levels={name: entry.read(f"{method}/{name}") for name in layout["levels"]},
            nodes={name: entry.read(f"{method}/node_{name}") for name in layout["nodes"]},
        )
        for method, layout in entry.record["methods"].items()
    }
