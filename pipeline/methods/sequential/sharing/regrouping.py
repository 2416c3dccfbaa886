"""Handing rows to the tasks of their groups, through the shelf of a shared fit."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Block, Ints, Labels
from narrows.kernels.sparse_table import grouped
from narrows.matrix.blocked import BLOCK_NONZEROS, Matrix, as_csr
from narrows.matrix.cache import BYTES_PER_NONZERO, BlockCache
from narrows.matrix.coo import compact, short_indices
from narrows.matrix.scratch.files import Arrays, ScratchFile
from narrows.matrix.scratch.staging import Output, Put
from narrows.matrix.subset import HELD_NONZEROS
from narrows.model.problem import Shelf


class Group(NamedTuple):
    """The rows of one group, as a matrix of their own."""

    matrix: Matrix
    rows: Ints  # their numbers in the whole matrix
    leaves: Labels  # numbered across all the groups


def send(put: Put, block: csr_array, rows: Ints, leaves: Labels, groups: Labels) -> list[int]:
    """In a job, keep a piece of a block for each group. Return the group of each piece."""
    starts, order = grouped(groups, int(groups.max()) + 1)
    ordered = block[order]
    lengths = np.diff(ordered.indptr)
    columns = short_indices(ordered.indices)
    values = compact(ordered.data)
    sent_to = []
    for group, (start, stop) in enumerate(pairwise(starts.tolist())):
        if start < stop:
            own = order[start:stop]
            entries = slice(ordered.indptr[start], ordered.indptr[stop])
            put([rows[own], leaves[own], lengths[start:stop], columns[entries], values[entries]])
            sent_to.append(group)
    return sent_to


def send_part(matrix: Matrix, part: range, groups: Labels, put: Put) -> list[int]:
    """Send the rows of some blocks of the whole matrix, which are in no leaves yet."""
    first = matrix.span(part.start).start
    sent_to = []
    for number in part:
        span = matrix.span(number)
        rows = np.arange(span.start, span.stop)
        own = groups[rows - first].astype(np.int32)
        sent_to += send(put, as_csr(matrix.block(number), matrix.shape[1]), rows, own, own)
    return sent_to


def _joined(pieces: Iterator[Arrays]) -> Iterator[Arrays]:
    """Join consecutive pieces, until they are about as large as a block."""
    waiting: list[Arrays] = []
    nonzeros = 0
    for piece in pieces:
        waiting.append(piece)
        nonzeros += len(piece[-1])
        if nonzeros >= BLOCK_NONZEROS:
            yield [*map(np.concatenate, zip(*waiting, strict=True))]
            waiting = []
            nonzeros = 0
    if waiting:
        yield [*map(np.concatenate, zip(*waiting, strict=True))]


def gather(whole: Matrix, shelf: Shelf, senders: Sequence[Output], group: int) -> Group:
    """Read the pieces that were sent to a group. A large group waits on the local disk."""
    loads = [
        sender.groups[piece]
        for sender in senders
        for piece, receiver in enumerate(sender.facts)
        if receiver == group
    ]
    scratch = ScratchFile()
    by_row = []
    entries = []
    for rows, leaves, lengths, columns, values in _joined(shelf.read(loads)):
        by_row.append((rows, leaves, lengths))
        entries.append(scratch.keep([columns, values]))
    rows, leaves, lengths = map(np.concatenate, zip(*by_row, strict=True))
    indptr = np.append(0, np.cumsum(lengths, dtype=np.int64))
    bounds = np.cumsum([0, *(len(block_rows) for block_rows, _, _ in by_row)])

    def read(number: int) -> Block:
        starts = indptr[bounds[number] : bounds[number + 1] + 1]
        columns, values = entries[number]()
        return Block(starts - starts[0], columns.astype(np.uint32), values.astype(np.float64))

    cache = BlockCache(HELD_NONZEROS * BYTES_PER_NONZERO)
    shape = len(rows), whole.shape[1]
    return Group(Matrix(whole.kind, shape, indptr, bounds, read, cache=cache), rows, leaves)
