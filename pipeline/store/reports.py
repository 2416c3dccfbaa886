"""The report of a finished sweep, kept under a checksum like everything else."""

from narrows.model.sweep import Sweep
from narrows.store.entries import Entry
from narrows.store.root import Store

PAGE = "report.html"


def find_report(store: Store, sweep: Sweep) -> Entry | None:
    return store.shelf("reports").find(sweep.id)


def save_report(store: Store, sweep: Sweep, page: bytes) -> Entry:
    draft = store.draft("reports", sweep.id)
    draft.put(PAGE, page)
    return draft.commit({"sweep": sweep.id})


def report_path(entry: Entry) -> str:
    return f"{entry.url}/{PAGE}"
