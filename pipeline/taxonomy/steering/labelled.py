"""The column of an input in which people have given some rows their themes."""

from collections.abc import Iterator, Mapping

import numpy as np

from narrows.errors import InputError, suggest
from narrows.io.other_columns import field_of, unpack_fields
from narrows.io.text.corpus import MISSING
from narrows.kernels.arrays import Labels
from narrows.matrix.kinds import FIELDS
from narrows.model.taxonomy import TOP, State
from narrows.store.datasets import StoredDataset
from narrows.taxonomy.mixture import CELLS
from narrows.taxonomy.placing import Rows
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import as_name


def labels_in(dataset: StoredDataset, block: int, column: str) -> list[str]:
    """Return the label of each row of a block, or "" if it has none."""
    span = dataset.spans[block]
    values = field_of(dataset.annotation_in(FIELDS, span) or (), column)
    if values is None:
        return [""] * (span.stop - span.start)
    return ["" if value in MISSING else as_name(value) for value in values]


def require_column(dataset: StoredDataset, column: str) -> None:
    known: set[str] = set()
    for span in dataset.spans:
        packed = dataset.annotation_in(FIELDS, span) or ()
        if field_of(packed, column) is not None:
            return
        known.update(unpack_fields(packed))
    hint = (
        suggest(column, sorted(known))
        if known
        else "It has none, or they are not kept, as with `keep_columns=False` or `snippets=False`."
    )
    raise InputError(f"`codebook` names no file, and the input has no column {column!r}. {hint}")


def numbered(labels: list[str], number_of: Mapping[str, int]) -> Labels:
    """Look some labels up, in any case. One that is not known gets -1."""
    return np.array([number_of.get(label.casefold(), -1) for label in labels], np.int32)


def _themes_by_label(state: State) -> dict[str, int]:
    themes = state.themes.items()
    codes = ((code, id) for id, theme in themes for code in (theme.code, *theme.merged_codes))
    return {code.casefold(): id for code, id in codes if code}


def given_themes(state: State, dataset: StoredDataset, block: int) -> Labels | None:
    """Return the theme that each row of a block is labelled with, if the themes have a column."""
    if not state.labelled_by:
        return None
    return numbered(labels_in(dataset, block, state.labelled_by), _themes_by_label(state))


def best_leaves(taxonomy: Taxonomy, rows: Rows, groups: list[int]) -> Iterator[int]:
    """Yield each row's best leaf within a given theme, which may have been divided."""
    step = max(1, CELLS // len(taxonomy.state.leaves))
    for start in range(0, len(groups), step):
        themes, scores = taxonomy.scores(rows.only(slice(start, start + step)))
        for group, own in zip(groups[start : start + step], scores, strict=True):
            score_of = dict(zip(themes.tolist(), own.tolist(), strict=True))
            yield max(taxonomy.state.leaves_below[group], key=lambda leaf: score_of.get(leaf, 0))


def given_leaves(
    taxonomy: Taxonomy, dataset: StoredDataset, block: int, rows: Rows
) -> Labels | None:
    """Do as `given_themes`, but put a row whose theme was split into one of its parts."""
    given = given_themes(taxonomy.state, dataset, block)
    if given is not None:
        divided = np.flatnonzero(np.isin(given, list(taxonomy.state.children.keys() - {TOP})))
        given[divided] = list(best_leaves(taxonomy, rows.only(divided), given[divided].tolist()))
    return given


def unknown_labels(state: State, dataset: StoredDataset) -> list[str]:
    """List the labels of a data set that no theme has."""
    blocks = range(len(dataset.spans)) if state.labelled_by else ()
    labels = {label for block in blocks for label in labels_in(dataset, block, state.labelled_by)}
    known = {"", *_themes_by_label(state)}
    return sorted(label for label in labels if label.casefold() not in known)
