"""Write the reference pages from the code. With --check, fail if they are out of date."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from narrows.flows.cli.commands.methods import describe, required_inputs_phrase
from narrows.flows.cli.flags import flags_of
from narrows.flows.config.compute import ComputeOptions
from narrows.flows.config.sweep import SweepOptions
from narrows.io.options import INPUT_GROUPS
from narrows.methods.registry import METHODS
from narrows.store.root import COLLECTIONS

NOTICE = "<!-- Written by `make docs` from the code. -->"


def literal(value: Any) -> str:
    return f"`{json.dumps(value)}`" if value not in (None, {}, ()) else ""


def row(*cells: str) -> str:
    """A bar inside a cell, as in H(T|X), would end that cell."""
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def listed(names: list[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def config_page() -> Iterator[str]:
    yield f"{NOTICE}\n# Settings\n"
    yield (
        "Each setting is a flag of `narrows run`, a key of the TOML file that `--config` names,\n"
        "and an argument of `narrows.flows.sweep`. Flags override the file. Paths in the file\n"
        "are relative to it. `--no-` turns off a true-or-false flag, as in `--no-snippets`.\n"
    )
    yield '```toml\ninput = "corpus.jsonl"\noutput = "out"\nk = "2..20"\n'
    yield "[params.sib]\ninv_beta = 0.01\n```"
    groups = {"Sweep": SweepOptions, **INPUT_GROUPS, "Compute": ComputeOptions}
    for title, settings in groups.items():
        yield f"\n## {title.capitalize()}\n\n| Key | Flag | Default | Meaning |\n|---|---|---|---|"
        for name, field in settings.model_fields.items():
            default = "required" if field.is_required() else literal(field.default)
            flag = "INPUT" if name == "input" else flags_of(name)[0]
            choices = f" ({', '.join(words)})" if (words := settings.choices(name)) else ""
            yield row(f"`{name}`", f"`{flag}`", default, f"{field.description}{choices}")


def overview_row(record: dict[str, Any]) -> str:
    objective = record["objective"]
    return row(
        f"[{record['name']}](#{record['name']})",
        f"{' or '.join(record['input'])}{required_inputs_phrase(record)}",
        f"{'Maximises' if objective['maximise'] else 'Minimises'} {objective['name']}"
        f"{', in ' + objective['unit'] if objective['unit'] else ''}",
        "yes" if record["same_on_every_cpu"] else "no",
        str(record["version"]),
    )


def parameter_row(name: str, param: dict[str, Any]) -> str:
    choices = f" ({', '.join(param['choices'])})" if "choices" in param else ""
    return row(f"`{name}`", literal(param["default"]), f"{param['description']}{choices}")


def methods_page() -> Iterator[str]:
    """A parameter is described under the first method that has it, and the others link there."""
    records = [describe(method) for method in METHODS.values()]
    yield f"{NOTICE}\n# Methods\n"
    yield "Choose one with `-m NAME`, and set a parameter with `--set NAME.PARAM=VALUE`.\n"
    yield row("Method", "Input", "Objective", "Same labels on every CPU", "Algorithm version")
    yield "|---|---|---|---|---|"
    yield from map(overview_row, records)
    first_with: dict[str, str] = {}
    for record in records:
        method, own, shared = record["name"], [], defaultdict(list)
        for name, param in record["params"].items():
            line = parameter_row(name, param)
            if (first := first_with.setdefault(line, method)) == method:
                own.append(line)
            else:
                shared[first].append(f"`{name}`")
        yield f"\n## {method}\n\n{record['summary']}"
        if shared:
            links = (f"{listed(names)} as in [{at}](#{at})" for at, names in shared.items())
            yield f"It takes {', and '.join(links)}."
        if own:
            yield "\n| Parameter | Default | Meaning |\n|---|---|---|"
            yield from own


def store_page() -> Iterator[str]:
    """Only its table of collections is written here."""
    before, rest = (
        Path(__file__).with_name("store.md").read_text(encoding="utf-8").split("| Collection |")
    )
    yield f"{before}| Collection | Keyed by | Holds |\n|---|---|---|"
    yield from (f"| `{name}` | {key} | {holds} |" for name, (key, holds) in COLLECTIONS.items())
    yield "\n" + rest.split("\n\n", 1)[1].rstrip()


def main() -> None:
    pages = {"settings.md": config_page, "methods.md": methods_page, "store.md": store_page}
    for name, page in pages.items():
        path = Path(__file__).with_name(name)
        text = "\n".join(page()) + "\n"
        if "--check" not in sys.argv:
            path.write_text(text, encoding="utf-8")
        elif path.read_text(encoding="utf-8") != text:
            sys.exit(f"docs/{name} is out of date. Run `make docs`.")


if __name__ == "__main__":
    main()
