"""Each cluster as an analogy: its part in each group, and what the parts have in common."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from narrows.errors import InputError
from narrows.kernels.arrays import Floats, Labels
from narrows.matrix.blocked import Matrix
from narrows.matrix.joint import cluster_sums
from narrows.matrix.kinds import GROUP, MAIN
from narrows.matrix.statistics import is_counted, row_totals
from narrows.model.summary import Columns, as_columns
from narrows.query.reader import SweepReader
from narrows.summary.terms import SEPARATOR, marker_scores, top_terms, typical_rows

MOST_GROUPS = 24
WORDS = 12  # that stand for a part
PRESENT = 0.2  # of the share of a cluster that a group would have by chance; less is no part
WEAK = 0.5  # of the clusters' median likeness


@dataclass
class Part:
    size: int
    members: list[str]  # its commonest words, or the ids of its most typical rows
    snippets: list[str]
    terms: str  # that it has more of than its group, and than the cluster's other parts


@dataclass
class Analogy:
    cluster: int
    parts: dict[str, Part]
    shared: str  # the terms that set every part apart from its own group
    likeness: float  # the mean cosine between the parts' departures from their groups
    is_leftover: bool = False


def has_analogies(reader: SweepReader) -> bool:
    dataset = reader.dataset
    return GROUP in dataset.digests and 2 <= dataset.matrix(GROUP).shape[1] <= MOST_GROUPS


def _likeness(matrix: Matrix, parts: Floats, groups: Floats) -> float:
    if len(parts) < 2:
        return 0.0
    departures = parts - groups
    if is_counted(matrix):  # in standard deviations
        departures /= np.sqrt(np.where(groups.any(axis=0), groups.mean(axis=0), 1))
    unit = departures / np.maximum(np.linalg.norm(departures, axis=1, keepdims=True), 1e-300)
    return float(np.mean([(a * b).sum() for a, b in combinations(unit, 2)]))


def analogies(reader: SweepReader, method: str | None, k: int | None) -> list[Analogy]:
    if not has_analogies(reader):
        raise InputError(
            f"Analogies need rows in 2 to {MOST_GROUPS} groups. Run with `group_column` or "
            "`group_by`."
        )
    dataset, labels = reader.dataset, reader.kept_run(method, k).labels()
    matrix = dataset.matrix(MAIN)
    groups, names = dataset.coded(GROUP)
    columns = dataset.columns.tolist()
    shape = int(labels.max()) + 1, len(names)
    cells = np.where((labels >= 0) & (groups >= 0), labels * shape[1] + groups, -1).astype(np.int32)
    sizes = np.bincount(cells + 1, minlength=shape[0] * shape[1] + 1)[1:].reshape(shape)
    sums = cluster_sums(matrix, cells, sizes.size).reshape(*shape, -1)
    means = sums / np.maximum(sizes, 1)[:, :, None]
    around = sums.sum(axis=0) / np.maximum(sizes.sum(axis=0), 1)[:, None]
    scores = np.zeros_like(means)
    for c, w in np.argwhere(sizes):
        scores[c, w] = marker_scores(matrix.kind, means[c, w], around[w])
    members = _members(reader, cells, means.reshape(sizes.size, -1), scores.reshape(sizes.size, -1))
    by_chance = np.outer(sizes.sum(axis=1), sizes.sum(axis=0) / sizes.sum())
    present = sizes >= PRESENT * by_chance.clip(min=1e-9)
    found = []
    for c, there in enumerate(present):
        parts = {}
        for w in np.argsort(names):
            others = there & (np.arange(shape[1]) != w)
            rivals = np.vstack([around[w], means[c, others]]).max(axis=0)
            own = (
                np.minimum(scores[c, w], means[c, w] - rivals)
                if matrix.kind != "counts"
                else scores[c, w] * (means[c, w] > 2 * rivals)
            )
            ids, snippets = members[c * shape[1] + w]
            parts[names[w]] = Part(int(sizes[c, w]), ids, snippets, top_terms(own, columns))
        shared = top_terms(scores[c, there].min(axis=0), columns) if there.sum() > 1 else ""
        found.append(Analogy(c, parts, shared, _likeness(matrix, means[c, there], around[there])))
    usual = np.median([analogy.likeness for analogy in found])
    for analogy in found:
        analogy.is_leftover = bool(analogy.likeness <= max(0.05, WEAK * usual))
    return found


def _members(
    reader: SweepReader, cells: Labels, means: Floats, scores: Floats
) -> list[tuple[list[str], list[str]]]:
    dataset, matrix = reader.dataset, reader.dataset.matrix(MAIN)
    if dataset.rows_are_words:
        totals, names = row_totals(matrix), dataset.coded(GROUP)[1]
        stored = dataset.ids[dataset.position]
        rows = [np.flatnonzero(cells == cell) for cell in range(len(means))]
        tops = [stored[some[np.argsort(-totals[some], kind="stable")[:WORDS]]] for some in rows]
        return [
            ([word.removeprefix(f"{names[cell % len(names)]}/") for word in top], [])
            for cell, top in enumerate(tops)
        ]
    typical = np.append(dataset.position, -1)[typical_rows(matrix, cells, means, scores)]
    places = np.setdiff1d(typical, [-1])
    ids, snippets = (
        dict(zip(places, dataset.annotation_of(name, places), strict=True))
        for name in ("id", "snippet")
    )
    return [
        ([ids[r] for r in some[some >= 0]], [snippets[r] for r in some[some >= 0]])
        for some in typical
    ]


def analogy_table(reader: SweepReader, method: str | None, k: int | None) -> Columns:
    return as_columns(
        [
            {
                "cluster": a.cluster,
                "shared_terms": a.shared,
                "likeness": a.likeness,
                "leftover": a.is_leftover,
            }
            | {
                f"{what}:{name}": value
                for name, part in a.parts.items()
                for what, value in {
                    "size": part.size,
                    "members": SEPARATOR.join(part.members),
                    "terms": part.terms,
                }.items()
            }
            for a in analogies(reader, method, k)
        ]
    )
