"""Describing a sweep's tree as themes, from one pass over the matrix and a sample of the texts."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray
from scipy.sparse import csr_array

from narrows.io.text.tokens import Tokeniser
from narrows.kernels.arrays import Labels
from narrows.matrix.kinds import FULL_TEXT, MAIN
from narrows.model.summary import Columns, Summary, only
from narrows.model.themes import ThemeTables
from narrows.store.datasets import StoredDataset
from narrows.themes.grouping import grouping
from narrows.themes.names import Evidence, Namer, phrase_names, term_names
from narrows.themes.phrases import Phrases, sample_texts
from narrows.themes.terms import Markers, sums_of, top_rows

_WORDLIKE = regex.compile(r"\p{L}|.*\p{L}{3}")  # This leaves out 000, 1st and 13bn.


def _leaves_below(parents: list[int], leaves: int) -> list[list[int]]:
    below: list[list[int]] = [[] for _ in parents]
    for leaf in range(leaves):
        theme = leaf
        while theme >= 0:
            below[theme].append(leaf)
            theme = parents[theme]
    return below


def _phrases(dataset: StoredDataset, labels: Labels, k: int, columns: list[str]) -> Phrases | None:
    if not (dataset.tokeniser and dataset.artifact.has(f"obs/{FULL_TEXT}")):
        return None
    samples = sample_texts(dataset.annotation_chunks(FULL_TEXT), labels, k)
    return Phrases(samples, Tokeniser.stored(dataset.tokeniser), columns)


def _shown_columns(
    dataset: StoredDataset, columns: list[str], phrases: Phrases | None
) -> NDArray[Any]:
    """Mark the columns that may be terms. In text, numbers and parts of addresses may not."""
    is_shown = np.array([not dataset.tokeniser or bool(_WORDLIKE.match(c)) for c in columns], bool)
    is_shown[phrases.fragments() if phrases else []] = False
    return is_shown


def describe_themes(dataset: StoredDataset, summary: Summary) -> ThemeTables:
    """Group the leaves of a tree's summary, and give every theme its terms and its name."""
    labels, k = summary.labels[-1][dataset.position], int(summary.levels["k"][-1])
    parents, nodes = grouping(summary.nodes)
    below, columns = _leaves_below(parents, k), dataset.columns[: dataset.own_columns].tolist()
    of_leaves = sums_of(dataset.matrix(MAIN), labels, k, len(columns))
    starts = np.cumsum([0, *map(len, below)])
    sums = of_leaves.pooled(csr_array((np.ones(starts[-1]), [*chain(*below)], starts)))
    markers, phrases = Markers(of_leaves), _phrases(dataset, labels, k, columns)
    is_shown, namer = _shown_columns(dataset, columns, phrases), Namer()

    def choices(theme: int, table: Columns, terms: list[str]) -> Iterator[list[str]]:
        if phrases:
            fit = only(table, is_shown[table["column"]])
            bits = np.log2(np.nan_to_num(fit["fold_change"], nan=2))
            shown, top = fit["column"].tolist(), table["column"][top_rows(table, is_shown)]
            facts = (
                dict(zip(shown, own.tolist(), strict=True)) for own in (bits, fit["share_inside"])
            )
            known = Evidence(next(facts), next(facts), set(top.tolist()))
            yield from phrase_names(phrases, below[theme], sums.sizes.tolist(), known)
        yield from term_names(terms)

    names, tables = [], []
    for theme in range(len(parents)):  # The leaves choose first, from the largest down.
        table = markers.of(sums, theme)
        top = only(table, top_rows(table, is_shown))
        terms = dataset.columns[top.pop("column")]
        tables.append({"theme": np.full(len(terms), theme), "term": terms} | top)
        names.append(namer.name(choices(theme, table, terms.tolist())))
    themes = {"theme": np.arange(len(parents)), "parent": np.array(parents)}
    themes |= {"name": np.array(names, object), "size": sums.sizes}
    joined = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    return ThemeTables(themes | {"support": summary.nodes["support"][nodes]}, joined)
