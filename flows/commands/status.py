"""`narrows status`."""

import json
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from narrows.analysis.choice import UNFINISHED
from narrows.analysis.tables import SweepTables
from narrows.flows.display import sweep_line, verdict
from narrows.flows.terminal import show
from narrows.model.errors import DamageError
from narrows.model.summary import Recommendation
from narrows.store.entries import CutShortError
from narrows.store.reports import find_report, report_path
from narrows.store.summaries import read_recommendations
from narrows.store.sweeps import StoredSweep, list_sweeps

LISTED = 20


def status(tables: SweepTables) -> dict[str, Any]:
    sweep, ledger = tables.sweep, tables.ledger
    damage = [str(f) for f in ledger.damaged.values() if not isinstance(f, CutShortError)]
    dataset = None
    try:
        tables.dataset.entry.verify()
        facts = tables.dataset.facts
        dataset = {
            "rows": facts["shape"][0],
            "columns": facts["shape"][1],
            "nonzeros": facts["nonzeros"],
            "empty_rows": facts["shape"][0] - facts["filled_rows"],
            "fingerprint": sweep.fingerprint,
            "path": tables.dataset.entry.url,
        }
    except DamageError as error:
        damage.insert(0, str(error))
    damage += [str(fault) for fault in tables.damaged_outputs()]
    advice = dict.fromkeys(sweep.methods, Recommendation(None, UNFINISHED))
    if tables.saved_summaries:
        advice = read_recommendations(tables.saved_summaries)
    refits = sweep.planned[len(sweep.runs) :]
    report = find_report(tables.store, sweep)
    return {
        "sweep": sweep.id,
        "runs": {
            "planned": len(sweep.runs),
            "done": len(ledger.done),
            "failed": len(ledger.failed),
        },
        "held_out_refits": {"planned": len(refits), "done": len(ledger.refits)},
        "recommended_k": {method: advice[method].k for method in sweep.methods},
        "reasons": {method: advice[method].reason for method in sweep.methods},
        "missing": [
            {"method": run.recipe.name, "k": run.k}
            | {"restart": None if run.is_refit else run.restart}
            | {"error": ledger.failed.get(run.key)}
            for run in ledger.missing
        ],
        "damage": damage,
        "dataset": dataset,
        "summary": tables.saved_summaries.url if tables.saved_summaries else None,
        "report": report_path(report) if report else None,
        "provenance": tables.provenance,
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
            for stored in list_sweeps(tables.store)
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
        state = f"failed: {run['error']}" if run["error"] else "to do"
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
    tables = SweepTables(arguments.store, arguments.sweep)
    report = status(tables)
    if arguments.json:
        print(json.dumps(report, indent=2))
    else:
        show(_lines(report, list_sweeps(tables.store)))
    return 1 if report["runs"]["failed"] or report["damage"] else 0
