"""Every input format, and which one a name stands for."""

from collections.abc import Callable
from fnmatch import fnmatch
from functools import partial
from pathlib import Path, PurePath
from typing import NamedTuple

from narrows.errors import InputError, suggest
from narrows.io.annotate.naming import Spare
from narrows.io.locate.files import ending, uncompressed
from narrows.io.locate.locations import files_under
from narrows.io.matrices.anndata import read_anndata_zarr, read_h5ad
from narrows.io.matrices.cluto import beside_cluto, read_cluto
from narrows.io.matrices.ldac import beside_ldac, read_ldac
from narrows.io.matrices.matrix_market import read_matrix_market
from narrows.io.matrices.npz import read_npy, read_npz
from narrows.io.matrices.stored import read_stored
from narrows.io.matrices.svmlight import read_svmlight
from narrows.io.matrices.tenx import read_tenx, read_tenx_hdf5
from narrows.io.matrices.uci import beside_uci, read_uci
from narrows.io.options import ReadOptions, TextOptions
from narrows.io.tables.delimited import open_delimited
from narrows.io.tables.layouts import read_table
from narrows.io.tables.parquet import open_parquet
from narrows.io.text.corpus import Corpus
from narrows.io.text.jsonl import read_jsonl
from narrows.io.text.plain_text import read_files, read_lines
from narrows.model.dataset import InputData
from narrows.wording import counted

# The settings that only some inputs take.
TEXT = frozenset(TextOptions.model_fields) - {"snippets"}
MATRIX = frozenset({"row_names", "column_names", "kind", "distance_scale"})
_FIELDS = frozenset({"id_column", "label_column", "group_column"})
TABLE = (
    TEXT
    | MATRIX
    | _FIELDS
    | {"text_column", "layout", "feature_column", "count_column", "decimal", "ignore_columns"}
)
_DELIMITED = TABLE | {"delimiter", "header_line", "quotes"}


class Format(NamedTuple):
    names: tuple[str, ...]  # patterns, for a name in lower case and without its compression
    settings: frozenset[str]
    read_all: Callable[[list[Path], ReadOptions], Corpus | InputData] | None = None
    read_one: Callable[[Path, ReadOptions], InputData] | None = None  # Several files are stacked.
    # The names of the files that may lie beside one, by the setting that each stands in for.
    beside: Callable[[str], dict[str, list[str]]] = lambda name: {}
    is_folder: bool = False
    spare: Spare = "refused"


FORMATS = {
    "jsonl": Format(
        ("*.jsonl", "*.ndjson", "*.json"), TEXT | _FIELDS | {"text_column"}, read_jsonl
    ),
    "csv": Format(("*.csv", "*.tsv", "*.tab"), _DELIMITED, partial(read_table, open_delimited)),
    "parquet": Format(("*.parquet", "*.pq"), TABLE, partial(read_table, open_parquet)),
    "uci": Format(("docword.*", "*.uci"), MATRIX, None, read_uci, beside_uci, spare="dropped"),
    "lines": Format(("*.txt", "*.text", "*.md", "*.dict"), TEXT, read_lines),
    "files": Format((), TEXT, read_files),
    "mtx": Format(("*.mtx", "*.mm"), MATRIX, None, read_matrix_market),
    "npz": Format(("*.npz",), MATRIX, None, read_npz),
    "npy": Format(("*.npy",), MATRIX, None, read_npy),
    "svmlight": Format(
        ("*.svm", "*.svmlight", "*.libsvm"), MATRIX, None, read_svmlight, spare="columns"
    ),
    "cluto": Format(("*.mat",), MATRIX, None, read_cluto, beside_cluto),
    "ldac": Format(("*.ldac", "*.lda-c"), MATRIX, None, read_ldac, beside_ldac, spare="columns"),
    "10x": Format((), frozenset(), None, read_tenx, is_folder=True),
    "10x-h5": Format(("*.h5",), frozenset(), None, read_tenx_hdf5),
    "h5ad": Format(("*.h5ad",), MATRIX | _FIELDS | {"layer"}, None, read_h5ad),
    "zarr": Format((), MATRIX | _FIELDS | {"layer"}, None, read_anndata_zarr, is_folder=True),
    "narrows": Format((), MATRIX | {"input_sweep"}, None, read_stored, is_folder=True),
}
PARTICULAR = frozenset().union(*(known.settings for known in FORMATS.values()))
_ALIASES = {"tsv": "csv", "libsvm": "svmlight", "lda-c": "ldac", "txt": "lines", "text": "lines"}


