"""The report's page. Users' text reaches it only through Jinja's escaping, or as JSON."""

import base64
import hashlib
import json
from functools import cache
from importlib.resources import files
from pathlib import PurePath
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from narrows.analysis.standings import standings
from narrows.analysis.tables import SweepTables
from narrows.analysis.terms import SEPARATOR
from narrows.analysis.wording import k_ranges
from narrows.io.options import ReadOptions
from narrows.report.content import method_content

_PAGE_ONLY = ("analogies", "children", "titles", "cautions", "summary")


def _asset(name: str) -> str:
    return files("narrows.report").joinpath(name).read_text(encoding="utf-8")


@cache
def _template() -> Template:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.from_string(_asset("page.html"))


def _digest(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _samples(tables: SweepTables) -> dict[int, list[str]]:
    """The id, snippet and true label of each row that is typical of some cluster."""
    typical = [summary.clusters["typical"].ravel() for summary in tables.summaries.values()]
    rows = np.setdiff1d(np.concatenate(typical), [-1])
    columns = [tables.dataset.annotation_of(name, rows) for name in ("id", "snippet", "label")]
    return {row: values for row, *values in zip(rows.tolist(), *columns, strict=True)}


def _provenance(tables: SweepTables) -> dict[str, Any]:
    sweep, recorded = tables.sweep, tables.provenance
    config = recorded["config"]
    defaults = ReadOptions.parse({}).model_dump(mode="json")
    reading = {
        key: config[key] for key in defaults if config.get(key, defaults[key]) != defaults[key]
    }

    def listed(settings: dict[str, Any]) -> str:
        pairs = (
            f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in settings.items() if v is not None
        )
        return ", ".join(pairs)

    return {
        "Input": config["input"],
        "Its checksum": recorded["input"]["sha256"] or "-",
        "Read with": listed(reading) or "the default settings",
        "Matrix fingerprint": sweep.fingerprint,
        "Sweep": f"{sweep.id}, planned {recorded['created'][:16].replace('T', ' ')} UTC",
        "Runs": f"k={k_ranges(sweep.ks)}, restarts={sweep.restarts}, "
        f"recombine={sweep.recombine}, seed={sweep.seed}",
        **{f"{r.name}, version {r.version}": listed(r.params) for r in sweep.recipes},
        "Software": ", ".join(f"{name} {v}" for name, v in recorded["versions"].items()),
    }


def render_report(tables: SweepTables) -> bytes:
    if not tables.summaries:
        tables.summary(tables.sweep.methods[0])  # raises, with the remedy
    methods = [method_content(tables, name) for name in tables.summaries]
    scripts = [get_plotlyjs(), _asset("plots.js") + _asset("page.js")]
    page = _template().render(
        title=PurePath(tables.provenance["config"]["input"]).name,
        facts=tables.dataset.facts,
        sweep=tables.sweep,
        ks=k_ranges(tables.sweep.ks),
        gaps=tables.gaps,
        missing=tables.ledger.missing if tables.gaps else [],
        methods=methods,
        standings=standings(tables),
        separator=SEPARATOR,
        provenance=_provenance(tables),
        data={
            "methods": [{k: v for k, v in m.items() if k not in _PAGE_ONLY} for m in methods],
            "samples": _samples(tables),
            "separator": SEPARATOR,
        },
        style=Markup(_asset("page.css")),
        scripts=[Markup(script) for script in scripts],
        digests=[_digest(script) for script in scripts],
    )
    return page.encode(errors="backslashreplace")
