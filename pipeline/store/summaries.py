"""The outputs of a finished sweep: its summary (an xarray group per method) and its report."""

from typing import Any

from numpy.typing import NDArray

from narrows.model.keys import content_key
from narrows.model.summary import Recommendation, Summary
from narrows.model.sweep import Sweep
from narrows.model.versions import VERSIONS
from narrows.store.artifacts import Artifact
from narrows.store.root import Store

PAGE = "report.html"
# Each table of a summary has an xarray dimension, and a prefix for the names of its arrays.
_TABLES = {"levels": ("k", ""), "clusters": ("cluster", "cluster_"), "nodes": ("node", "node_")}


def summary_keys(sweep: Sweep) -> list[str]:
    """List the keys under which a sweep's summary may be stored, from the current version back."""
    return [content_key(sweep.id, version) for version in range(VERSIONS["summary"], 0, -1)]


def taxonomy_key(sweep: Sweep, method: str) -> str:
    return content_key(summary_keys(sweep)[0], method, VERSIONS["taxonomy"])


def report_key(sweep: Sweep, made: str | None) -> str:
    """`made` is the time of the revision that the report shows, if it is of named themes."""
    return content_key(taxonomy_key(sweep, ""), VERSIONS["report"], made)


def find_summaries(store: Store, sweep: Sweep) -> Artifact | None:
    return store.collection("summaries").newest(summary_keys(sweep))


def find_report(store: Store, sweep: Sweep, made: str | None = None) -> Artifact | None:
    """Return a sweep's report, or else one that an earlier version of narrows drew."""
    reports = store.collection("reports")
    if report := reports.find(report_key(sweep, made)):
        return report
    for key, record in reports.records().items():
        if record["sweep"] == sweep.id and record.get("made") == made:
            return reports.find(key)
    return None


def report_path(report: Artifact) -> str:
    return f"{report.url}/{PAGE}"


def save_report(store: Store, sweep: Sweep, made: str | None, page: bytes) -> None:
    draft = store.draft("reports", report_key(sweep, made))
    draft.put(PAGE, page)
    draft.commit({"sweep": sweep.id, "made": made})


def save_summaries(
    store: Store, sweep: Sweep, summaries: dict[str, Summary], ids: NDArray[Any]
) -> Artifact:
    """Save the summaries of all methods as one artifact. `ids` are the row ids in input order."""
    draft = store.draft("summaries", summary_keys(sweep)[0])
    layout = {}
    for method, summary in summaries.items():
        metadata = {
            "recommendation": summary.recommendation._asdict(),
            "objective": summary.objective,
            "held_out_unit": summary.held_out_unit,
        }
        draft.group(method, metadata)
        draft.array(f"{method}/id", ids, ["id"])
        draft.array(f"{method}/labels", summary.labels, ["k", "id"])
        draft.array(f"{method}/confidence", summary.confidence, ["k", "id"])
        for table, (dimension, prefix) in _TABLES.items():
            for name, values in getattr(summary, table).items():
                draft.array(f"{method}/{prefix}{name}", values, [dimension, "rank"][: values.ndim])
        layout[method] = metadata | {table: list(getattr(summary, table)) for table in _TABLES}
    return draft.commit({"sweep": sweep.id, "methods": layout})


def read_recommendations(artifact: Artifact) -> dict[str, Recommendation]:
    """Return each method's recommended k from the record, without reading any array."""
    methods = artifact.record["methods"]
    return {name: Recommendation(**methods[name]["recommendation"]) for name in methods}


def read_summary(artifact: Artifact, method: str) -> Summary:
    layout = artifact.record["methods"][method]
    summary = Summary(
        labels=artifact.read(f"{method}/labels"),
        confidence=artifact.read(f"{method}/confidence"),
        recommendation=Recommendation(**layout["recommendation"]),
        objective=layout["objective"],
        held_out_unit=layout["held_out_unit"],
        **{
            table: {name: artifact.read(f"{method}/{prefix}{name}") for name in layout[table]}
            for table, (_, prefix) in _TABLES.items()
        },
    )
    if "contrast" not in summary.nodes:  # Before format 3, a node's `terms` were its contrast.
        summary.nodes["contrast"] = summary.nodes["terms"]
        summary.nodes["terms"] = summary.nodes.pop("own_terms", summary.nodes["terms"])
    return summary
