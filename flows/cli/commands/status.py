"""`narrows status`."""

import json
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from narrows.errors import DamageError
from narrows.flows.cli.flags import as_flags
from narrows.flows.cli.terminal import show
from narrows.model.summary import Recommendation
from narrows.query.reader import SweepReader
from narrows.report.text import verdict
from narrows.selection.choice_of_k import UNFINISHED
from narrows.store.artifacts import IncompleteError
from narrows.store.selections import has_derived_runs
from narrows.store.summaries import (
    find_report,
    read_recommendations,
    report_keys,
    report_path,
    summary_keys,
)
from narrows.store.sweeps import StoredSweep, list_sweeps
from narrows.wording import k_ranges

LISTED = 20


def _damaged_outputs(reader: SweepReader) -> Iterator[str]:
    """Yield the faults of the summary, the report and the derived runs."""
    store, sweep, summary = reader.store, reader.sweep, reader.saved_summaries
    for name, keys in ("summaries", summary_keys(sweep)), ("reports", report_keys(sweep)):
        collection = store.collection(name)
        collection.newest(keys)
        yield from map(str, collection.faults())
    if summary and not reader.run_status.missing and not has_derived_runs(store, sweep, summary):
        yield f"{store.url}/derived lacks a run of this sweep"


def status(reader: SweepReader) -> dict[str, Any]:
    sweep, run_status = reader.sweep, reader.run_status
    damage = [str(f) for f in run_status.damaged.values() if not isinstance(f, IncompleteError)]
    dataset = None
    try:
        reader.dataset.artifact.verify()
        metadata = reader.dataset.metadata
        dataset = {
            "rows": metadata["shape"][0],
            "columns": metadata["shape"][1],
            "nonzeros": metadata["nonzeros"],
            "empty_rows": metadata["shape"][0] - metadata["filled_rows"],
            "fingerprint": sweep.fingerprint,
            "path": reader.dataset.artifact.url,
        }
    except DamageError as error:
        damage.insert(0, str(error))
    damage += _damaged_outputs(reader)
    advice = dict.fromkeys(sweep.methods, Recommendation(None, UNFINISHED))
    if reader.saved_summaries:
        advice = read_recommendations(reader.saved_summaries)
    refits = sweep.planned[len(sweep.runs) :]
    report = find_report(reader.store, sweep)
    return {
        "sweep": sweep.id,
        "runs": {
            "planned": len(sweep.runs),
            "done": len(run_status.done),
            "failed": len(run_status.failed),
        },
        "held_out_refits": {"planned": len(refits), "done": len(run_status.refits)},
        "recommended_k": {method: advice[method].k for method in sweep.methods},
        "reasons": {method: advice[method].reason for method in sweep.methods},
        "missing": [
            {"method": run.config.name, "k": run.k}
            | {"restart": None if run.is_refit else run.restart}
            | {"error": run_status.failed.get(run.key)}
            for run in run_status.missing
        ],
        "damage": damage,
        "dataset": dataset,
        "summary": reader.saved_summaries.url if reader.saved_summaries else None,
        "report": report_path(report) if report else None,
        "provenance": reader.provenance,
        "sweeps": [
            {
                "sweep": stored.sweep.id,
                "created": stored.provenance["created"],
                "input": stored.provenance["config"]["input"],
                "methods": stored.sweep.methods,
                "k": stored.sweep.ks,
                "restarts": stored.sweep.restarts,
                "seed": stored.sweep.seed,
                "recombine": stored.sweep.recombine,
            }
            for stored in list_sweeps(reader.store)
        ],
    }


def _lines(report: dict[str, Any], sweeps: list[StoredSweep]) -> Iterator[str]:
    yield f"Sweep {report['sweep']} of {report['provenance']['config']['input']}"
    if report["dataset"]:
        template = (
            "Data: {rows:,} rows ({empty_rows:,} empty), {columns:,} columns, {nonzeros:,} nonzeros"
        )
        yield template.format(**report["dataset"])
    yield "Runs: {done} of {planned} done, {failed} failed".format(**report["runs"])
    if report["held_out_refits"]["planned"]:
        yield "Held-out refits: {done} of {planned} done".format(**report["held_out_refits"])
    missing = sorted(report["missing"], key=lambda run: not run["error"])
    for run in missing[:LISTED]:
        state = f"failed: {as_flags(run['error'])}" if run["error"] else "to do"
        which = "held-out refit" if run["restart"] is None else f"restart {run['restart']}"
        yield f"  {run['method']} k={run['k']} {which}: {state}"
    if len(missing) > LISTED:
        yield f"  and {len(missing) - LISTED} more, which --json lists"
    for fault in report["damage"]:
        yield f"Damage: {fault}"
    for method, k in report["recommended_k"].items():
        yield verdict(method, Recommendation(k, report["reasons"][method]))
    if report["report"]:
        yield f"Report: {report['report']}"
    if missing or report["damage"] or not report["report"]:
        yield "Repeat the `narrows run` command to do the rest."
    yield ""
    yield "Sweeps in this store, for --sweep:"
    for stored in sweeps:
        yield f"{'*' if stored.sweep.id == report['sweep'] else ' '} {sweep_line(stored)}"


def execute(arguments: Namespace) -> int:
    reader = SweepReader(arguments.store, arguments.sweep)
    report = status(reader)
    if arguments.json:
        print(json.dumps(report, indent=2))
    else:
        show(_lines(report, list_sweeps(reader.store)))
    return 1 if report["runs"]["failed"] or report["damage"] else 0


def sweep_line(stored: StoredSweep) -> str:
    sweep = stored.sweep
    created = stored.provenance["created"][:16].replace("T", " ")
    return (
        f"{sweep.id}  {created} UTC  -m {','.join(sweep.methods)} -k {k_ranges(sweep.ks)} "
        f"--restarts {sweep.restarts} --seed {sweep.seed} --recombine {sweep.recombine}  "
        f"{stored.provenance['config']['input']}"
    )
