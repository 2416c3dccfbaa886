"""What cleaning has learnt of some texts: their boilerplate, and which of them repeat others."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.matrix.scratch.columns import Column

NO_BOILERPLATE = np.empty(0, np.uint64)


class Fingerprints(NamedTuple):
    """What the repeats among some rows are found from, in input order."""

    sketches: Column  # `SKETCH_BYTES` bytes for each row
    keys: Column  # a 64-bit hash of each row's words, or 0 if it has none to count


class Repeats(NamedTuple):
    """Which rows of an input are fitted, and which others those repeat."""

    originals: Column  # the row that each repeats, numbered across the inputs, or -1
    order: Column  # the input position of each stored row
    places: Column  # the stored row of each input row
    distinct: int  # So many stored rows are fitted. The repeats and the non-answers follow them.
    left_out: Column  # marks the repeats that are not fitted, in input order
    left_out_count: int


class Precedent(NamedTuple):
    """What a store knows from its earlier inputs, and by which it reads a new one."""

    boilerplate: NDArray[np.uint64] = NO_BOILERPLATE
    is_stored: bool = False  # whether the new rows will join the store
    texts: Sequence[str] = ()  # a sample, against which new boilerplate is judged
    words: Collection[str] = ()  # the keys of its columns
