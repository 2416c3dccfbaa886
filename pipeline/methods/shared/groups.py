"""The groups that rows come in, and what makes them unfit to be compared."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.kernels.arrays import Block, Labels
from narrows.matrix.blocked import Matrix, each_entry
from narrows.matrix.classes import classes_of
from narrows.matrix.kinds import GROUP
from narrows.model.problem import Problem

MOST_GROUPS = 100


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:5])) + f" and {len(names) - 5:,} more" * (len(names) > 5)


def check_several(groups: Matrix) -> None:
    names = groups.column_names
    if len(np.unique(classes_of(groups)[groups.filled_rows()])) < 2:
        found = (
            f"All the rows are in the group {names[0]!r}"
            if len(groups.filled_rows())
            else "No row has a group"
        )
        raise InputError(f"{found}, so there is nothing to compare. Check `group_column`.")


def check_groups(problem: Problem[Any], most: int = MOST_GROUPS) -> None:
    matrix, groups = problem.matrix, classes_of(problem.matrices[GROUP])
    names = problem.matrices[GROUP].column_names
    check_several(problem.matrices[GROUP])
    if len(names) > most:
        raise InputError(
            f"There are {len(names):,} groups, {_listed(names)}, but this method takes at most "
            f"{most}. Join some."
        )
    sizes = np.bincount(groups[matrix.filled_rows()] + 1, minlength=len(names) + 1)[1:]
    if lone := [name for name, size in zip(names, sizes, strict=True) if size < 2]:
        raise InputError(
            f"A group needs at least two rows that are not empty, unlike {_listed(lone)}. Leave "
            "out their rows, or join them to another group."
        )
    if matrix.kind == "similarities":
        return
    has = np.zeros((len(names) + 1, matrix.shape[1]), bool)
    for rows, block in matrix.blocks():
        has[each_entry(block, groups[rows]), block.indices] = True
    is_shared = has[:-1].sum(axis=0) > 1
    if apart := [name for name, own in zip(names, has, strict=False) if not own[is_shared].any()]:
        raise InputError(
            f"The rows of {_listed(apart)} have no feature in common with any other group, so "
            "nothing in them can correspond. Give all the groups the same vocabulary or columns."
        )


def by_group(matrix: Matrix, groups: Labels, count: int) -> Matrix:
    """Each group with columns of its own. Rows with no group count as one more, the last."""
    features = matrix.shape[1]
    slot = np.where(groups < 0, count, groups).astype(np.uint32)

    def read(b: int) -> Block:
        block = matrix.read(b)
        return block._replace(
            indices=block.indices + each_entry(block, slot[matrix.span(b)]) * np.uint32(features)
        )

    shape = (matrix.shape[0], (int(slot.max()) + 1) * features)
    return matrix.view(f"by group {hash(slot.tobytes())}", shape=shape, read=read)
