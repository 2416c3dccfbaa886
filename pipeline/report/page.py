"""The HTML report. Users' text reaches it masked, and through Jinja's escaping, or as JSON."""

import json
from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.io.cleaning.masking import file_name, masked, masking_with_folders, with_each_text
from narrows.io.options import ReadOptions
from narrows.io.other_columns import field_of
from narrows.kernels.arrays import Ints
from narrows.matrix.kinds import FIELDS
from narrows.query.analogies import Analogy, Part
from narrows.query.method_comparison import compare_methods
from narrows.query.reader import SweepReader
from narrows.query.trends import TrendOptions
from narrows.report.content import method_content
from narrows.report.templates import SHARED_SCRIPTS, FrontEnd, script_source
from narrows.report.theme_content import theme_content
from narrows.store.datasets import StoredDataset
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import matrix_size

# The scripts do not need these parts of a method's content.
_TEMPLATE_ONLY = ("analogies", "titles", "diagnostics", "summary", "headline", "maps", "flow")
_SCRIPTS = *SHARED_SCRIPTS, "selection", "charts", "main"
NAMED_INPUTS = 3  # in a title


def _dates(dataset: StoredDataset, stored: Ints, column: str) -> list[str]:
    packed = [fields or "{}" for fields in dataset.annotation_at(FIELDS, stored)] if column else []
    return field_of(packed, column) or [""] * len(stored)


def _samples(taxonomy: Taxonomy, wanted: Iterable[int], date_column: str) -> dict[int, list[str]]:
    """Return the id, snippet, true label and date of some rows, counted across all the inputs.

    If there are several inputs, a row's own stands in for a date that it lacks.
    """
    rows = np.unique(np.fromiter(wanted, int))
    parts = taxonomy.state.parts
    samples: dict[int, list[str]] = {}
    for part, dataset, start in zip(parts, taxonomy.datasets, taxonomy.starts, strict=False):
        inside = rows[(start <= rows) & (rows < start + part.rows)]
        stored = dataset.stored_rows(inside - start)
        ids, *others = (dataset.annotation_at(name, stored) for name in ("id", "snippet", "label"))
        undated = part.name if len(parts) > 1 else ""
        dates = [date or undated for date in _dates(dataset, stored, date_column)]
        columns = inside.tolist(), part.ids(ids), *others, dates
        samples |= {row: values for row, *values in zip(*columns, strict=True)}
    return samples


def titles_of(taxonomy: Taxonomy) -> dict[str, str]:
    """Return the `title` that names the inputs, and the `stem` of the files that a page saves."""
    names = [masked(part.name) for part in taxonomy.state.parts]
    title = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    if len(names) > NAMED_INPUTS:
        title = f"{len(names):,} inputs, from {names[0]} to {names[-1]}"
    stems = (PurePath(name).name.partition(".")[0] for name in (names[0], names[-1]))
    return {"title": title, "stem": "-to-".join(dict.fromkeys(stems))}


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
        item.notes = [*map(mask, item.notes)]
    method["words"] = {word: own for word, own in method["words"].items() if mask(word) == word}
    for analogy in method["analogies"]:
        _mask_analogy(analogy, mask)
    method["blocks"] = with_each_text(mask, method["blocks"])


def _for_scripts(method: dict[str, Any]) -> dict[str, Any]:
    needed = {name: value for name, value in method.items() if name not in _TEMPLATE_ONLY}
    return needed | {"outline": method["outline"].plain()}


def _listed(settings: dict[str, Any]) -> str:
    """Format the settings that are not None as name=value, with the values in JSON."""
    given = {name: value for name, value in settings.items() if value is not None}
    return ", ".join(f"{name}={json.dumps(given[name], ensure_ascii=False)}" for name in given)


def _provenance(reader: SweepReader, taxonomy: Taxonomy) -> dict[str, Any]:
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
        "Added": ", ".join(masked(part.name) for part in taxonomy.state.parts[1:]) or "-",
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
    outliers = [own["row"] for own in themes["worst"]] if themes else []
    samples = _samples(taxonomy, typical + outliers, themes["date_column"] if themes else "")
    config = reader.provenance["config"]
    mask = masking_with_folders([config["input"], *config.get("more_inputs", ()), reader.store.url])
    for method in methods:
        _mask_method(method, mask)
    themes = with_each_text(mask, themes)
    samples = with_each_text(mask, samples)
    front_end = FrontEnd("narrows.report")
    script = front_end.joined(_SCRIPTS, "js")
    titles = titles_of(taxonomy)
    page = front_end.render(
        "page.html",
        title=titles["title"],
        gaps=reader.gaps,
        missing=reader.run_status.missing if reader.gaps else [],
        methods=methods,
        themes=themes,
        samples=samples,
        comparison=compare_methods(reader) if len(names) > 1 else None,
        provenance=_provenance(reader, taxonomy),
        data={
            **titles,
            "methods": [*map(_for_scripts, methods)],
            "samples": {row: samples[row] for row in typical},
            "trends": themes and themes["trends"],
        },
        style=front_end.joined(["shared", "page"], "css"),
        script=script,
        script_source=script_source(script),
    )
    return page.encode(errors="backslashreplace")
