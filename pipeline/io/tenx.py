"""A 10x Genomics folder: a genes x cells matrix, its barcodes and its features. Cells are rows."""

from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from narrows.io.corpus import Mapper
from narrows.io.files import read_names, uncompressed
from narrows.io.matrix_market import read_matrix_market
from narrows.io.options import ReadOptions
from narrows.model.dataset import Reading
from narrows.model.errors import InputError

GENES = "Gene Expression"
_NAMES = {
    "matrix": ("matrix.mtx",),
    "barcodes": ("barcodes.tsv",),
    "features": ("features.tsv", "genes.tsv"),
}


def tenx_files(folder: Path) -> dict[str, Path]:
    """A name may have a prefix, as at GEO. A file's compressed copy beside it is passed over."""
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Name the folder that holds matrix.mtx.")
    visible = [file for file in sorted(folder.iterdir(), reverse=True) if file.name[0] != "."]
    plain = {uncompressed(file).name: file for file in visible if file.is_file()}
    files = {}
    for role, endings in _NAMES.items():
        found = [file for name, file in plain.items() if name.endswith(endings)]
        if len(found) != 1:
            raise InputError(
                f"{folder} is a folder, so it is read as 10x output, but it holds {len(found)} "
                f"files like {' or '.join(endings)}. Name a file, or a folder with one sample's "
                "matrix.mtx, barcodes.tsv and features.tsv."
            )
        files[role] = found[0]
    return files


def read_tenx(folder: Path, options: ReadOptions, mapper: Mapper) -> Reading:
    files = tenx_files(folder)
    barcodes, features = (
        [line.split("\t") for line in read_names(str(files[role]), options.encoding)]
        for role in ("barcodes", "features")
    )
    matrix = read_matrix_market(files["matrix"], options, mapper).values
    if matrix.shape == (len(features), len(barcodes)):
        matrix = matrix.T
    elif matrix.shape != (len(barcodes), len(features)):
        raise InputError(
            f"{files['matrix']} is {matrix.shape[0]:,} x {matrix.shape[1]:,}, but the folder has "
            f"{len(features):,} features and {len(barcodes):,} barcodes. The three files must be "
            "of one sample, and the two lists have no header."
        )
    names, notes = [fields[:2][-1] for fields in features], []
    genes = np.flatnonzero([fields[2:3] == [GENES] for fields in features])
    if 0 < len(genes) < len(features):  # Antibody counts would swamp the genes'.
        matrix, names = csr_array(matrix)[:, genes], [names[j] for j in genes]
        notes.append(f"Left out {len(features) - len(genes):,} features that are not {GENES}.")
    return Reading(matrix, rows={"id": [b[0] for b in barcodes]}, columns=names, notes=notes)