def known_format(name: str | None) -> str | None:
    name = name and _ALIASES.get(name.lower(), name.lower())
    if name is not None and name not in FORMATS:
        raise InputError(f"There is no format {name!r}. {suggest(name, FORMATS)}")
    return name


def format_of_file(path: PurePath) -> str | None:
    name = uncompressed(path).name.lower()
    return next((key for key, f in FORMATS.items() if any(fnmatch(name, p) for p in f.names)), None)


def _format_of_folder(folder: Path) -> str | None:
    if (folder / "sweeps").is_dir() and (folder / "zarr.json").is_file():
        return "narrows"
    if (folder / "zarr.json").is_file() or (folder / ".zgroup").is_file():
        return "zarr"
    return (
        "10x"
        if any(uncompressed(f).name.endswith("matrix.mtx") for f in folder.iterdir())
        else None
    )


def choose(
    paths: list[Path], given: str | None, source: str, notes: list[str]
) -> tuple[str, list[Path]]:
    """The format, and the files or folders to read in it."""
    if (
        paths[0].is_dir()
        and (name := given or _format_of_folder(paths[0]))
        and FORMATS[name].is_folder
    ):
        return name, paths
    if given and FORMATS[given].is_folder:
        raise InputError(f"{source} is a file, but the format {given} is a folder.")
    if len(paths) == 1 and paths[0].is_file():
        if (
            not given
            and uncompressed(paths[0]).name == "matrix.mtx"
            and any(paths[0].parent.glob("barcodes.tsv*"))
        ):
            notes.append("Read its folder as 10x output. For the file alone, give `format='mtx'`.")
            return "10x", [paths[0].parent]
        if name := given or format_of_file(paths[0]):
            return name, paths
        raise InputError(
            f"Cannot tell the format of {source} from its name. "
            f"Give `format` one of: {', '.join(FORMATS)}."
        )
    files = [file for path in paths for file in (files_under(path) if path.is_dir() else [path])]
    if not files:
        raise InputError(f"{source} holds no file. Check that it is the right folder.")
    beside = {
        uncompressed(file).with_name(other)
        for file in files
        if (own := given or format_of_file(file))
        for others in FORMATS[own].beside(uncompressed(file).name).values()
        for other in others
    }
    files = [file for file in files if file not in beside] or files
    kinds = {file: format_of_file(file) for file in files}
    present = set(kinds.values()) - {None}
    if not given and len(present) > 1 and "lines" not in present:
        raise InputError(
            f"{source} holds files of several formats: {', '.join(sorted(map(str, present)))}. "
            "Give `format`, or a pattern such as 'folder/*.csv' in quotes."
        )
    name = given or ("files" if "lines" in present or not present else str(present.pop()))
    chosen = [
        file for file in files if kinds[file] == ("lines" if name == "files" else name)
    ] or files
    if not given and name == "files" and len(chosen) == 1 < len(files):
        raise InputError(f"{source} holds one text among other files. Name the file to read.")
    if len(chosen) < len(files):
        left = sorted({ending(file) or "no ending" for file in set(files) - set(chosen)})
        others = counted(len(files) - len(chosen), "file of another kind", "files of other kinds")
        notes.append(f"Left out {others} ({', '.join(left[:5])}).")
    return name, chosen
