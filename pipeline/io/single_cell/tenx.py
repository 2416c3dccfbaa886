"""The readers of 10x Genomics' genes x cells matrices, in a folder or HDF5. Cells become rows."""

import re
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from narrows.errors import InputError, suggest
from narrows.io.locate.files import read_names, uncompressed
from narrows.io.matrices.compressed import read_sparse
from narrows.io.matrices.hdf5 import open_hdf5
from narrows.io.matrices.matrix_market import read_matrix_market
from narrows.io.matrices.name_lists import listed_fields
from narrows.io.options import ReadOptions
from narrows.matrix.coo import CooStream
from narrows.matrix.scratch.staging import Staging
from narrows.model.dataset import InputData
from narrows.wording import counted

GENES = "Gene Expression"
_BARCODES = "*barcodes.tsv*"
_NAMES = {
    "matrix": ("matrix.mtx",),
    "barcodes": ("barcodes.tsv",),
    "features": ("features.tsv", "genes.tsv"),
}


def is_tenx_folder(folder: Path) -> bool:
    return any(uncompressed(file).name.endswith("matrix.mtx") for file in folder.iterdir())


def tenx_folder_below(folder: Path, genome: str | None) -> Path | None:
    """Return the folder itself if it is 10x output, or else the only such folder within it.

    Cell Ranger writes a folder for each genome, and one each for the raw and the filtered matrix.
    """
    if not folder.is_dir():
        return None
    if is_tenx_folder(folder):
        return folder
    below = (file.parent for depth in (1, 2, 3) for file in folder.glob("*/" * depth + _BARCODES))
    found = sorted({inner for inner in below if is_tenx_folder(inner)})
    chosen = [inner for inner in found if inner.name == genome] or found
    if len(chosen) > 1:
        names = ", ".join(str(inner.relative_to(folder)) for inner in chosen[:10])
        raise InputError(
            f"{folder} holds {len(chosen)} folders of 10x output: {names}. Name one, or its "
            f"`genome`. To stack samples, give a pattern such as '{folder}/*/' in quotes."
        )
    return chosen[0] if chosen else None


def tenx_files(folder: Path) -> dict[str, Path]:
    """Return the matrix, barcodes and features files of a 10x folder, by those keys.

    A name may have a prefix, as in downloads from GEO. If a file is there both plain and
    compressed, the plain one is used.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Name the folder that holds matrix.mtx.")
    visible = [file for file in sorted(folder.iterdir(), reverse=True) if file.name[0] != "."]
    plain = {uncompressed(file).name: file for file in visible if file.is_file()}
    files = {}
    for role, endings in _NAMES.items():
        found = [file for name, file in plain.items() if name.endswith(endings)]
        if len(found) != 1:
            raise InputError(
                f"{folder} is read as 10x output, but it holds {len(found)} files like "
                f"{' or '.join(endings)}. Name a file, or a folder with one sample's matrix.mtx, "
                "barcodes.tsv and features.tsv."
            )
        files[role] = found[0]
    return files


def read_tenx(folder: Path, options: ReadOptions, staging: Staging) -> InputData:
    if options.genome not in (None, folder.name):
        raise InputError(f"{folder} has no folder for the genome {options.genome!r}.")
    files = tenx_files(folder)
    barcodes = listed_fields(read_names(files["barcodes"], options.encoding))
    features = listed_fields(read_names(files["features"], options.encoding))
    matrix = read_matrix_market(files["matrix"], options, staging).values
    if features and len(features[0]) == 1 and re.search("[,;]", features[0][0]):
        raise InputError(f"{files['features']} has commas or semicolons for tabs. Save it as TSV.")
    names = [fields[:2][-1] for fields in features]
    types = ["".join(f[2:3]) for f in features]
    return _cells(files["matrix"], matrix, [fields[0] for fields in barcodes], names, types)


def read_tenx_hdf5(path: Path, options: ReadOptions) -> InputData:
    """Read Cell Ranger's HDF5 file.

    Versions 3 and later write it in the group `matrix`. Version 2 writes a group for each genome.
    """
    with open_hdf5(path) as file:
        groups = [name for name in file if f"{name}/barcodes" in file]
        if not groups:
            raise InputError(
                f"{path} holds no matrix in the layout of 10x Genomics. "
                "For AnnData, give `format='h5ad'`."
            )
        if len(groups) > 1 and options.genome is None:
            choices = " or ".join(f"`genome={name!r}`" for name in groups)
            raise InputError(f"{path} holds a matrix for each of its genomes. Give {choices}.")
        group = file[options.genome if options.genome in groups else groups[0]]

        def texts(*names: str) -> list[str]:
            present = [name for name in names if name in group]
            return group[present[0]].asstr("utf-8")[:].tolist() if present else []

        matrix = read_sparse(group, "csc", group["shape"][:].tolist(), path)
        names = texts("features/name", "gene_names")
        types = texts("features/feature_type")
        if options.genome in (None, *groups):
            return _cells(path, matrix, texts("barcodes"), names, types)
        genomes = texts("features/genome")
        if options.genome not in genomes:
            known = dict.fromkeys(filter(None, genomes or groups))
            hint = suggest(str(options.genome), known)
            raise InputError(f"{path} has no genome {options.genome!r}. {hint}")
        is_own = np.array(genomes) == options.genome
        return _cells(path, matrix, texts("barcodes"), names, types, is_own)


def _cells(
    path: Path,
    matrix: CooStream,
    barcodes: list[str],
    names: list[str],
    types: Sequence[str],
    is_in_genome: NDArray[np.bool_] | None = None,
) -> InputData:
    """Return the matrix as cells x genes, without features of other types such as antibodies."""
    if matrix.shape == (len(names), len(barcodes)):
        matrix = matrix.transposed()
    elif matrix.shape != (len(barcodes), len(names)):
        raise InputError(
            f"{path} is {matrix.shape[0]:,} x {matrix.shape[1]:,}, but it comes with "
            f"{len(names):,} features and {len(barcodes):,} barcodes. All must be of one sample, "
            "and the two lists have no header."
        )
    notes, kept = [], np.ones(len(names), bool)
    is_gene = np.array([kind.lower().split() == GENES.lower().split() for kind in types], bool)
    if is_gene.any() and not is_gene.all():  # Antibody counts would swamp the genes'.
        notes.append(f"Left out {counted((~is_gene).sum(), 'feature')} other than {GENES}.")
        kept = is_gene
    if is_in_genome is not None and (others := (kept & ~is_in_genome).sum()):
        notes.append(f"Left out {counted(others, 'gene')} of other genomes.")
        kept = kept & is_in_genome
    if not kept.all():
        names = list(compress(names, kept))
        matrix = matrix.with_columns(np.where(kept, np.cumsum(kept) - 1, -1), len(names))
    return InputData(matrix, rows={"id": barcodes}, columns=names, notes=notes)
