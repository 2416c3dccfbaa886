"""Turning the clusters of a fit into the themes of a codebook, and those that it lacks."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from narrows.errors import InputError
from narrows.kernels.arrays import Ints, Labels
from narrows.matrix.alignment import number_those, relabelled
from narrows.matrix.blocked import in_memory
from narrows.model.sweep import MOST_CODES, Code, Codebook
from narrows.model.taxonomy import BY_CODEBOOK, TOP, Theme
from narrows.store.datasets import StoredDataset
from narrows.store.taxonomy.layers import Lessons
from narrows.taxonomy.markers import typical_of
from narrows.taxonomy.mixture import Mixture, background_of, distributions, summed
from narrows.taxonomy.placing import Alignment
from narrows.taxonomy.steering.filling import Seeds, filled
from narrows.taxonomy.steering.labelled import labels_in, numbered
from narrows.taxonomy.steering.texts import Counted, TextCounter
from narrows.wording import NAME_RULE, is_name

CELLS = 2**22  # of rows by themes, that are compared with the names
LEAST_ROWS, MOST_ROWS = 5000, 50_000
MOST_NONZEROS = 2**23
LABELLED_SEEDS = 20  # the rows of a label that stand for it


class Coded(NamedTuple):
    """The leaves count from 0, and the groups follow them."""

    themes: dict[int, Theme]
    labels: Labels  # of the fitted rows, in stored order
    lessons: Lessons


def seed_texts(name: str, description: str) -> list[str]:
    """Return what stands for a name, besides its examples."""
    return [name.replace("_", " "), *filter(None, [description])]


def sample_size(rows: int, nonzeros: int, themes: int) -> int:
    """Return how many of a data set's first rows are compared with some names."""
    wanted = min(MOST_ROWS, max(LEAST_ROWS, CELLS // themes))
    return min(rows, wanted, max(1000, MOST_NONZEROS * rows // max(1, nonzeros)))


def _coded_theme(code: Code) -> Theme:
    description = code["description"]
    theme = Theme(TOP, code["name"], BY_CODEBOOK, description, code=code["name"])
    return theme._replace(is_description_given=bool(description))


class _Labelled(NamedTuple):
    """The labels of a column, and the first few rows that have each."""

    labels: list[str]
    rows: csr_array
    names: Labels  # each row's place among the labels
    numbers: Ints


def _labelled(source: Alignment, column: str) -> _Labelled:
    dataset = source.dataset
    place_of: dict[str, int] = {}
    labels: list[str] = []
    counts = np.zeros(MOST_CODES, int)
    found = []
    for block, span in enumerate(dataset.spans):
        chosen = {}
        for row, label in enumerate(labels_in(dataset, block, column)):
            if label and label.casefold() not in place_of:
                place_of[label.casefold()] = len(labels)
                labels.append(label)
            if len(labels) > MOST_CODES:
                raise InputError(f"The column {column!r} has more than {MOST_CODES:,} labels.")
            if label and counts[place_of[label.casefold()]] < LABELLED_SEEDS:
                chosen[row] = place_of[label.casefold()]
                counts[chosen[row]] += 1
        if chosen:
            rows = list(chosen)
            counted = source.rows(block).counts[rows]
            found.append((counted, list(chosen.values()), dataset.position_in(span)[rows]))
    if not labels:
        raise InputError(
            f"The column {column!r} is blank in every row. Label some, or name another."
        )
    rows, names, numbers = zip(*found, strict=True)
    places = np.concatenate(names).astype(np.int32)
    return _Labelled(labels, vstack(rows, format="csr"), places, np.concatenate(numbers))


def _theme_of_label(label: str, column: str) -> Theme:
    """A label that is a number would be taken for an id, so it is named with its column."""
    name = label if is_name(label) else f"{column} {label}"
    if not is_name(name):
        raise InputError(f"The column {column!r} has the label {label[:60]!r}. {NAME_RULE}")
    return Theme(TOP, name, BY_CODEBOOK, code=label)


def _seeds_of_codes(codes: list[Code], counter: TextCounter) -> Seeds:
    texts = [[*seed_texts(code["name"], code["description"]), *code["examples"]] for code in codes]
    names = np.repeat(np.arange(len(codes), dtype=np.int32), [*map(len, texts)])
    return Seeds(counter.count([text for own in texts for text in own]), names)


def _seeds_of_rows(labelled: _Labelled) -> Seeds:
    lengths = labelled.rows.sum(axis=1)
    return Seeds(Counted(labelled.rows, lengths, np.zeros(len(lengths)), None), labelled.names)


def _given_labels(dataset: StoredDataset, column: str, leaves: list[Theme], count: int) -> Labels:
    """Return the place among some leaves of the label of each of the first rows, or -1."""
    if not column:
        return np.full(count, -1, np.int32)
    place_of = {theme.code.casefold(): place for place, theme in enumerate(leaves)}
    blocks = dataset.blocks_with(count)
    return np.concatenate([numbered(labels_in(dataset, b, column), place_of) for b in blocks])[
        :count
    ]


def _labels_of_all(source: Alignment, rows: csr_array, labels: Labels, fitted: int) -> Labels:
    """Give the other rows that were fitted the themes that suit them best."""
    if len(labels) == fitted:
        return labels
    shares = distributions(rows)
    background = background_of(shares.sum(axis=0), rows.sum() / len(labels), rows.nnz)
    mixture = Mixture(summed(shares, labels, int(labels.max()) + 1), background)
    blocks = source.dataset.blocks_with(fitted)
    best = np.concatenate([mixture.choose(source.rows(block).counts).best for block in blocks])
    return np.append(labels, best[len(labels) : fitted])


def _discovered(clusters: Mapping[int, Theme], kept: list[int]) -> dict[int, Theme]:
    """Return some leaves of a fit's tree, and then the groups that still hold several themes."""
    below: dict[int, set[int]] = {}
    for theme in kept:
        while theme != TOP:
            below.setdefault(clusters[theme].parent, set()).add(theme)
            theme = clusters[theme].parent
    groups = sorted(group for group in below if group != TOP and len(below[group]) > 1)
    themes = {}
    for theme in [*kept, *groups]:
        parent = clusters[theme].parent
        while parent != TOP and parent not in groups:
            parent = clusters[parent].parent
        themes[theme] = clusters[theme]._replace(parent=parent)
    return themes


def _tree(
    leaves: list[Theme], codes: list[Code], clusters: Mapping[int, Theme], kept: list[int]
) -> dict[int, Theme]:
    """Number the codebook's leaves, the clusters that are kept, and then the groups of each."""
    discovered = _discovered(clusters, kept)
    ids = {old: new for new, old in enumerate(discovered, len(leaves))} | {TOP: TOP}
    themes = dict(enumerate(leaves))
    themes |= {ids[old]: own._replace(parent=ids[own.parent]) for old, own in discovered.items()}
    id_of = {theme.code: id for id, theme in enumerate(leaves)}
    for code in codes:
        if code["name"] not in id_of:
            id_of[code["name"]] = len(themes)
            themes[len(themes)] = _coded_theme(code)
    for code in codes:
        id = id_of[code["name"]]
        themes[id] = themes[id]._replace(parent=id_of.get(code["parent"], TOP))
    return themes


def coded(
    codebook: Codebook,
    whole: StoredDataset,
    counter: TextCounter,
    clusters: Mapping[int, Theme],
    labels: Labels,
    fewest: int,
) -> Coded:
    """Fill a codebook, given the tree of a fit and the labels of a data set's first rows."""
    source = Alignment.of(whole, whole, whole.columns)
    codes, column = codebook["codes"], codebook["column"]
    if column:
        labelled = _labelled(source, column)
        leaves = [_theme_of_label(label, column) for label in labelled.labels]
        seeds = _seeds_of_rows(labelled)
        numbers = labelled.numbers
    else:
        parents = {code["parent"] for code in codes}
        of_leaves = [code for code in codes if code["name"] not in parents]
        leaves = [*map(_coded_theme, of_leaves)]
        seeds = _seeds_of_codes(of_leaves, counter)
        numbers = np.full(len(seeds.names), -1)
    fitted = min(len(labels), whole.distinct)
    nonzeros = whole.metadata["nonzeros"] * fitted // whole.rows
    count = sample_size(fitted, nonzeros, len(leaves) + len(clusters))
    rows = source.first_rows(count)
    found = filled(
        rows,
        labels[:count],
        seeds,
        whole,
        given=_given_labels(whole, column, leaves, count),
        stay=None if codebook["discovers"] else False,
        fewest=fewest * count // fitted,
    )
    if found.max() < 0:
        raise InputError(
            "No row matches any name of the codebook. Add descriptions or examples in the rows' "
            "own words, or give `embed=True`."
        )
    sizes = np.bincount(found[found >= 0], minlength=len(leaves))
    is_kept = (sizes > 0) | (np.arange(len(sizes)) < len(leaves))
    found = relabelled(found, number_those(is_kept))
    kept = np.flatnonzero(is_kept[len(leaves) :]).tolist()
    themes = _tree(leaves, codes, clusters, kept)

    sums = summed(distributions(rows), found, int(found.max()) + 1)
    positions = whole.position_in(slice(0, count))
    typical = typical_of(in_memory(rows, "counts"), found, sums, sums.sum(axis=0))
    for leaf, places in enumerate(typical):
        themes[leaf] = themes[leaf]._replace(
            examples=tuple(positions[places[places >= 0]].tolist())
        )
    every = np.full(len(labels), -1, np.int32)
    every[:fitted] = _labels_of_all(source, rows, found, fitted)
    lessons = Lessons(seeds.names, distributions(seeds.counted.rows), numbers)
    return Coded(themes, every, lessons)
