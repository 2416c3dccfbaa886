"""The reader of LDA-C files.

Each line is a document: its number of distinct words, and then word:count pairs. Words are numbered
from 0.
"""

import re
from pathlib import Path

import numpy as np

from narrows.errors import InputError
from narrows.io.locate.files import line_batches
from narrows.io.matrices.coordinates import check_declared
from narrows.io.options import ReadOptions
from narrows.matrix.coo import CooBuffer
from narrows.matrix.validation import check_shape
from narrows.model.dataset import InputData

_DOCUMENT = re.compile(
    r"\s*+([0-9]{1,9})((?:\s++[0-9]{1,15}:[0-9]++(?:\.[0-9]*+)?(?:[eE][+-]?[0-9]++)?)*+)\s*+"
)


def ldac_sidecars(name: str) -> dict[str, list[str]]:
    """Return the possible names of the vocabulary file that accompanies an LDA-C file."""
    stem = Path(name).stem
    return {"column_names": [f"{name}.vocab", f"{stem}.vocab", f"{stem}.tokens", "vocab.txt"]}


def read_ldac(path: Path, options: ReadOptions) -> InputData:
    buffer, width, entries = CooBuffer(), 0, 0
    for first, lines in line_batches(path, options.encoding):
        bodies, lengths = [], []
        for number, line in enumerate(lines, first):
            if not line.strip():
                continue
            if not (match := _DOCUMENT.fullmatch(line)):
                raise InputError(
                    f"{path}, line {number} is not a number of words and then word:count pairs, as "
                    "in '2 0:3 17:1'. Check `format`."
                )
            if int(match[1]) != line.count(":"):
                raise InputError(
                    f"{path}, line {number} declares {match[1]} words, but has {line.count(':')}. "
                    "It may be cut short. If the first number is a label, give `format='svmlight'`."
                )
            bodies.append(match[2])
            lengths.append(int(match[1]))
        pairs = np.array("".join(bodies).replace(":", " ").split(), float)
        width = max(width, int(pairs[::2].max(initial=-1)) + 1)
        check_shape((1, max(width, 1)), str(path))
        rows = np.repeat(np.arange(len(lengths)), lengths) + buffer.height
        buffer.add(rows, pairs[::2], pairs[1::2])
        buffer.height += len(lengths)
        entries += len(rows)
    check_declared(path, 1, max(width, 1), entries)
    return InputData(buffer.entries(buffer.height, width), columns=[str(j) for j in range(width)])
