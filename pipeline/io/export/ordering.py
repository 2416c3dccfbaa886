"""Putting the shuffled blocks of a table in input order, by a bucket sort on the local disk."""

import pickle
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from narrows.kernels.arrays import Ints
from narrows.matrix.scratch.files import ScratchFile
from narrows.matrix.scratch.folders import naming_temporary_folder
from narrows.model.summary import Columns, joined, only


def _sorted(table: Columns, key: str) -> Columns:
    return only(table, np.argsort(table[key]))


def _spill(scratch: ScratchFile, block: Columns, key: str, bounds: list[int]) -> Ints:
    """Write a block's rows by bucket, and return the offsets between which each bucket lies."""
    block = _sorted(block, key)
    cuts = np.searchsorted(block[key], bounds)
    # Only this process can open the file, so it unpickles nothing but what it has written.
    pieces = [pickle.dumps(only(block, slice(*ends))) for ends in pairwise(cuts)]
    with naming_temporary_folder():
        group = scratch.keep([np.frombuffer(b"".join(pieces), np.uint8)])
    return np.cumsum([group.offset, *map(len, pieces)])


def _read(scratch: ScratchFile, start: int, stop: int) -> Columns:
    content = np.empty(stop - start, np.uint8)
    scratch.read_into([content], start)
    return dict(pickle.loads(content.data))


def in_order(blocks: Iterable[Columns], key: str, bounds: list[int]) -> Iterator[Columns]:
    """Yield the rows whose `key` is between each two `bounds`, in its order.

    No more than a block or a bucket is held in memory.
    """
    if len(bounds) == 2:
        yield _sorted(joined(iter(blocks)), key)
        return
    scratch = ScratchFile()
    offsets = [_spill(scratch, block, key, bounds) for block in blocks]
    for bucket in range(len(bounds) - 1):
        pieces = (_read(scratch, *of_block[bucket : bucket + 2].tolist()) for of_block in offsets)
        yield _sorted(joined(pieces), key)
