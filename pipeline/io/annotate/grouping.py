"""Grouping rows by the input or the file that they were read from."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path, PurePath
from typing import Any

from narrows.io.locate.files import uncompressed
from narrows.io.text.documents import Corpus, Documents, Piece
from narrows.matrix.kinds import GROUP
from narrows.model.dataset import InputData


def _names(places: list[str]) -> list[str]:
    """Return short distinct names, such as old and new for data/old.csv.gz and data/new.csv.gz."""
    paths = [PurePath(place) for place in places]
    for names in [uncompressed(path).stem for path in paths], [path.parent.name for path in paths]:
        if len(set(names)) == len(names) and all(names):
            return names
    return places


def groups_of(inputs: Mapping[str, list[Path]], by: str | None) -> dict[Path, str]:
    """Return the group of each file. `by` is "input", "file", or None for no groups."""
    if not by:
        return {}
    if by == "file":
        inputs = {str(path): [path] for paths in inputs.values() for path in paths}
    named = zip(_names(list(inputs)), inputs.values(), strict=True)
    return {path: name for name, paths in named for path in paths}


def in_group(reading: Any, group: str | None) -> InputData:
    """Put every row of a matrix in `group`, if one is given, and return the matrix."""
    assert isinstance(reading, InputData)
    if group:
        reading.rows[GROUP] = [group] * reading.values.shape[0]
    return reading


def _grouped(piece: Piece, groups: Mapping[Path, str], notes: list[str]) -> Iterator[Documents]:
    for some in piece(notes):
        group = {GROUP: [groups[some.path]] * len(some.texts)}
        yield some._replace(annotations=some.annotations | group)


def in_groups(corpus: Corpus, groups: Mapping[Path, str]) -> Corpus:
    """Return the corpus with each document in the group of its file."""
    if not groups:
        return corpus
    return corpus._replace(pieces=(partial(_grouped, piece, groups) for piece in corpus.pieces))
