"""The aggregate of a finished sweep: one group per method, which xarray opens."""

from typing import Any

from numpy.typing import NDArray

from narrows.model.keys import content_key
from narrows.model.summary import Recommendation, Summary
from narrows.model.sweep import Sweep
from narrows.store.entries import Entry
from narrows.store.root import Store

VERSION = 1  # Raise it when aggregation changes: summaries are then rebuilt from the runs.

# Each table's dimension, and the prefix of its arrays.
_TABLES = {"levels": ("k", ""), "clusters": ("cluster", "cluster_"), "nodes": ("node", "node_")}


def summary_key(sweep: Sweep) -> str:
    return content_key(sweep.id, VERSION)


def save_summaries(
    store: Store, sweep: Sweep, summaries: dict[str, Summary], ids: NDArray[Any]
) -> Entry:
    draft = store.draft("summaries", summary_key(sweep))
    layout = {}
    for method, summary in summaries.items():
        facts = {
            "recommendation": summary.recommendation._asdict(),
            "objective": summary.objective,
            "held_out_unit": summary.held_out_unit,
        }
        draft.group(method, facts)
        draft.array(f"{method}/id", ids, ["id"])
        draft.array(f"{method}/labels", summary.labels, ["k", "id"])
        draft.array(f"{method}/confidence", summary.confidence, ["k", "id"])
        for table, (dimension, prefix) in _TABLES.items():
            for name, values in getattr(summary, table).items():
                draft.array(f"{method}/{prefix}{name}", values, [dimension, "rank"][: values.ndim])
        layout[method] = facts | {table: list(getattr(summary, table)) for table in _TABLES}
    return draft.commit({"sweep": sweep.id, "methods": layout})


def find_summaries(store: Store, sweep: Sweep) -> Entry | None:
    return store.shelf("summaries").find(summary_key(sweep))


def read_recommendations(entry: Entry) -> dict[str, Recommendation]:
    methods = entry.record["methods"]
    return {name: Recommendation(**methods[name]["recommendation"]) for name in methods}


def read_summary(entry: Entry, method: str) -> Summary:
    layout = entry.record["methods"][method]
    return Summary(
        labels=entry.read(f"{method}/labels"),
        confidence=entry.read(f"{method}/confidence"),
        recommendation=Recommendation(**layout["recommendation"]),
        objective=layout["objective"],
        held_out_unit=layout["held_out_unit"],
        **{
            table: {name: entry.read(f"{method}/{prefix}{name}") for name in layout[table]}
            for table, (_, prefix) in _TABLES.items()
        },
    )
