"""Checks and matrix views for the methods that compare groups of rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.kernels.arrays import Block, Labels
from narrows.matrix.blocked import Matrix, repeat_per_nonzero
from narrows.matrix.classes import classes_of
from narrows.matrix.kinds import GROUP
from narrows.model.problem import Problem

MOST_GROUPS = 100


def quoted_names(names: Sequence[str]) -> str:
    """Quote the first five names for a message, and say how many more there are."""
    shown = ", ".join(map(repr, names[:5]))
    return f"{shown} and {len(names) - 5:,} more" if len(names) > 5 else shown


def check_several_groups(groups: Matrix) -> None:
    """Raise an InputError unless the rows fall into at least two groups."""
    names, filled = groups.column_names, groups.filled_rows()
    if len(np.unique(classes_of(groups)[filled])) < 2:
        found = "No row has a group"
        if len(filled):
            found = f"All the rows are in the group {names[0]!r}"
        raise InputError(f"{found}, so there is nothing to compare. Check `group_column`.")


def check_groups(problem: Problem[Any], most: int = MOST_GROUPS) -> None:
    """Raise an InputError unless the groups can be compared.

    There must be from 2 to `most` groups, each with at least two rows that are not empty. Unless
    the matrix holds similarities, each group must also share a feature with another.
    """
    matrix, groups = problem.matrix, classes_of(problem.matrices[GROUP])
    names = problem.matrices[GROUP].column_names
    check_several_groups(problem.matrices[GROUP])
    if len(names) > most:
        raise InputError(
            f"There are {len(names):,} groups, {quoted_names(names)}, but this method takes at "
            f"most {most}. Join some of the groups."
        )
    sizes = np.bincount(groups[matrix.filled_rows()] + 1, minlength=len(names) + 1)[1:]
    if lone := [name for name, size in zip(names, sizes, strict=True) if size < 2]:
        raise InputError(
            f"A group needs at least two rows that are not empty, unlike {quoted_names(lone)}. "
            "Leave out their rows, or join them to another group."
        )
    if matrix.kind == "similarities":
        return
    has_feature = np.zeros((len(names) + 1, matrix.shape[1]), bool)
    for rows, block in matrix.blocks():
        has_feature[repeat_per_nonzero(block, groups[rows]), block.indices] = True
    is_shared = has_feature[:-1].sum(axis=0) > 1
    overlaps = [own[is_shared].any() for own in has_feature[:-1]]
    if isolated := [name for name, overlap in zip(names, overlaps, strict=True) if not overlap]:
        raise InputError(
            f"The rows of {quoted_names(isolated)} have no feature in common with any other group, "
            "so nothing in them can correspond. Give all the groups the same vocabulary or columns."
        )


def by_group(matrix: Matrix, groups: Labels, count: int) -> Matrix:
    """Return a view of the matrix in which each of `count` groups has its own copy of the columns.

    Feature y of group w is column w * features + y. Rows with no group form an extra, last group.
    """
    features = matrix.shape[1]
    slot = np.where(groups < 0, count, groups).astype(np.uint32)

    def read(b: int) -> Block:
        block = matrix.read(b)
        offsets = repeat_per_nonzero(block, slot[matrix.span(b)]) * np.uint32(features)
        return block._replace(indices=block.indices + offsets)

    shape = (matrix.shape[0], (int(slot.max()) + 1) * features)
    return matrix.view(f"by group {hash(slot.tobytes())}", shape=shape, read=read)
