"""Small sweeps of every method, whose labels are pinned to their versions.

`python tests/support/released.py FOLDER [METHOD...]` prints what narrows makes of them.
The inputs come from `random.Random.random`, whose sequence no version of Python changes.
"""

import contextlib
import io
import json
import random
import sys
from pathlib import Path

import narrows
from narrows.flows.cli.entry_point import main
from narrows.methods.registry import METHODS

ROWS, COLUMNS, THEMES = 96, 240, 4
FLAGS = "-k", "3,6", "--restarts", "3", "--cluster", "none", "--no-prefect"
PINS = Path(__file__).parents[1] / "data/labels.json"

# The flags of each case that is more than `counts.csv -m NAME`.
CASES = {
    "discriminative": "vectors.csv -m discriminative --label-column label",
    "associative": "vectors.csv -m associative --label-column label --second-view second.csv",
    "blockmodel": "ties.csv -m blockmodel",
    "pairwise on a graph": "counts.csv -m pairwise --set pairwise.top=8 --group-column group",
}


def write_table(path, header, lines):
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in [header, *lines]))


def write_inputs(folder):
    """The themes are faint, so that any change to a search shows in its labels."""
    draw = random.Random(0).random
    counts = [[0] * COLUMNS for _ in range(ROWS)]
    for row, cells in enumerate(counts):
        for _ in range(14):
            column = int(draw() * draw() * COLUMNS)
            if draw() < 0.45:
                column += row % THEMES - column % THEMES
            cells[column] += 1
    lines = [[f"r{row}", "ab"[row // THEMES % 2], *cells] for row, cells in enumerate(counts)]
    write_table(folder / "counts.csv", ["id", "group", *(f"w{j}" for j in range(COLUMNS))], lines)
    for name in "vectors", "second":
        lines = [
            [f"r{row}", row % THEMES, *(int(40 * draw()) + 25 * (row >> j & 1) for j in range(3))]
            for row in range(ROWS)
        ]
        write_table(folder / f"{name}.csv", ["id", "label", "x", "y", "z"], lines)
    ties = [
        [f"r{a}", f"r{b}", 1]
        for a in range(ROWS)
        for b in range(ROWS)
        if a != b and draw() < (0.3 if a % THEMES == b % THEMES else 0.04)
    ]
    write_table(folder / "ties.csv", ["from", "to", "weight"], ties)


def quietly(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert main(arguments) == 0
    return out.getvalue()


def observe(folder, case):
    """Run one case in a folder that holds the inputs, and return its version and labels."""
    words = CASES.get(case, f"counts.csv -m {case} --group-column group").split()
    words = [str(folder / word) if word.endswith(".csv") else word for word in words]
    store = folder / case
    quietly("run", *words, "-o", str(store), *FLAGS)
    results = narrows.open_store(store)
    labels = {str(k): " ".join(map(str, results.labels(k=k))) for k in results.levels()["k"]}
    return {"version": METHODS[case.split()[0]].version, "labels": labels}


if __name__ == "__main__":
    place, *cases = sys.argv[1:]
    write_inputs(Path(place))
    print(json.dumps({case: observe(Path(place), case) for case in cases}, indent=1))
