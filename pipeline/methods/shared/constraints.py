"""Constraints as units: rows that must be together move as one, and some units must stay apart.

A search starts from a partition that keeps every constraint and makes only moves that do.
"""

import heapq
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from narrows.errors import InputError
from narrows.kernels.arrays import Labels
from narrows.kernels.draws import uniforms
from narrows.matrix.blocked import Matrix
from narrows.matrix.classes import classes_of, one_hot
from narrows.matrix.kinds import CONSTRAINTS, LINKS, SEED
from narrows.model.keys import derive_seed
from narrows.model.problem import Problem

TRIES = 10  # orders in which to place the units


def is_constrained(problem: Problem[Any]) -> bool:
    """A held-out fold may have taken them all."""
    return any(
        problem.matrices[name].indptr[-1] for name in CONSTRAINTS if name in problem.matrices
    )


@dataclass(frozen=True)
class Components:
    of_row: Labels  # -1 for a free row. The units that hold seeds come first.
    apart: csr_array  # (units, units), symmetric
    seeded: int

    @property
    def count(self) -> int:
        return int(self.apart.shape[0])

    def cannot_links(self, unit: int) -> Any:
        return self.apart.indices[self.apart.indptr[unit] : self.apart.indptr[unit + 1]]

    def labels(self, free: Labels, of_component: Labels) -> Labels:
        return np.where(self.of_row >= 0, np.append(of_component, -1)[self.of_row], free).astype(
            np.int32
        )

    def _placed(self, k: int, seed: int) -> Labels | None:
        """Next is always the unit to which the fewest clusters are open."""
        labels = np.full(self.count, -1, np.int32)
        turns, picks = uniforms((2, self.count), seed)
        closed: list[set[int]] = [set() for _ in labels]
        waiting = [
            (-(unit < self.seeded) * self.count, turn, unit) for unit, turn in enumerate(turns)
        ]
        heapq.heapify(waiting)
        while waiting:
            if labels[unit := heapq.heappop(waiting)[2]] >= 0:
                continue
            if not (choices := [c for c in range(k) if c not in closed[unit]]):
                return None
            labels[unit] = unit if unit < self.seeded else choices[int(picks[unit] * len(choices))]
            for other in self.cannot_links(unit).tolist():
                closed[other].add(int(labels[unit]))
                heapq.heappush(waiting, (-len(closed[other]), turns[other], other))
        return labels

    def start(self, k: int, seed: int) -> Labels:
        """Of the units. Seed label number c is in cluster c."""
        for attempt in range(2 * TRIES):  # The later ones are the same for every seed.
            labels = self._placed(k, derive_seed(seed * (attempt < TRIES), attempt % TRIES))
            if labels is not None:
                return labels
        raise InputError(
            f"No way was found to keep all the cannot-link pairs apart with k = {k}, though one "
            "may exist. Raise the least k, or drop some pairs."
        )


def must_link_components(matrices: Mapping[str, Matrix]) -> Components:
    rows = next(iter(matrices.values())).shape[0]
    links = matrices[LINKS].whole() if LINKS in matrices else csr_array((rows, rows))
    seeds = classes_of(matrices[SEED]) if SEED in matrices else np.full(rows, -1, np.int32)
    seeded = np.flatnonzero(seeds >= 0)
    _, first, kind = np.unique(seeds[seeded], return_index=True, return_inverse=True)
    leaders = seeded[first]
    together = (links > 0) + csr_array(
        (np.ones(len(seeded), bool), (seeded, leaders[kind])), shape=links.shape
    )
    component = connected_components(together, directed=False)[1]
    order = np.concatenate(
        [component[leaders], np.setdiff1d(component[np.diff(links.indptr) > 0], component[leaders])]
    )
    number = np.full(rows, -1, np.int32)
    number[order] = np.arange(len(order))
    members = one_hot(number[component], len(order))
    cannot_links = csr_array(1 - np.eye(len(leaders)))
    cannot_links.resize(len(order), len(order))
    apart = csr_array(members.T @ (links < 0) @ members + cannot_links).sorted_indices()
    return Components(number[component], apart, len(leaders))


def check_constraints(problem: Problem[Any]) -> None:
    if not is_constrained(problem):
        return
    components, k, matrix = must_link_components(problem.matrices), problem.k, problem.matrix
    if components.seeded > k:
        names = ", ".join(map(repr, problem.matrices[SEED].column_names[:5]))
        raise InputError(
            f"The seeds have {components.seeded} labels ({names}{', ...' * (components.seeded > 5)}), which "
            f"must stay apart, but k = {k}. Give `k={components.seeded}` or more."
        )
    free = components.of_row < 0
    free = free if matrix.kind == "vectors" else free[matrix.filled_rows()]
    if (movable := components.count + int(free.sum())) < k:
        raise InputError(
            f"The must-links leave {movable:,} separate sets of rows, fewer than k = {k}. Lower k."
        )
    components.start(k, 0)
