"""The HTML report. Users' text reaches it masked, and through Jinja's escaping, or as JSON."""

import base64
import hashlib
import json
from collections.abc import Callable, Iterable
from importlib.resources import files
from textwrap import wrap
from typing import Any

import numpy as np
from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from narrows.errors import InputError
from narrows.io.cleaning.masking import file_name, masked, masking_with_folders, with_each_text
from narrows.io.options import ReadOptions
from narrows.query.analogies import Analogy, Part
from narrows.query.method_comparison import compare_methods
from narrows.query.reader import SweepReader
from narrows.query.trends import TrendOptions
from narrows.report.content import MAP, method_content
from narrows.report.grades import LEGEND
from narrows.report.theme_content import theme_content
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import SEPARATOR, counted, k_ranges, matrix_size

# The scripts do not need these parts of a method's content.
_TEMPLATE_ONLY = ("analogies", "titles", "diagnostics", "summary", "headline", "map", "flow")
_SCRIPTS = "elements", "trends", "selection", "tree", "search", "downloads", "charts", "main"


def _asset(name: str) -> str:
    return files("narrows.report").joinpath("assets", name).read_text(encoding="utf-8")


def _digest(script: str) -> str:
    """Return the hash by which the page's content security policy allows an inline script."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _samples(taxonomy: Taxonomy, wanted: Iterable[int]) -> dict[int, list[str]]:
    """Return the id, snippet and true label of some rows, counted across all the inputs."""
    rows = np.unique(np.fromiter(wanted, int))
    samples: dict[int, list[str]] = {}
    for part, dataset, start in zip(
        taxonomy.state.parts, taxonomy.datasets, taxonomy.starts, strict=False
    ):
        inside = rows[(start <= rows) & (rows < start + part.rows)]
        stored = dataset.stored_rows(inside - start)
        ids, *others = (dataset.annotation_at(name, stored) for name in ("id", "snippet", "label"))
        samples |= {
            row: values
            for row, *values in zip(inside.tolist(), part.ids(ids), *others, strict=True)
        }
    return samples


def _mask_analogy(analogy: Analogy, mask: Callable[[str], str]) -> None:
    parts: dict[str, Part] = {}
    for number, (group, part) in enumerate(analogy.parts.items(), 1):
        shown = mask(group)
        unique = f"{shown} ({number})" if shown in parts else shown
        parts[unique] = Part(**with_each_text(mask, vars(part)))
    analogy.parts = parts
    analogy.shared = mask(analogy.shared)


def _mask_method(method: dict[str, Any], mask: Callable[[str], str]) -> None:
    """Mask what a method's content has of the input, before any of it is cut or wrapped."""
    for item in method["outline"].items.values():  # The map and the flow share these.
        item.name = mask(item.name)
        item.description = mask(item.description)
        item.example = mask(item.example)
        item.terms = [*map(mask, item.terms)]
    for analogy in method["analogies"]:
        _mask_analogy(analogy, mask)
    method["blocks"] = with_each_text(mask, method["blocks"])


def _for_scripts(method: dict[str, Any]) -> dict[str, Any]:
    outline = method["outline"]
    plain = vars(outline) | {"items": {id: vars(item) for id, item in outline.items.items()}}
    return {k: v for k, v in method.items() if k not in _TEMPLATE_ONLY} | {"outline": plain}


def _listed(settings: dict[str, Any]) -> str:
    """Format the settings that are not None as name=value, with the values in JSON."""
    given = {name: value for name, value in settings.items() if value is not None}
    return ", ".join(f"{name}={json.dumps(given[name], ensure_ascii=False)}" for name in given)


def _provenance(reader: SweepReader) -> dict[str, Any]:
    """Return the lines of the page's provenance table, by heading."""
    sweep, recorded = reader.sweep, reader.provenance
    config, metadata = recorded["config"], reader.whole.metadata
    rows, columns = metadata["shape"]
    defaults = ReadOptions.parse({}).model_dump(mode="json")
    changed = {
        key: config[key] for key, usual in defaults.items() if config.get(key, usual) != usual
    }
    changed = with_each_text(lambda value: masked(file_name(value)), changed)
    return {
        "Input": masked(file_name(config["input"])),
        "Its checksum": recorded["input"]["sha256"] or "-",
        "Matrix": matrix_size(rows, columns, metadata["nonzeros"]),
        "Read with": _listed(changed) or "the default settings",
        "Matrix fingerprint": reader.whole.fingerprint,
        "Sweep": f"{sweep.id}, planned {recorded['created'][:16].replace('T', ' ')} UTC",
        "Runs": f"k={sweep.shown_k}, {_listed(sweep.shown_settings)}",
        **{f"{r.name}, version {r.version}": _listed(r.params) for r in sweep.configs},
        "Software": ", ".join(f"{name} {v}" for name, v in recorded["versions"].items()),
    }


def render_report(reader: SweepReader, options: TrendOptions | None = None) -> bytes:
    """Return a sweep's report as one self-contained page in UTF-8. `options` are for trends."""
    names = reader.sweep.methods if reader.sweep.themes else list(reader.summaries)
    taxonomy = reader.taxonomy((names or reader.sweep.methods)[0])  # With no run done, this raises.
    if options and any(options) and not reader.sweep.themes:
        raise InputError("Only the report of `narrows themes` has trends.")
    methods = [method_content(reader, name) for name in names]
    themes = theme_content(reader, options or TrendOptions()) if reader.sweep.themes else None
    typical = [row for m in methods for item in m["outline"].items.values() for row in item.typical]
    samples = _samples(
        taxonomy, typical + [own["row"] for own in (themes["worst"] if themes else ())]
    )
    config = reader.provenance["config"]
    mask = masking_with_folders([config["input"], *config.get("more_inputs", ()), reader.store.url])
    for method in methods:
        _mask_method(method, mask)
    themes = with_each_text(mask, themes)
    samples = with_each_text(mask, samples)
    scripts = ["\n".join(_asset(f"{name}.js") for name in _SCRIPTS)]
    environment = Environment(
        loader=FunctionLoader(_asset),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"k_ranges": k_ranges, "counted": counted, "wrapped": wrap}
    title = masked(file_name(config["input"]))
    page = environment.get_template("page.html").render(
        title=title,
        map_size=MAP,
        gaps=reader.gaps,
        missing=reader.run_status.missing if reader.gaps else [],
        methods=methods,
        themes=themes,
        samples=samples,
        comparison=compare_methods(reader) if len(names) > 1 else None,
        separator=SEPARATOR,
        legend=LEGEND,
        provenance=_provenance(reader),
        data={"title": title, "methods": [*map(_for_scripts, methods)], "samples": samples}
        | {"trends": themes and themes["trends"]},
        style=Markup(_asset("page.css")),
        scripts=[Markup(script) for script in scripts],
        digests=[_digest(script) for script in scripts],
    )
    return page.encode(errors="backslashreplace")
