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

from narrows.io.options import ReadOptions
from narrows.query.method_comparison import compare_methods
from narrows.query.reader import SweepReader
from narrows.report.content import method_content
from narrows.summary.terms import SEPARATOR
from narrows.wording import k_ranges

_PAGE_ONLY = ("analogies", "children", "titles", "cautions", "summary")


def _asset(name: str) -> str:
    return files("narrows.report").joinpath(name).read_text(encoding="utf-8")


@cache
def _template() -> Template:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.from_string(_asset("page.html"))


def _digest(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _samples(reader: SweepReader) -> dict[int, list[str]]:
    """The id, snippet and true label of each row that is typical of some cluster."""
    typical = [summary.clusters["typical"].ravel() for summary in reader.summaries.values()]
    rows = np.setdiff1d(np.concatenate(typical), [-1])
    columns = [reader.dataset.annotation_of(name, rows) for name in ("id", "snippet", "label")]
    return {row: values for row, *values in zip(rows.tolist(), *columns, strict=True)}


def _provenance(reader: SweepReader) -> dict[str, Any]:
    sweep, recorded = reader.sweep, reader.provenance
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
        **{f"{r.name}, version {r.version}": listed(r.params) for r in sweep.configs},
        "Software": ", ".join(f"{name} {v}" for name, v in recorded["versions"].items()),
    }


def render_report(reader: SweepReader) -> bytes:
    if not reader.summaries:
        reader.summary(reader.sweep.methods[0])  # raises, with the remedy
    methods = [method_content(reader, name) for name in reader.summaries]
    scripts = [get_plotlyjs(), _asset("plots.js") + _asset("page.js")]
    page = _template().render(
        title=PurePath(reader.provenance["config"]["input"]).name,
        metadata=reader.dataset.metadata,
        sweep=reader.sweep,
        ks=k_ranges(reader.sweep.ks),
        gaps=reader.gaps,
        missing=reader.run_status.missing if reader.gaps else [],
        methods=methods,
        comparison=compare_methods(reader),
        separator=SEPARATOR,
        provenance=_provenance(reader),
        data={
            "methods": [{k: v for k, v in m.items() if k not in _PAGE_ONLY} for m in methods],
            "samples": _samples(reader),
            "separator": SEPARATOR,
        },
        style=Markup(_asset("page.css")),
        scripts=[Markup(script) for script in scripts],
        digests=[_digest(script) for script in scripts],
    )
    return page.encode(errors="backslashreplace")
