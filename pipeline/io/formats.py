"""The registry of input formats, and the detection of a format from file names.

To add an input format:

1. Write a reader in a new module. There are three kinds.
   - A matrix: in `io/matrices/`, write `read_x(path, options) -> InputData`. Collect the entries in
     a `CooBuffer`, which keeps them out of memory, and return
     `InputData(buffer.entries(rows, columns))`, with any ids, labels and column names that the
     file holds. `matrices/uci.py` is a short example with a header, and `matrices/ldac.py` is one
     without. Call `check_shape` before you add indices, since the buffer casts them to int32.
   - Documents: in `io/text/`, write `read_x(paths, options) -> Corpus`, whose iterator yields one
     `Document` at a time. See `text/plain_text.py`.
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
- Files of names or labels next to a matrix: set the entry's `sidecars`, as "uci" does.
- A format that is a folder: give no patterns, set `is_folder=True`, recognise the folder in
  `_format_of_folder` below, and list its files in `InputFiles._data_files` in `input_files.py`,
  so that their content is hashed.
- A second name for the format: add it to `_ALIASES`.

`Source` does the rest for every format: URLs, globs, archives, stacking several matrices, counting
words, labels, constraints and transposing. A new format needs no new version, but a change in what
an existing reader returns must raise `VERSIONS["readers"]` in `model/versions.py`.
"""

from collections.abc import Callable
from fnmatch import fnmatch
from functools import partial
from pathlib import Path, PurePath
from typing import Literal, NamedTuple

from narrows.errors import InputError, suggest
from narrows.io.locate.files import ending, uncompressed
from narrows.io.locate.locations import files_under
from narrows.io.matrices.cluto import cluto_sidecars, read_cluto
from narrows.io.matrices.ldac import ldac_sidecars, read_ldac
from narrows.io.matrices.matrix_market import read_matrix_market
from narrows.io.matrices.npz import read_npy, read_npz
from narrows.io.matrices.stored import read_stored
from narrows.io.matrices.svmlight import read_svmlight
from narrows.io.matrices.uci import read_uci, uci_sidecars
from narrows.io.options import ReadOptions, TextOptions
from narrows.io.single_cell.anndata import read_anndata_zarr, read_h5ad
from narrows.io.single_cell.tenx import read_tenx, read_tenx_hdf5
from narrows.io.tables.delimited import open_delimited
from narrows.io.tables.layouts import read_table
from narrows.io.tables.parquet import open_parquet
from narrows.io.text.corpus import Corpus
from narrows.io.text.jsonl import read_jsonl
from narrows.io.text.plain_text import read_files, read_lines
from narrows.model.dataset import InputData
from narrows.wording import counted

# These are the sets of settings that only some formats accept.
TEXT = frozenset(TextOptions.model_fields) - {"snippets"}
MATRIX = frozenset({"row_names", "column_names", "kind", "distance_scale"})
_FIELDS = frozenset({"id_column", "label_column", "group_column"})
_RECORDS = TEXT | _FIELDS | {"text_column"}
_LAYOUT = frozenset({"layout", "feature_column", "count_column", "decimal", "ignore_columns"})
TABLE = _RECORDS | MATRIX | _LAYOUT
_DELIMITED = TABLE | {"delimiter", "header_line", "quotes"}

# A vocabulary may have more names than the matrix has columns. The surplus is refused, dropped, or
# kept as empty columns.
SurplusNames = Literal["refused", "dropped", "columns"]


class Format(NamedTuple):
    """How to recognise and read one input format. Set either `read_all` or `read_one`.

    Attributes:
        patterns: Globs for a file's name, in lower case and without a compression suffix.
        settings: The format-specific settings that this format accepts.
        read_all: Reads all the files of an input together.
        read_one: Reads one file or folder. The matrices of several are stacked.
        sidecars: Maps a file's name to the names of the files that may accompany it, best first,
            by the setting that each stands in for: `row_names`, `column_names` or `labels`.
        is_folder: Whether an input is a folder.
        surplus: What happens to column names beyond the last column of the matrix.
    """

    patterns: tuple[str, ...]
    settings: frozenset[str]
    read_all: Callable[[list[Path], ReadOptions], Corpus | InputData] | None = None
    read_one: Callable[[Path, ReadOptions], InputData] | None = None
    sidecars: Callable[[str], dict[str, list[str]]] = lambda name: {}
    is_folder: bool = False
    surplus: SurplusNames = "refused"


