"""Reading matrix files that cannot be cut into spans, with a job for each whole file."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from narrows.io.options import ReadOptions
from narrows.matrix.coo import CooStream, entries_of, put_entries
from narrows.matrix.scratch.staging import Output, Put, Staging
from narrows.matrix.scratch.strings import StringColumn, pack_strings, unpack_strings
from narrows.model.dataset import InputData

Reader = Callable[[Path, ReadOptions], InputData]
_FACTS = "kind", "tokeniser", "classes", "notes", "advice", "other_layers"


def _read(read: Reader, path: Path, options: ReadOptions, put: Put) -> dict[str, Any]:
    reading = read(path, options)
    return {name: getattr(reading, name) for name in _FACTS} | {
        "shape": [*map(int, reading.values.shape)],
        "parts": [put_entries(put, *batch) for batch in reading.values.batches()],
        "rows": [(name, put(pack_strings([*values]))) for name, values in reading.rows.items()],
        "columns": None if reading.columns is None else put(pack_strings(reading.columns)),
    }


def _reading(output: Output) -> InputData:
    facts, groups = output
    entries = CooStream(tuple(facts["shape"]), [entries_of(output, p) for p in facts["parts"]])
    reading = InputData(entries, **{name: facts[name] for name in _FACTS})
    for name, group in facts["rows"]:
        reading.rows[name] = StringColumn(unpack_strings(*groups[group]()))
    if facts["columns"] is not None:
        reading.columns = unpack_strings(*groups[facts["columns"]]())
    return reading


def read_whole_files(
    read: Reader, paths: list[Path], options: ReadOptions, staging: Staging
) -> Iterator[InputData]:
    """Yield each file's matrix. It is read here unless jobs run elsewhere and can open it."""
    if not all(map(staging.shares, paths)):
        return (read(path, options) for path in paths)
    jobs = (partial(_read, read, path, options) for path in paths)
    return map(_reading, staging.run("Reading", jobs, len(paths)))
