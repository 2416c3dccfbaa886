"""Choosing an input's format, and the files to read, from the names of its files."""

from fnmatch import fnmatch
from pathlib import Path, PurePath

from narrows.errors import InputError
from narrows.io.formats import FORMATS
from narrows.io.locate.files import ending, natural_key, uncompressed
from narrows.io.locate.locations import files_under
from narrows.io.options import ReadOptions
from narrows.io.single_cell.tenx import is_tenx_folder, tenx_folder_below
from narrows.io.tables.references import dialect_of
from narrows.wording import counted

# These hold text, but not as plain text, so no `encoding` would read them.
_DOCUMENTS = {
    ".docx": "Word",
    ".doc": "Word",
    ".odt": "OpenDocument",
    ".pdf": "PDF",
    ".pptx": "PowerPoint",
    ".epub": "EPUB",
}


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
    return "10x" if is_tenx_folder(folder) else None


def _refuse_documents(files: list[Path], source: str) -> None:
    if all(ending(file) in (".bib", ".bibtex") for file in files):
        raise InputError(
            f"{source} is BibTeX, which narrows cannot read. Export the references as RIS or CSV."
        )
    if kinds := sorted({_DOCUMENTS[ending(f)] for f in files if ending(f) in _DOCUMENTS}):
        what = f"is a {kinds[0]} file" if len(files) == 1 else f"holds {' and '.join(kinds)} files"
        raise InputError(
            f"{source} {what}, which narrows cannot read. Convert to .txt first, with a program "
            "such as pandoc or pdftotext."
        )


def _without_sidecars(files: list[Path], given: str | None) -> list[Path]:
    sidecars = {
        uncompressed(file).with_name(other)
        for file in files
        if (format := given or format_of_file(file))
        for others in FORMATS[format].sidecars(uncompressed(file).name).values()
        for other in others
    }
    return [file for file in files if file not in sidecars] or files


def _choose_among(
    files: list[Path], given: str | None, source: str, notes: list[str]
) -> tuple[str, list[Path]]:
    """Return the format of some files, and those of them that are in it."""
    formats = {file: format_of_file(file) for file in files}
    present = set(formats.values()) - {None}
    present = present - {"xlsx"} or present  # A workbook beside other data is often a code book.
    if not given and len(present) > 1 and "lines" not in present:
        raise InputError(
            f"{source} holds files of several formats: {', '.join(sorted(map(str, present)))}. "
            "Give `format`, or a pattern such as 'folder/*.csv' in quotes."
        )
    name = given or ("files" if "lines" in present or not present else str(present.pop()))
    wanted = "lines" if name == "files" else name
    chosen = [file for file in files if formats[file] == wanted] or files
    if not given and name == "files" and len(chosen) == 1 < len(files):
        _refuse_documents(files, source)
        raise InputError(f"{source} holds one text among other files. Name the file to read.")
    _refuse_documents(chosen, source)
    if len(chosen) < len(files):
        endings = sorted({ending(file) or "no ending" for file in set(files) - set(chosen)})
        others = counted(len(files) - len(chosen), "file of another kind", "files of other kinds")
        notes.append(f"Left out {others} ({', '.join(endings[:5])}).")
    # Each of these files is a row with its path for an id, and they go in the order of the ids.
    return name, sorted(chosen) if name == "files" else chosen


def _note_marked(paths: list[Path], format: str, notes: list[str]) -> None:
    """Count the files of a format that were passed over because their names start with _."""
    marked = [file for path in paths for file in path.rglob("_*") if ending(file) != ".txt"]
    if passed := [file for file in marked if format_of_file(file) == format]:
        notes.append(f"Left out {counted(len(passed), 'file')} named like {passed[0].name}.")


def _by_content(name: str, files: list[Path], given: str | None, encoding: str) -> str:
    """Return the format `name`, unless files that are named like prose hold tagged references."""
    is_presumed_prose = not given and name in ("lines", "files")
    return "references" if is_presumed_prose and dialect_of(files[0], encoding) else name


def _refuse_labels_by_position(files: list[Path], labels: str | None, source: str) -> None:
    """Refuse a plain list of labels for files that have two plausible orders."""
    is_list = labels and format_of_file(PurePath(labels.partition("?")[0])) in (None, "lines")
    if is_list and files != sorted(files, key=natural_key):
        raise InputError(
            f"The files of {source} have one order by the alphabet, with 10 before 2, and another "
            "by their numbers, so a list of labels could mean either. Give `labels` a .csv table "
            "of the files' names and their labels."
        )


def choose_format(
    paths: list[Path], given: str | None, source: str, options: ReadOptions, notes: list[str]
) -> tuple[str, list[Path]]:
    """Return the format of an input, and the files or folders to read in that format.

    `given` is the format that the user named, if any, and `source` names the input in messages.
    A sentence is appended to `notes` if files are left out or a folder is read in place of a file.
    """
    first = paths[0]
    if first.is_dir():
        name = given or _format_of_folder(first)
        if name in (None, "10x") and tenx_folder_below(first, options.genome):
            found = [tenx_folder_below(path, options.genome) or path for path in paths]
            if found[0] != first:
                notes.append(f"Read the 10x output in {found[0]}.")
            return "10x", found
        if name and FORMATS[name].is_folder:
            return name, paths
    if given and FORMATS[given].is_folder:
        raise InputError(f"{source} is a file, but the format {given} is a folder.")
    if len(paths) == 1 and first.is_file():
        is_matrix = uncompressed(first).name == "matrix.mtx"
        if not given and is_matrix and any(first.parent.glob("barcodes.tsv*")):
            notes.append("Read its folder as 10x output. For the file alone, give `format='mtx'`.")
            return "10x", [first.parent]
        _refuse_documents(paths, source)
        if name := given or format_of_file(first):
            return _by_content(name, paths, given, options.encoding), paths
        raise InputError(
            f"Cannot tell the format of {source} from its name. "
            f"Give `format` one of: {', '.join(FORMATS)}."
        )
    files = [file for path in paths for file in files_under(path)]
    if not files:
        raise InputError(f"{source} holds no file. Check that it is the right folder.")
    name, chosen = _choose_among(_without_sidecars(files, given), given, source, notes)
    _note_marked([path for path in paths if path.is_dir()], name, notes)
    name = _by_content(name, chosen, given, options.encoding)
    if name == "files":
        _refuse_labels_by_position(chosen, options.labels, source)
    return name, chosen
