"""A table of clusters' weights that keeps only each cluster's own features.

It is a `Block` with a row for each cluster, whose columns are in no order. Its sums are exact (see
`joint.py`), so a cell is 0 exactly when its last row has left.
"""

import numpy as np

from narrows.kernels.arrays import Block, Floats, Ints, Labels
from narrows.kernels.jit import kernel
from narrows.kernels.joint import weight


@kernel
def _counting_sort(keys: Labels, starts: Ints, order: Ints) -> None:
    for key in keys:
        if key >= 0:
            starts[key + 2] += 1
    for c in range(2, len(starts)):
        starts[c] += starts[c - 1]
    for i in range(len(keys)):
        if keys[i] >= 0:
            order[starts[keys[i] + 1]] = i
            starts[keys[i] + 1] += 1


def grouped(keys: Labels, k: int) -> tuple[Ints, Ints]:
    """Return (starts, order), where `order[starts[c]:starts[c + 1]]` are the places of the key c.

    The places ascend within a key. Those of the key -1 are left out.
    """
    starts, order = np.zeros(k + 2, np.int64), np.empty(keys.size, np.int64)
    _counting_sort(keys.reshape(-1), starts, order)
    return starts[:-1], order[: starts[k]]


@kernel
def move_rows(
    table: Block, block: Block, scale: Floats, joining: tuple[Ints, Ints],
    leaving: tuple[Ints, Ints], dense: Floats, out: Block,
) -> None:  # fmt: skip
    """Write to `out` the table after some rows have joined clusters and some have left them.

    The rows are `grouped` by cluster. `dense`, (features,), is all 0 before and after the call.
    The cells are written from `out.indptr[0]` on. They may share the table's arrays, if the table
    starts later by more than the joining rows' entries. Writing then never overtakes reading.
    """
    end = np.uint64(out.indptr[0])
    for c in range(len(table.indptr) - 1):
        start = end
        cells = range(np.uint64(table.indptr[c]), np.uint64(table.indptr[c + 1]))
        if joining[0][c] == joining[0][c + 1] and leaving[0][c] == leaving[0][c + 1]:
            for j in cells:
                out.indices[end], out.data[end] = table.indices[j], table.data[j]
                end += np.uint64(1)
            out.indptr[c + 1] = end
            continue
        for j in cells:
            y = table.indices[j]
            dense[y], out.indices[end] = table.data[j], y
            end += np.uint64(1)
        for place in range(joining[0][c], joining[0][c + 1]):
            i = joining[1][place]
            for j in range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1])):
                y = block.indices[j]
                out.indices[end] = y  # The next write replaces it, unless the feature is new.
                end += np.uint64(dense[y] == 0)
                dense[y] += weight(block.data[j], scale[i])
        for place in range(leaving[0][c], leaving[0][c + 1]):
            i = leaving[1][place]
            for j in range(np.uint64(block.indptr[i]), np.uint64(block.indptr[i + 1])):
                dense[block.indices[j]] -= weight(block.data[j], scale[i])
        listed, end = end, start
        for j in range(start, listed):
            y = out.indices[j]
            out.indices[end], out.data[end] = y, dense[y]
            end += np.uint64(dense[y] > 0)
            dense[y] = 0.0
        out.indptr[c + 1] = end
