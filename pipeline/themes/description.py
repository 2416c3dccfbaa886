"""Describing themes by their sums and a sample of their texts, and a sweep's tree as themes."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray
from scipy.sparse import csr_array

from narrows.io.text.tokens import Tokeniser
from narrows.kernels.arrays import Labels
from narrows.matrix.kinds import FULL_TEXT, MAIN
from narrows.matrix.statistics import row_totals
from narrows.model.summary import Columns, Summary, as_rows, only
from narrows.model.themes import Part, Profile, ThemeState, ThemeTables
from narrows.store.datasets import StoredDataset
from narrows.themes.grouping import grouping
from narrows.themes.names import Evidence, Namer, phrase_names, term_names
from narrows.themes.phrases import Phrases, sample_texts
from narrows.themes.placing import FALSE_ALARMS, Placer, blocks_of, landmark_columns
from narrows.themes.terms import Markers, added, sums_of, top_rows

_WORDLIKE = regex.compile(r"\p{L}|.*\p{L}{3}")  # This leaves out 000, 1st and 13bn.


class Theme(NamedTuple):
    """What a theme has apart from its rows."""

    parent: int
    name: str | None = None  # It gets one when it is next described.
    support: float | None = None


def tree_of(tables: ThemeTables) -> dict[int, Theme]:
    rows = as_rows(tables.themes)
    return {row["theme"]: Theme(row["parent"], row["name"], row["support"]) for row in rows}


def phrases_of(
    datasets: Sequence[StoredDataset], labels: Labels, k: int, columns: Iterable[str]
) -> Phrases | None:
    """Index a sample of each cluster's texts, if they are stored. `labels` spans the data sets."""
    if not all(own.tokeniser and own.artifact.has(f"obs/{FULL_TEXT}") for own in datasets):
        return None
    chunks = chain.from_iterable(own.annotation_chunks(FULL_TEXT) for own in datasets)
    tokeniser = Tokeniser.stored(datasets[0].tokeniser or {})
    return Phrases(sample_texts(chunks, labels, k), tokeniser, [*columns])


def shown_columns(
    dataset: StoredDataset, columns: Iterable[str], phrases: Phrases | None
) -> NDArray[Any]:
    """Mark the columns that may be terms. In text, numbers and parts of addresses may not."""
    is_shown = np.array([not dataset.tokeniser or bool(_WORDLIKE.match(c)) for c in columns], bool)
    is_shown[phrases.fragments() if phrases else []] = False
    is_shown[landmark_columns(dataset)] = False
    return is_shown


def _evidence(markers: Columns, is_shown: NDArray[Any]) -> Evidence:
    fit, terms = (
        only(markers, is_shown[markers["column"]]),
        markers["column"][top_rows(markers, is_shown)],
    )
    bits, columns = np.log2(np.nan_to_num(fit["fold_change"], nan=2)), fit["column"].tolist()
    return Evidence(
        dict(zip(columns, bits.tolist(), strict=True)),
        dict(zip(columns, fit["share_inside"].tolist(), strict=True)),
        set(terms.tolist()),
    )


def tabulate(
    tree: dict[int, Theme], profile: Profile, phrases: Phrases | None = None
) -> ThemeTables:
    """Give every theme its size and terms, and a name if it lacks one, from the lowest id up."""
    ids, index = sorted(tree), {leaf: row for row, leaf in enumerate(profile.leaves.tolist())}
    below: dict[int, list[int]] = {theme: [] for theme in ids}
    for leaf in index.keys() & tree.keys():
        theme = leaf
        while theme >= 0:
            below[theme].append(index[leaf])
            theme = tree[theme].parent
    below = {theme: sorted(rows) for theme, rows in below.items()}
    starts = np.cumsum([0, *map(len, below.values())])
    members = np.ones(starts[-1]), [*chain(*below.values())], starts
    sums, markers = (
        profile.sums.pooled(csr_array(members, (len(ids), len(index)))),
        Markers(profile.sums),
    )
    namer, sizes = (
        Namer([own.name for own in tree.values() if own.name]),
        profile.sums.sizes.tolist(),
    )

    def choices(theme: int, table: Columns, terms: list[str]) -> Iterator[list[str]]:
        if phrases:
            yield from phrase_names(
                phrases, below[theme], sizes, _evidence(table, profile.is_shown)
            )
        yield from term_names(terms)

    names, tables = [], []
    for row, theme in enumerate(ids):
        table = markers.of(sums, row)
        top = only(table, top_rows(table, profile.is_shown))
        terms = profile.columns[top.pop("column")]
        tables.append({"theme": np.full(len(terms), theme), "term": terms} | top)
        names.append(tree[theme].name or namer.name(choices(theme, table, terms.tolist())))
    themes = {"theme": np.array(ids), "parent": np.array([tree[theme].parent for theme in ids])}
    themes |= {"name": np.array(names, object), "size": sums.sizes}
    themes["support"] = np.array([tree[theme].support for theme in ids], float)
    return ThemeTables(
        themes, {n: np.concatenate([table[n] for table in tables]) for n in tables[0]}
    )


def describe_themes(dataset: StoredDataset, summary: Summary, input: str) -> ThemeState:
    """Group and name the leaves of a tree's summary, and calibrate the threshold for outliers."""
    labels, k = summary.labels[-1][dataset.position], int(summary.levels["k"][-1])
    columns, landmarks = dataset.columns, landmark_columns(dataset)
    sums = added(
        sums_of(r.counts, labels[r.span], k, landmarks) for r in blocks_of(dataset, columns)
    )
    phrases, length = phrases_of([dataset], labels, k, columns), row_totals(dataset.matrix(MAIN))
    is_shown = shown_columns(dataset, columns, phrases)
    profile = Profile(np.arange(k), sums, columns, is_shown, float(length[labels >= 0].mean()), 0)
    placement, fits = Placer(profile).describe(blocks_of(dataset, columns), labels)
    profile = profile._replace(
        threshold=float(np.float32(np.quantile(fits[labels >= 0], FALSE_ALARMS)))
    )
    parents, nodes = grouping(summary.nodes)
    supports = summary.nodes["support"][nodes].tolist()
    tree = {theme: Theme(parent, None, supports[theme]) for theme, parent in enumerate(parents)}
    part = Part(dataset.key, PurePath(input).name, len(labels), None, lambda: placement)
    return ThemeState(tabulate(tree, profile, phrases), [part], len(tree), lambda: profile)
