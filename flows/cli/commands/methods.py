"""`narrows methods`: list the methods and their parameters."""

import json
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from narrows.flows.cli.flags import as_flags
from narrows.flows.cli.terminal import show
from narrows.methods.registry import METHODS
from narrows.model.method import Method


def describe(method: Method[Any]) -> dict[str, Any]:
    """Return a method's record, as `narrows methods --json` prints it."""
    return {
        "name": method.name,
        "summary": method.summary,
        "version": method.version,
        "input": list(method.inputs.kinds),
        "also_needs_one_of": list(method.inputs.required),
        "objective": {key: getattr(method.objective, key) for key in ("name", "unit", "maximise")},
        "same_on_every_cpu": method.portable,
        "assigns_new_rows": method.assign is not None,
        "one_run_serves_every_k": method.fits_a_path,
        "uses_a_seed": method.seeded,
        "polishes": method.refine is not None,
        "params": {
            name: {"default": field.default, "description": as_flags(field.description or "")}
            | ({"choices": choices} if (choices := method.params.choices(name)) else {})
            for name, field in method.params.model_fields.items()
        },
    }


def required_inputs_phrase(record: dict[str, Any]) -> str:
    """Return a phrase for a method's required inputs, such as ", with a label", or "" if none."""
    names = [{"second": "second view"}.get(name, name) for name in record["also_needs_one_of"]]
    return f", with a {' or a '.join(names)}" if names else ""


def _lines(record: dict[str, Any]) -> Iterator[str]:
    objective = record["objective"]
    yield f"{record['name']}: {record['summary']}"
    yield (
        f"  Takes {' or '.join(record['input'])}{required_inputs_phrase(record)}. "
        f"{'Maximises' if objective['maximise'] else 'Minimises'} {objective['name']}"
        f"{', in ' + objective['unit'] if objective['unit'] else ''}."
    )
    for name, param in record["params"].items():
        default = json.dumps(param["default"]).strip('"')
        choices = f" ({', '.join(param['choices'])})" if "choices" in param else ""
        yield f"  --set {record['name']}.{name}={default}: {param['description']}{choices}"
    yield ""


def execute(arguments: Namespace) -> None:
    records = [describe(method) for method in METHODS.values()]
    if arguments.json:
        print(json.dumps(records, indent=2))
    else:
        show(line for record in records for line in _lines(record))