FORMATS = {
    "jsonl": Format(("*.jsonl", "*.ndjson", "*.json"), _RECORDS, read_all=read_jsonl),
    "csv": Format(
        ("*.csv", "*.tsv", "*.tab"), _DELIMITED, read_all=partial(read_table, open_delimited)
    ),
    "parquet": Format(("*.parquet", "*.pq"), TABLE, read_all=partial(read_table, open_parquet)),
    "uci": Format(
        ("docword.*", "*.uci"), MATRIX, read_one=read_uci, sidecars=uci_sidecars, surplus="dropped"
    ),
    "lines": Format(("*.txt", "*.text", "*.md", "*.dict"), TEXT, read_all=read_lines),
    "files": Format((), TEXT, read_all=read_files),
    "mtx": Format(("*.mtx", "*.mm"), MATRIX, read_one=read_matrix_market),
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
    "ldac": Format(
        ("*.ldac", "*.lda-c"), MATRIX, read_one=read_ldac, sidecars=ldac_sidecars, surplus="columns"
    ),
    "10x": Format((), frozenset({"genome"}), read_one=read_tenx, is_folder=True),
    "10x-h5": Format(("*.h5",), frozenset({"genome"}), read_one=read_tenx_hdf5),
    "h5ad": Format(("*.h5ad",), MATRIX | _FIELDS | {"layer"}, read_one=read_h5ad),
    "zarr": Format((), MATRIX | _FIELDS | {"layer"}, read_one=read_anndata_zarr, is_folder=True),
    "narrows": Format((), MATRIX | {"input_sweep"}, read_one=read_stored, is_folder=True),
}
FORMAT_SPECIFIC = frozenset().union(*(format.settings for format in FORMATS.values()))
_ALIASES = {"tsv": "csv", "libsvm": "svmlight", "lda-c": "ldac", "txt": "lines", "text": "lines"}


def known_format(name: str | None) -> str | None:
    """Return the key in `FORMATS` for a format's name or alias, or None if no name is given."""
    name = name and _ALIASES.get(name.lower(), name.lower())
    if name is not None and name not in FORMATS:
        raise InputError(f"There is no format {name!r}. {suggest(name, FORMATS)}")
    return name


def format_of_file(path: PurePath) -> str | None:
    """Return the first format with a pattern that matches the file's name, if there is one."""
    name = uncompressed(path).name.lower()
    matches = (key for key, f in FORMATS.items() if any(fnmatch(name, p) for p in f.patterns))
    return next(matches, None)


def _format_of_folder(folder: Path) -> str | None:
    if (folder / "sweeps").is_dir() and (folder / "zarr.json").is_file():
        return "narrows"
    if (folder / "zarr.json").is_file() or (folder / ".zgroup").is_file():
        return "zarr"
    has_matrix = any(uncompressed(file).name.endswith("matrix.mtx") for file in folder.iterdir())
    return "10x" if has_matrix else None


def choose_format(
    paths: list[Path], given: str | None, source: str, notes: list[str]
) -> tuple[str, list[Path]]:
    """Return the format of an input, and the files or folders to read in that format.

    `given` is the format that the user named, if any, and `source` names the input in messages.
    A sentence is appended to `notes` if files are left out or a folder is read in place of a file.
    """
    first = paths[0]
    if first.is_dir() and (name := given or _format_of_folder(first)) and FORMATS[name].is_folder:
        return name, paths
    if given and FORMATS[given].is_folder:
        raise InputError(f"{source} is a file, but the format {given} is a folder.")
    if len(paths) == 1 and first.is_file():
        is_matrix = uncompressed(first).name == "matrix.mtx"
        if not given and is_matrix and any(first.parent.glob("barcodes.tsv*")):
            notes.append("Read its folder as 10x output. For the file alone, give `format='mtx'`.")
            return "10x", [first.parent]
        if name := given or format_of_file(first):
            return name, paths
        raise InputError(
            f"Cannot tell the format of {source} from its name. "
            f"Give `format` one of: {', '.join(FORMATS)}."
        )
    files = [file for path in paths for file in files_under(path)]
    if not files:
        raise InputError(f"{source} holds no file. Check that it is the right folder.")
    sidecars = {
        uncompressed(file).with_name(other)
        for file in files
        if (format := given or format_of_file(file))
        for others in FORMATS[format].sidecars(uncompressed(file).name).values()
        for other in others
    }
    files = [file for file in files if file not in sidecars] or files
    formats = {file: format_of_file(file) for file in files}
    present = set(formats.values()) - {None}
    if not given and len(present) > 1 and "lines" not in present:
        raise InputError(
            f"{source} holds files of several formats: {', '.join(sorted(map(str, present)))}. "
            "Give `format`, or a pattern such as 'folder/*.csv' in quotes."
        )
    name = given or ("files" if "lines" in present or not present else str(present.pop()))
    wanted = "lines" if name == "files" else name
    chosen = [file for file in files if formats[file] == wanted] or files
    if not given and name == "files" and len(chosen) == 1 < len(files):
        raise InputError(f"{source} holds one text among other files. Name the file to read.")
    if len(chosen) < len(files):
        endings = sorted({ending(file) or "no ending" for file in set(files) - set(chosen)})
        others = counted(len(files) - len(chosen), "file of another kind", "files of other kinds")
        notes.append(f"Left out {others} ({', '.join(endings[:5])}).")
    return name, chosen
