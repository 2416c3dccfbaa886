"""The HTML report. Users' text reaches it only through Jinja's escaping, or as JSON."""

import base64
import hashlib
import json
from importlib.resources import files
from pathlib import PurePath
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from narrows.io.options import ReadOptions
from narrows.query.method_comparison import compare_methods
from narrows.query.reader import SweepReader
from narrows.report.content import method_content
from narrows.summary.terms import SEPARATOR

# The scripts do not need these parts of a method's content.
_TEMPLATE_ONLY = ("analogies", "children", "titles", "diagnostics", "summary")


def _asset(name: str) -> str:
    return files("narrows.report").joinpath(name).read_text(encoding="utf-8")


def _digest(script: str) -> str:
    """Return the hash by which the page's content security policy allows an inline script."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _samples(reader: SweepReader) -> dict[int, list[str]]:
    """Return the id, snippet and true label of each row that is typical of some cluster."""
    summaries = reader.summaries.values()
    typical = [table["typical"].ravel() for s in summaries for table in (s.clusters, s.nodes)]
    rows = np.setdiff1d(np.concatenate(typical), [-1])
    columns = [reader.dataset.annotation_of(name, rows) for name in ("id", "snippet", "label")]
    return {row: values for row, *values in zip(rows.tolist(), *columns, strict=True)}


def _listed(settings: dict[str, Any]) -> str:
    """Format the settings that are not None as name=value, with the values in JSON."""
    given = {name: value for name, value in settings.items() if value is not None}
    return ", ".join(f"{name}={json.dumps(given[name], ensure_ascii=False)}" for name in given)


def _provenance(reader: SweepReader) -> dict[str, Any]:
    """Return the lines of the page's provenance table, by heading."""
    sweep, recorded = reader.sweep, reader.provenance
    config = recorded["config"]
    defaults = ReadOptions.parse({}).model_dump(mode="json")
    changed = {
        key: config[key] for key, usual in defaults.items() if config.get(key, usual) != usual
    }
    return {
        "Input": config["input"],
        "Its checksum": recorded["input"]["sha256"] or "-",
        "Read with": _listed(changed) or "the default settings",
        "Matrix fingerprint": sweep.fingerprint,
        "Sweep": f"{sweep.id}, planned {recorded['created'][:16].replace('T', ' ')} UTC",
        "Runs": f"k={sweep.shown_k}, {_listed(sweep.shown_settings)}",
        **{f"{r.name}, version {r.version}": _listed(r.params) for r in sweep.configs},
        "Software": ", ".join(f"{name} {v}" for name, v in recorded["versions"].items()),
    }


def render_report(reader: SweepReader) -> bytes:
    """Return a sweep's report as one self-contained HTML page in UTF-8."""
    if not reader.summaries:
        reader.summary(reader.sweep.methods[0])  # This raises an error that gives the remedy.
    methods = [method_content(reader, name) for name in reader.summaries]
    scripts = [get_plotlyjs(), _asset("plots.js") + _asset("page.js")]
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    page = environment.from_string(_asset("page.html")).render(
        title=PurePath(reader.provenance["config"]["input"]).name,
        metadata=reader.dataset.metadata,
        sweep=reader.sweep,
        ks=reader.sweep.shown_k,
        gaps=reader.gaps,
        missing=reader.run_status.missing if reader.gaps else [],
        methods=methods,
        comparison=compare_methods(reader),
        separator=SEPARATOR,
        provenance=_provenance(reader),
        data={
            "methods": [{k: v for k, v in m.items() if k not in _TEMPLATE_ONLY} for m in methods],
            "samples": _samples(reader),
            "separator": SEPARATOR,
        },
        style=Markup(_asset("page.css")),
        scripts=[Markup(script) for script in scripts],
        digests=[_digest(script) for script in scripts],
    )
    return page.encode(errors="backslashreplace")
