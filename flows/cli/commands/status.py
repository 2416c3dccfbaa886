"""`narrows status`: say what a store holds and what is missing."""

import json
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from narrows.errors import DamageError
from narrows.flows.cli.flags import as_flags, flags_of
from narrows.flows.cli.terminal import show
from narrows.model.summary import Recommendation
from narrows.query.reader import SweepReader
from narrows.selection.choice_of_k import UNFINISHED
from narrows.store import summaries
from narrows.store.artifacts import IncompleteError
from narrows.store.selections import has_derived_runs
from narrows.store.sweeps import StoredSweep, list_sweeps
from narrows.store.upkeep.soundness import Soundness, remedy
from narrows.wording import counted

MAX_LISTED = 20  # the most missing runs that the text names


def _damaged_outputs(reader: SweepReader) -> Iterator[str]:
    """Yield the faults of the summary, the themes, the report and the derived runs."""
    store, sweep, summary = reader.store, reader.sweep, reader.saved_summaries
    made = reader.revision and reader.revision.made
    outputs = {
        "summaries": summaries.summary_keys(sweep),
        "reports": [summaries.report_key(sweep, made)],
    }
    for name, keys in outputs.items():
        collection = store.collection(name)
        collection.newest(keys)
        yield from map(str, collection.faults())
    if summary and not reader.run_status.missing and not has_derived_runs(store, sweep, summary):
        yield f"{store.url}/derived lacks a run of this sweep"
    if reader.revision:
        yield from reader.history.mirror.losses()
        if fault := Soundness(reader.history, verify=True).fault(reader.revision):
            yield fault


def _themes(reader: SweepReader) -> dict[str, Any] | None:
    """Return the state of the named themes, as edits and updates have left them."""
    if reader.revision is None:
        return None
    taxonomy = reader.taxonomy()
    return {
        "revision": reader.revision.number,
        "change": reader.revision.change,
        "themes": len(taxonomy.state.leaves),
        "rows": taxonomy.rows,
        "forgotten_rows": taxonomy.starts[-1] - taxonomy.rows,
        "inputs": [part.name for part in taxonomy.state.parts],
    }


def status(reader: SweepReader) -> dict[str, Any]:
    """Return the state of a sweep and of its store, as `narrows status --json` prints it."""
    sweep, run_status = reader.sweep, reader.run_status
    damage = [str(f) for f in run_status.damaged.values() if not isinstance(f, IncompleteError)]
    dataset = themes = None
    missing = run_status.missing
    try:
        themes = _themes(reader)
        missing = [] if reader.dataset.forgotten else missing  # Its runs went with those rows.
        reader.dataset.artifact.verify()
        metadata = reader.whole.metadata
        parts = reader.taxonomy().datasets if themes else [reader.whole]
        rows = themes["rows"] if themes else metadata["shape"][0]
        dataset = {
            "rows": rows,
            "columns": metadata["shape"][1],
            "nonzeros": sum(part.metadata["nonzeros"] for part in parts),
            "empty_rows": rows - sum(part.metadata["filled_rows"] for part in parts),
            "fingerprint": reader.whole.fingerprint,
            "path": reader.dataset.artifact.url,
        }
    except DamageError as error:
        damage.insert(0, str(error))
    damage += _damaged_outputs(reader)
    advice = dict.fromkeys(sweep.methods, Recommendation(None, UNFINISHED))
    if reader.saved_summaries:
        advice = summaries.read_recommendations(reader.saved_summaries)
    refits = sweep.planned[len(sweep.runs) :]
    report = reader.report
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
            for run in missing
        ],
        "damage": list(dict.fromkeys(damage)),
        "themes": themes,
        "dataset": dataset,
        "summary": reader.saved_summaries.url if reader.saved_summaries else None,
        "report": summaries.report_path(report) if report else None,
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
                **stored.sweep.added_settings,
            }
            for stored in list_sweeps(reader.store)
        ],
    }


def _lines(report: dict[str, Any], reader: SweepReader) -> Iterator[str]:
    yield f"Sweep {report['sweep']} of {report['provenance']['config']['input']}"
    if report["dataset"]:
        size = "{rows:,} rows ({empty_rows:,} empty), {columns:,} columns, {nonzeros:,} nonzeros"
        yield "Data: " + size.format(**report["dataset"])
    if themes := report["themes"]:
        sizes = f"{counted(themes['themes'], 'theme')} in {counted(themes['rows'], 'row')}"
        yield f"Themes: {sizes}, from {counted(len(themes['inputs']), 'input')}"
        yield "Revision {revision}: {change}".format(**themes)
    if themes and themes["forgotten_rows"]:
        yield f"Forgotten: {counted(themes['forgotten_rows'], 'row')}"
    if rows := reader.sweep.sample_rows:
        yield f"Sample: the runs fit {rows:,} of the rows"
    yield "Runs: {done} of {planned} done, {failed} failed".format(**report["runs"])
    if report["held_out_refits"]["planned"]:
        yield "Held-out refits: {done} of {planned} done".format(**report["held_out_refits"])
    missing = sorted(report["missing"], key=lambda run: not run["error"])
    for run in missing[:MAX_LISTED]:
        state = f"failed: {as_flags(run['error'])}" if run["error"] else "to do"
        which = "held-out refit" if run["restart"] is None else f"restart {run['restart']}"
        yield f"  {run['method']} k={run['k']} {which}: {state}"
    if len(missing) > MAX_LISTED:
        yield f"  and {len(missing) - MAX_LISTED} more, which --json lists"
    for fault in report["damage"]:
        yield f"Damage: {fault}"
    for method, k in report["recommended_k"].items() if not themes else ():
        yield Recommendation(k, report["reasons"][method]).sentence(method)
    if report["report"]:
        yield f"Report: {report['report']}"
    elif themes:
        yield "Report: `narrows report` draws that of this revision."
    if report["damage"]:
        yield as_flags(remedy(reader.history))
    elif missing or not (report["report"] or themes):
        yield "Repeat the `narrows run` command to do the rest."
    yield ""
    yield "Sweeps in this store, for --sweep:"
    for stored in list_sweeps(reader.store):
        mark = "*" if stored.sweep.id == report["sweep"] else " "
        head = reader.history.head(stored.sweep.id)
        work = f"  (themes at revision {head.number})" if head and head.number else ""
        yield f"{mark} {sweep_line(stored)}{work}"


def execute(arguments: Namespace) -> int:
    reader = SweepReader(arguments.store, arguments.sweep)
    report = status(reader)
    if arguments.json:
        print(json.dumps(report, indent=2))
    else:
        show(_lines(report, reader))
    return 1 if report["runs"]["failed"] or report["damage"] else 0


def sweep_line(stored: StoredSweep) -> str:
    """Describe a stored sweep in one line: its id, its date, its main flags and its input."""
    sweep = stored.sweep
    created = stored.provenance["created"][:16].replace("T", " ")
    flags = [f"-m {','.join(sweep.methods)} -k {sweep.shown_k}"]
    flags += [f"{flags_of(name)[0]} {value}" for name, value in sweep.shown_settings.items()]
    return f"{sweep.id}  {created} UTC  {' '.join(flags)}  {stored.provenance['config']['input']}"
