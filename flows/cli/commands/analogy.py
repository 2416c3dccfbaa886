"""`narrows analogy`: find the analogies between two symbolic descriptions."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from narrows.analogy.mapping import GlobalMap, analogy_maps
from narrows.flows.cli.terminal import show


def _lines(number: int, found: GlobalMap) -> Iterator[str]:
    yield f"Map {number}: score {found.score:.2f}, support {found.support}"
    for base, target in (found.entities | found.expressions).items():
        yield f"  {base} -> {target}"
    yield from (f"  Inferred: {inference}" for inference in found.inferences)


def execute(arguments: Namespace) -> None:
    maps = analogy_maps(Path(arguments.base), Path(arguments.target), arguments.top)
    for number, found in enumerate(maps, 1):
        show([*[""] * (number > 1), *_lines(number, found)])
    if not maps:
        show(["There is no map, since the two share no relation whose arguments match."])
