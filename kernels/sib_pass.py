"""One greedy pass of sequential IB, which screens every cluster and scores a few exactly."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Block, Floats, Labels
from narrows.kernels.criterion import Criterion, margin_term
from narrows.kernels.jit import inline, kernel
from narrows.kernels.joint import label_at
from narrows.kernels.sib_scores import (
    ROUNDING_ERROR,
    Clusters,
    Scratch,
    exact_score,
    load_row,
    screen,
    screen_error,
    sketch_offset,
)
from narrows.kernels.softmax import NEVER

# Gains below this many nats are ties. Without it, rounding would move rows in circles.
MIN_GAIN = 1e-12


class Rows(NamedTuple):
    """The arrays that a pass needs for the rows of one block."""

    scale: Floats  # the factor that turns the row's counts into weights
    mass: Floats
    labels: Labels  # updated in place; -1 is skipped
    active: NDArray[np.bool_]  # updated in place; whether another cluster was on its last shortlist
    cannot_link: Block  # each row's cannot-links within this block, or NO_CANNOT_LINKS


NO_CANNOT_LINKS = Block(np.zeros(1, np.int64), np.zeros(0, np.uint32), np.zeros(0))


@inline
def exclude_cannot_links(i: int, rows: Rows, scores: Floats) -> None:
    """Set to NEVER the score of each cluster that holds a row that row i must stay apart from."""
    cannot_link = rows.cannot_link
    if len(cannot_link.indices):
        for j in range(cannot_link.indptr[i], cannot_link.indptr[i + 1]):
            scores[rows.labels[cannot_link.indices[j]]] = NEVER


class Shortlist(NamedTuple):
    """The rule for which clusters are scored exactly. Under any rule, every move is a true gain."""

    window: float  # the greatest gap to the best screened score, in units of the screen's error
    most: int  # the greatest length of the list, which only ties may exceed
    only_active: bool = False  # whether to skip the rows that are not in the active set


@inline
def _cutoff(scores: Floats, k: int, window: float, most: int) -> tuple[float, int, int]:
    """Return the lowest screened score on the shortlist, the list's length and its best cluster."""
    best, top = 0, scores[0]
    for c in range(1, k):
        if scores[c] > top:
            best, top = c, scores[c]
    cutoff = max(top - window, NEVER / 2)
    count = 0
    for c in range(k):
        count += scores[c] >= cutoff
    if count <= most:
        return cutoff, count, best
    for _ in range(most - 1):
        below = cutoff
        for c in range(k):
            below = max(below, scores[c] if scores[c] < top else cutoff)
        top = below
    return top, most, best


@inline
def move_mass(
    mass: float, source: int, target: int, clusters: Clusters, criterion: Criterion
) -> None:
    """Update the sizes and masses of two clusters for a row that moves between them."""
    for c, sign in (source, -1), (target, 1):
        clusters.size[c] += sign
        clusters.mass[c] += sign * mass
        clusters.mass_terms[c] = margin_term(clusters.mass[c], criterion)


@inline
def move_row(
    block: Block, i: int, mass: float, source: int, target: int, clusters: Clusters,
    criterion: Criterion, row: Floats,
) -> None:  # fmt: skip
    """Update all the sums of two clusters for the move of row i, whose weights are in `row`."""
    start = np.uint64(block.indptr[i])
    old, new = np.uint64(source), np.uint64(target)
    table, sketch, offset = clusters.table, clusters.sketch, sketch_offset(criterion)
    for j in range(np.uint64(block.indptr[i + 1]) - start):
        y = block.indices[start + j]
        left, joined = table[old, y] - row[j], table[new, y] + row[j]
        table[old, y], table[new, y] = left, joined
        sketch[y, old], sketch[y, new] = left + offset, joined + offset
    move_mass(mass, source, target, clusters, criterion)


@kernel
def greedy_pass(
    block: Block, rows: Rows, clusters: Clusters, criterion: Criterion, shortlist: Shortlist,
    fewest: int, s: Scratch,
) -> int:  # fmt: skip
    """Move each row in turn to its best cluster, and return the number of rows that moved.

    No cluster shrinks below `fewest` rows. In a tie, a row stays where it is if its own cluster is
    among the best, and otherwise goes to the lowest-numbered one.
    """
    k, error_per_mass = len(clusters.size), screen_error(criterion)
    moved = 0
    for i in range(len(rows.labels)):
        own, mass = label_at(rows.labels, i), rows.mass[i]
        if own < 0 or mass == 0 or clusters.size[own] == fewest:
            continue
        if shortlist.only_active and not rows.active[i]:
            continue
        screen(block, i, rows.scale[i], mass, own, clusters, criterion, s)
        exclude_cannot_links(i, rows, s.scores)
        length = block.indptr[i + 1] - block.indptr[i]
        error = mass * (error_per_mass + ROUNDING_ERROR * length) + MIN_GAIN
        cutoff, count, best = _cutoff(s.scores, k, shortlist.window * error, shortlist.most)
        rows.active[i] = count > 1 or best != own
        if not rows.active[i]:
            continue
        load_row(block, i, rows.scale[i], s.row)
        if count > 1 or s.scores[best] - s.scores[own] <= error:
            best, top = own, -np.inf
            for turn in range(-1, k):  # The row's own cluster goes first, to win ties.
                c = own if turn < 0 else turn
                if turn < 0 or (c != own and s.scores[c] >= cutoff):
                    score = exact_score(block, i, c, own, clusters.table, criterion, s)
                    if score > top + MIN_GAIN:
                        best, top = c, score
        if best != own:
            move_row(block, i, mass, own, best, clusters, criterion, s.row)
            rows.labels[i] = best
            moved += 1
    return moved
