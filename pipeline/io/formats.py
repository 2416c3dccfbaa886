"""The registry of input formats.

To add an input format:

1. Write a reader in a new module. There are three kinds.
   - A matrix: in `io/matrices/`, write `read_x(path, options) -> InputData`. Collect the entries in
     a `CooBuffer`, which keeps them out of memory, and return
     `InputData(buffer.entries(rows, columns))`, with any ids, labels and column names that the
     file holds. `matrices/ldac.py` is a short example, and `matrices/uci.py` is one that is read
     in spans. Call `check_shape` before you add indices, since the buffer casts them to int32.
   - Documents: in `io/text/`, write `read_x(paths, options, staging) -> Corpus`, whose pieces
     each give some `Documents`. See `text/plain_text.py`.
   - A table with a header: in `io/tables/`, write `open_x(path, options, expected_name) -> Table`.
     `read_table` then handles the text, long and wide layouts. See `tables/parquet.py`.
   Open files with `line_batches`, `open_bytes` or `seekable` from `locate/files.py`, which undo
   compression. For bad content, raise `InputError` with the file, the line and the remedy. Import
   a slow or optional library inside the function that uses it.
2. Import the reader in this module and add one entry to `FORMATS`:
       "x": Format(("*.x",), MATRIX, read_one=read_x)                        # a matrix
       "x": Format(("*.x",), TEXT, read_all=read_x)                          # documents
       "x": Format(("*.x",), TABLE, read_all=partial(read_table, open_x))    # a table
   The key is the value of the `format` setting. It goes into the keys of stored inputs, so it must
   not change after a release. The first entry whose pattern matches a file's name wins, which is
   why "uci" (docword.kos.txt) comes before "lines" (*.txt).
3. Add a test. For a matrix, add a writer to `WRITERS` in `tests/support/reading.py`. If the
   reader parses text itself, also list it in `OWN_PARSERS` in `tests/pipeline/io/test_matrices.py`,
   for the round-trip and damaged-file tests. Those use fractional values. For other formats, add
   a test in that folder.
4. Add a row to the table of formats in `docs/input.md`, and update their number in `README.md`.

Some formats need one more step:

- A new setting: add a field to `FileOptions` in `options.py`, which also creates its flag. Add its
  name to the entry's `settings`, so that other formats refuse it, and run `docs/generate.py`.
- Files of names or labels next to a matrix: set the entry's `sidecars`, as "ldac" does.
- A format that is a folder: give no patterns, set `is_folder=True`, recognise the folder in
  `detection.py`, and list its files in `InputFiles.data_files` in `input_files.py`, so
  that their content is hashed.
- A second name for the format: add it to `_ALIASES`.

`Source` does the rest for every format: URLs, globs, archives, stacking several matrices, counting
words, labels, constraints and transposing. A new format needs no new version, but a change in what
an existing reader returns must raise `VERSIONS["readers"]` in `model/versions.py`.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from narrows.errors import InputError, suggest
from narrows.io.matrices.cluto import cluto_sidecars, read_cluto
from narrows.io.matrices.ldac import ldac_sidecars, read_ldac
from narrows.io.matrices.matlab import read_matlab
from narrows.io.matrices.matrix_market import read_matrix_market
from narrows.io.matrices.npz import read_npy, read_npz
from narrows.io.matrices.stored import read_stored
from narrows.io.matrices.svmlight import read_svmlight
from narrows.io.matrices.uci import read_uci, uci_sidecars
from narrows.io.options import ReadOptions, TextOptions
from narrows.io.single_cell.anndata import read_anndata_zarr, read_h5ad
from narrows.io.single_cell.tenx import read_tenx, read_tenx_hdf5
from narrows.io.tables import excel, references
from narrows.io.tables.delimited import open_delimited
from narrows.io.tables.layouts import read_table
from narrows.io.tables.parquet import open_parquet
from narrows.io.text.documents import Corpus
from narrows.io.text.jsonl import read_jsonl
from narrows.io.text.plain_text import read_files, read_lines
from narrows.matrix.scratch.staging import Staging
from narrows.model.dataset import InputData

# These are the sets of settings that only some formats accept.
# `narrows themes` gives these to any input, and a matrix ignores them.
_IGNORED_BY_MATRICES = {"snippets", "language", "passages", "clean", "keep_text", "keep_columns"}
_ALSO_FOR_LABELS = {"missing_text"}
TEXT = frozenset({*TextOptions.model_fields, "embed"}) - _IGNORED_BY_MATRICES - _ALSO_FOR_LABELS
MATRIX = frozenset({"row_names", "column_names", "kind", "distance_scale"})
_FIELDS = frozenset({"id_column", "label_column", "group_column"})
_RECORDS = TEXT | _FIELDS | {"text_column"}
_LAYOUT = frozenset({"layout", "feature_column", "count_column", "decimal", "ignore_columns"})
TABLE = _RECORDS | MATRIX | _LAYOUT | {"skip_rows"}
_DELIMITED = TABLE | {"delimiter", "header_line", "quotes", "quote_char", "escape_char"}

# A vocabulary may have more names than the matrix has columns. The surplus is refused, dropped, or
# kept as empty columns.
SurplusNames = Literal["refused", "dropped", "columns"]


class Format(NamedTuple):
    """How to recognise and read one input format. Set one of the three readers.

    Attributes:
        patterns: Globs for a file's name, in lower case and without a compression suffix.
        settings: The format-specific settings that this format accepts.
        read_all: Reads all the files of an input together.
        read_one: Reads one file or folder, in one job. The matrices of several are stacked.
        read_spans: Does the same by a job for each span of the file's lines.
        sidecars: Maps a file's name to the names of the files that may accompany it, best first,
            by the setting that each stands in for: `row_names`, `column_names` or `labels`.
        is_folder: Whether an input is a folder.
        surplus: What happens to column names beyond the last column of the matrix.
    """

    patterns: tuple[str, ...]
    settings: frozenset[str]
    read_all: Callable[[list[Path], ReadOptions, Staging], Corpus | InputData] | None = None
    read_one: Callable[[Path, ReadOptions], InputData] | None = None
    read_spans: Callable[[Path, ReadOptions, Staging], InputData] | None = None
    sidecars: Callable[[str], dict[str, list[str]]] = lambda name: {}
    is_folder: bool = False
    surplus: SurplusNames = "refused"


FORMATS = {
    "jsonl": Format(("*.jsonl", "*.ndjson", "*.json"), _RECORDS, read_all=read_jsonl),
    "csv": Format(
        ("*.csv", "*.tsv", "*.tab"), _DELIMITED, read_all=partial(read_table, open_delimited)
    ),
    "parquet": Format(("*.parquet", "*.pq"), TABLE, read_all=partial(read_table, open_parquet)),
    "xlsx": Format(
        tuple(f"*{end}" for end in excel.ENDINGS),
        TABLE | {"sheet", "header_line"},
        read_all=partial(read_table, excel.open_excel),
    ),
    "references": Format(
        tuple(f"*{end}" for end in references.ENDINGS),
        _RECORDS,
        read_all=partial(read_table, references.open_references),
    ),
    "uci": Format(
        ("docword.*", "*.uci"),
        MATRIX,
        read_spans=read_uci,
        sidecars=uci_sidecars,
        surplus="dropped",
    ),
    "lines": Format(("*.txt", "*.text", "*.md", "*.dict"), TEXT, read_all=read_lines),
    "files": Format((), TEXT, read_all=read_files),
    "mtx": Format(("*.mtx", "*.mm"), MATRIX, read_spans=read_matrix_market),
    "npz": Format(("*.npz",), MATRIX, read_one=read_npz),
    "npy": Format(("*.npy",), MATRIX, read_one=read_npy),
    "svmlight": Format(
        ("*.svm", "*.svmlight", "*.libsvm"),
        MATRIX | {"index_base"},
        read_one=read_svmlight,
        surplus="columns",
    ),
    "cluto": Format(
        ("*.mat",), MATRIX | {"variable"}, read_one=read_cluto, sidecars=cluto_sidecars
    ),
    "matlab": Format((), MATRIX | {"variable"}, read_one=read_matlab),
    "ldac": Format(
        ("*.ldac", "*.lda-c"), MATRIX, read_one=read_ldac, sidecars=ldac_sidecars, surplus="columns"
    ),
    "10x": Format((), frozenset({"genome"}), read_spans=read_tenx, is_folder=True),
    "10x-h5": Format(("*.h5",), frozenset({"genome"}), read_one=read_tenx_hdf5),
    "h5ad": Format(("*.h5ad",), MATRIX | _FIELDS | {"layer"}, read_one=read_h5ad),
    "zarr": Format((), MATRIX | _FIELDS | {"layer"}, read_one=read_anndata_zarr, is_folder=True),
    "narrows": Format((), MATRIX | {"input_sweep"}, read_one=read_stored, is_folder=True),
}
FORMAT_SPECIFIC = frozenset().union(*(format.settings for format in FORMATS.values()))
_ALIASES = {"tsv": "csv", "libsvm": "svmlight", "lda-c": "ldac", "txt": "lines", "text": "lines"}
_ALIASES |= {"json": "jsonl", "excel": "xlsx", "ris": "references", "medline": "references"}


def known_format(name: str | None) -> str | None:
    """Return the key in `FORMATS` for a format's name or alias, or None if no name is given."""
    name = name and _ALIASES.get(name.lower(), name.lower())
    if name is not None and name not in FORMATS:
        raise InputError(f"There is no format {name!r}. {suggest(name, FORMATS)}")
    return name
