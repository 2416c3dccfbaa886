"""Must-link, cannot-link and seed constraints, reduced to must-link components.

The rows of a component move as one, and some pairs of components must stay apart. A search starts
from a partition that keeps every constraint, and makes only moves that keep them too.
"""

import heapq
import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from narrows.errors import InputError
from narrows.kernels.arrays import Floats, Labels
from narrows.kernels.draws import uniforms
from narrows.matrix.blocked import Matrix
from narrows.matrix.classes import classes_of, one_hot
from narrows.matrix.kinds import CONSTRAINTS, LINKS, SEED
from narrows.methods.shared.groups import quoted_names
from narrows.model.keys import derive_seed
from narrows.model.problem import Problem

TRIES = 10  # the number of random orders in which to try placing the components


def is_constrained(problem: Problem[Any]) -> bool:
    """Return whether the problem has any constraint. A held-out fold may have taken them all."""
    matrices = problem.matrices
    return any(matrices[name].indptr[-1] for name in CONSTRAINTS if name in matrices)


@dataclass(frozen=True)
class Components:
    """The sets of rows that must stay together, and the cannot-links between those sets."""

    of_row: Labels  # each row's component, or -1 for a free row, which has no constraint
    apart: csr_array  # (components, components): the cannot-links, which are symmetric
    seeded: int  # the number of components that hold seeds; these come first

    @property
    def count(self) -> int:
        return int(self.apart.shape[0])

    def cannot_links(self, component: int) -> Any:
        """Return the components that must stay apart from this one."""
        return self.apart.indices[self.apart.indptr[component] : self.apart.indptr[component + 1]]

    def labels(self, free: Labels, of_component: Labels) -> Labels:
        """Return each row's label: its component's if it has one, and else its label in `free`."""
        inherited = np.append(of_component, -1)[self.of_row]
        return np.where(self.of_row >= 0, inherited, free).astype(np.int32)

    def _colour(self, k: int, seed: int, costs: Floats | None = None) -> Labels | None:
        """Colour the cannot-link graph greedily with k labels, or return None at a dead end.

        The seeded components go first. After them, the next is always the one to which the fewest
        clusters are open, as in the DSatur heuristic. Each takes a random one of those or, given
        `costs` of shape (components, k), the cheapest.
        """
        labels = np.full(self.count, -1, np.int32)
        ties, picks = uniforms((2, self.count), seed)
        of_seed: Any = range(self.seeded)
        if costs is not None:
            from scipy.optimize import linear_sum_assignment  # slow to import

            of_seed = linear_sum_assignment(costs[: self.seeded])[1]
            # Those with the most to lose by their second choice go first.
            ties = -np.ptp(np.sort(costs, axis=1)[:, :2], axis=1)
        closed: list[set[int]] = [set() for _ in labels]
        waiting = [(-self.count if i < self.seeded else 0, tie, i) for i, tie in enumerate(ties)]
        heapq.heapify(waiting)
        while waiting:
            if labels[i := heapq.heappop(waiting)[2]] >= 0:
                continue
            if not (choices := [c for c in range(k) if c not in closed[i]]):
                return None
            if i < self.seeded:
                labels[i] = of_seed[i]
            elif costs is None:
                labels[i] = choices[int(picks[i] * len(choices))]
            else:
                labels[i] = choices[costs[i, choices].argmin()]
            for other in self.cannot_links(i).tolist():
                closed[other].add(int(labels[i]))
                heapq.heappush(waiting, (-len(closed[other]), ties[other], other))
        return labels

    def fits(self, k: int) -> bool:
        """Say whether `start` finds labels among k clusters."""
        seeds = (derive_seed(0, attempt) for attempt in range(TRIES))
        return self.seeded <= k and any(self._colour(k, seed) is not None for seed in seeds)

    def cheapest(self, costs: Floats) -> Labels:
        """Return labels that keep every cannot-link at a low cost. `costs` is (components, k)."""
        from scipy.optimize import linear_sum_assignment  # slow to import

        k = costs.shape[1]
        labels = self._colour(k, 0, costs)
        if labels is not None:
            return labels
        # The cheap choices led to a dead end. Any valid colouring can still be renumbered.
        colours = self.start(k, 0)
        cluster_of_colour = linear_sum_assignment(one_hot(colours, k).T @ costs)[1]
        return np.asarray(cluster_of_colour[colours], np.int32)

    def start(self, k: int, seed: int) -> Labels:
        """Return random labels for the components that keep every cannot-link.

        The component with seed label number c is put in cluster c. If this seed's attempts fail,
        those of seed 0 follow, so every seed succeeds once `check_constraints` has passed.
        """
        for stream, attempt in itertools.product((seed, 0), range(TRIES)):
            if (labels := self._colour(k, derive_seed(stream, attempt))) is not None:
                return labels
        raise InputError(
            f"No way was found to keep all the cannot-link pairs apart with k = {k}, though one "
            "may exist. Raise the smallest `k`, or drop some pairs."
        )


def must_link_components(matrices: Mapping[str, Matrix]) -> Components:
    """Find the connected components of the must-links.

    Rows with the same seed label are must-linked, and rows with different ones are cannot-linked.
    """
    from scipy.sparse.csgraph import connected_components  # slow to import

    rows = next(iter(matrices.values())).shape[0]
    links = matrices[LINKS].whole() if LINKS in matrices else csr_array((rows, rows))
    seeds = classes_of(matrices[SEED]) if SEED in matrices else np.full(rows, -1, np.int32)
    seeded = np.flatnonzero(seeds >= 0)
    _, first, seed_of_row = np.unique(seeds[seeded], return_index=True, return_inverse=True)
    leaders = seeded[first]
    seed_pairs = np.ones(len(seeded), bool), (seeded, leaders[seed_of_row])
    together = (links > 0) + csr_array(seed_pairs, shape=links.shape)
    component = connected_components(together, directed=False)[1]
    unseeded = np.setdiff1d(component[np.diff(links.indptr) > 0], component[leaders])
    order = np.concatenate([component[leaders], unseeded])
    number = np.full(rows, -1, np.int32)
    number[order] = np.arange(len(order))
    members = one_hot(number[component], len(order))
    cannot_links = csr_array(1 - np.eye(len(leaders)))
    cannot_links.resize(len(order), len(order))
    apart = csr_array(members.T @ (links < 0) @ members + cannot_links).sorted_indices()
    return Components(number[component], apart, len(leaders))


def check_constraints(problem: Problem[Any]) -> None:
    """Raise an InputError unless k clusters can be found that keep the constraints."""
    if not is_constrained(problem):
        return
    components, k, matrix = must_link_components(problem.matrices), problem.k, problem.matrix
    if components.seeded > k:
        names = quoted_names(problem.matrices[SEED].column_names)
        raise InputError(
            f"The seeds have {components.seeded} labels ({names}), which must stay apart, but "
            f"k = {k}. Give `k={components.seeded}` or more."
        )
    free = components.of_row < 0
    free = free if matrix.kind == "vectors" else free[matrix.filled_rows()]
    if (movable := components.count + int(free.sum())) < k:
        raise InputError(
            f"The must-links leave {movable:,} separate sets of rows, fewer than k = {k}. Lower k."
        )
    components.start(k, 0)
