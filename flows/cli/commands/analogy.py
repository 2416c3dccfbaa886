"""`narrows analogy`: find analogies between descriptions, or between strings of letters."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from narrows.analogy.mapping import GlobalMap, analogy_maps
from narrows.errors import InputError
from narrows.flows.cli.output import write_table
from narrows.flows.cli.settings import given_settings
from narrows.flows.cli.terminal import show
from narrows.flows.config.compute import ExecutorOptions
from narrows.flows.library.letters import letter_analogies


def _lines(number: int, found: GlobalMap) -> Iterator[str]:
    yield f"Map {number}: score {found.score:.2f}, support {found.support}"
    for base, target in (found.entities | found.expressions).items():
        yield f"  {base} -> {target}"
    yield from (f"  Inferred: {inference}" for inference in found.inferences)


def _map(arguments: Namespace) -> None:
    maps = analogy_maps(Path(arguments.base), Path(arguments.target), arguments.top)
    for number, found in enumerate(maps, 1):
        show([*[""] * (number > 1), *_lines(number, found)])
    if not maps:
        show(["There is no map, since the two share no relation whose arguments match."])


def _letters(arguments: Namespace) -> None:
    problem = arguments.initial, arguments.modified, arguments.target
    compute = given_settings(arguments, ExecutorOptions)
    found = letter_analogies(*problem, arguments.runs, arguments.seed, **compute)
    explanations = dict(zip(found["answer"], found.pop("explanation"), strict=True))
    if arguments.explain is None:
        write_table({name: found[name].to_numpy() for name in found.columns}, None, "csv", False)
    elif (answer := arguments.explain.lower()) in explanations:
        show(explanations[answer].splitlines())
    else:
        raise InputError(f"No run gave {answer!r}. The answers were: {', '.join(explanations)}.")


def execute(arguments: Namespace) -> None:
    {"map": _map, "letters": _letters}[arguments.system](arguments)
