"""Groups of rows that come from where they were read: an input or a file each."""

from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

from narrows.io.locate.files import uncompressed
from narrows.io.text.corpus import Corpus
from narrows.matrix.kinds import GROUP
from narrows.model.dataset import InputData


def _names(places: list[str]) -> list[str]:
    """As short as keeps them apart: old and new, for data/old.jsonl.gz and data/new.jsonl.gz."""
    paths = [PurePath(place) for place in places]
    for names in [uncompressed(path).stem for path in paths], [path.parent.name for path in paths]:
        if len(set(names)) == len(names) and all(names):
            return names
    return places


def groups_of(inputs: Mapping[str, list[Path]], by: str | None) -> dict[Path, str]:
    parts = (
        inputs
        if by == "input"
        else {str(path): [path] for paths in inputs.values() for path in paths}
    )
    named = zip(_names(list(parts)), parts.values(), strict=True)
    return {path: name for name, paths in named for path in paths} if by else {}


def in_group(reading: Any, group: str | None) -> InputData:
    assert isinstance(reading, InputData)
    if group:
        reading.rows[GROUP] = [group] * reading.values.shape[0]
    return reading


def in_groups(corpus: Corpus, groups: Mapping[Path, str]) -> Corpus:
    if not groups:
        return corpus
    documents = (
        d._replace(annotations=d.annotations | {GROUP: groups[d.path]}) for d in corpus.documents
    )
    return corpus._replace(documents=documents)
