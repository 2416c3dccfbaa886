"""Clusters as analogies between groups of rows.

A cluster's rows in one group are called a part. An analogy describes each part of a cluster, and
what the parts have in common.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from narrows.errors import InputError
from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import cluster_sums
from narrows.matrix.kinds import GROUP, MAIN
from narrows.matrix.statistics import has_distribution_rows, row_totals
from narrows.model.summary import Columns, as_columns
from narrows.query.reader import SweepReader
from narrows.store.datasets import StoredDataset
from narrows.taxonomy.markers import marker_scores, top_terms, typical_rows, typical_weights
from narrows.wording import SEPARATOR

MOST_GROUPS = 24
WORDS = 12  # the number of words that are listed for a part
PRESENT = 0.2  # a part counts if it has at least this share of the size expected by chance
WEAK = 0.5  # a cluster is a leftover if its cosine is at most this share of the median
Members = tuple[list[str], list[str]]  # a part's words or row ids, and their snippets


@dataclass
class Part:
    size: int
    members: list[str]  # its commonest words, or the ids of its most typical rows
    snippets: list[str]
    terms: str  # the terms that set it apart from its group and from the cluster's other parts


@dataclass
class Analogy:
    cluster: int
    parts: dict[str, Part]
    shared: str  # the terms that set every part apart from its own group
    cosine: float  # the mean cosine between the parts' departures from their groups
    is_leftover: bool = False


def has_analogies(reader: SweepReader) -> bool:
    """Return whether the rows are in at least 2 and at most `MOST_GROUPS` groups."""
    dataset = reader.dataset
    return GROUP in dataset.digests and 2 <= dataset.matrix(GROUP).shape[1] <= MOST_GROUPS


def _mean_cosine(matrix: Matrix, parts: Floats, groups: Floats) -> float:
    """Return the mean cosine between the departures of the parts from their groups.

    `parts` and `groups` are mean rows, both with shape (parts, columns).
    """
    if len(parts) < 2:
        return 0.0
    departures = parts - groups
    if has_distribution_rows(matrix):  # Measure the departures in Poisson standard deviations.
        departures /= np.sqrt(np.where(groups.any(axis=0), groups.mean(axis=0), 1))
    unit = departures / np.maximum(np.linalg.norm(departures, axis=1, keepdims=True), 1e-300)
    return float(np.mean([(a * b).sum() for a, b in combinations(unit, 2)]))


def analogies(reader: SweepReader, method: str | None, k: int | None) -> list[Analogy]:
    """Describe each cluster of the kept run as an analogy.

    A cluster is marked as a leftover if its parts have little in common, or if it has only one.
    """
    if not has_analogies(reader):
        remedy = "Run with `group_column` or `group_by`."
        raise InputError(f"Analogies need rows in 2 to {MOST_GROUPS} groups. {remedy}")
    dataset, labels = reader.dataset, reader.kept_run(method, k).labels()
    matrix = dataset.matrix(MAIN)
    groups, names = dataset.encode_classes(GROUP)
    columns = dataset.terms
    shape = int(labels.max()) + 1, len(names)
    cells = np.where((labels >= 0) & (groups >= 0), labels * shape[1] + groups, -1).astype(np.int32)
    sizes = np.bincount(cells + 1, minlength=shape[0] * shape[1] + 1)[1:].reshape(shape)
    sums = cluster_sums(matrix, cells, sizes.size).reshape(*shape, -1)
    means = sums / np.maximum(sizes, 1)[:, :, None]
    group_means = sums.sum(axis=0) / np.maximum(sizes.sum(axis=0), 1)[:, None]
    scores = np.zeros_like(means)
    for c, w in np.argwhere(sizes):
        scores[c, w] = marker_scores(matrix.kind, means[c, w], group_means[w])
    if dataset.rows_are_words:
        members = list(_commonest_words(dataset, cells, sizes.size))
    else:
        weights = typical_weights(matrix.kind, means, scores).reshape(sizes.size, -1)
        members = list(_ids_and_snippets(dataset, typical_rows(matrix, cells, weights)))
    by_chance = np.outer(sizes.sum(axis=1), sizes.sum(axis=0) / sizes.sum())
    present = sizes >= PRESENT * by_chance.clip(min=1e-9)
    found = []
    for c, has_part in enumerate(present):
        parts = {}
        for w in np.argsort(names):
            others = has_part & (np.arange(shape[1]) != w)
            highest_other = np.vstack([group_means[w], means[c, others]]).max(axis=0)
            if matrix.kind == "counts":
                own = np.where(means[c, w] > 2 * highest_other, scores[c, w], 0)
            else:
                own = np.minimum(scores[c, w], means[c, w] - highest_other)
            ids, snippets = members[c * shape[1] + w]
            parts[names[w]] = Part(int(sizes[c, w]), ids, snippets, top_terms(own, columns))
        shared = top_terms(scores[c, has_part].min(axis=0), columns) if has_part.sum() > 1 else ""
        cosine = _mean_cosine(matrix, means[c, has_part], group_means[has_part])
        found.append(Analogy(c, parts, shared, cosine))
    median = np.median([analogy.cosine for analogy in found])
    for analogy in found:
        analogy.is_leftover = bool(analogy.cosine <= max(0.05, WEAK * median))
    return found


def _commonest_words(dataset: StoredDataset, cells: Labels, count: int) -> Iterator[Members]:
    """Yield the commonest words in each of `count` parts, without the prefix of their group."""
    totals, names = row_totals(dataset.matrix(MAIN)), dataset.encode_classes(GROUP)[1]
    words = dataset.ids[dataset.position]
    for cell in range(count):
        rows = np.flatnonzero(cells == cell)
        top = words[rows[np.argsort(-totals[rows], kind="stable")[:WORDS]]]
        yield [word.removeprefix(f"{names[cell % len(names)]}/") for word in top], []


def _ids_and_snippets(dataset: StoredDataset, typical: Ints) -> Iterator[Members]:
    """Yield the ids and snippets of each part's typical rows, which are padded with -1."""
    typical = np.append(dataset.position, -1)[typical]
    places = np.setdiff1d(typical, [-1])
    ids = dict(zip(places, dataset.annotation_of("id", places), strict=True))
    snippets = dict(zip(places, dataset.annotation_of("snippet", places), strict=True))
    for rows in typical:
        yield [ids[row] for row in rows[rows >= 0]], [snippets[row] for row in rows[rows >= 0]]


def analogy_table(reader: SweepReader, method: str | None, k: int | None) -> Columns:
    """Return a row for each cluster, with three columns for each group."""
    rows = []
    for analogy in analogies(reader, method, k):
        row = {"cluster": analogy.cluster, "shared_terms": analogy.shared}
        row |= {"likeness": analogy.cosine, "leftover": analogy.is_leftover}
        for name, part in analogy.parts.items():
            row[f"size:{name}"] = part.size
            row[f"members:{name}"] = SEPARATOR.join(part.members)
            row[f"terms:{name}"] = part.terms
        rows.append(row)
    return as_columns(rows)
