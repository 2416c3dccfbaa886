"""What cleaning has learnt of some texts: their boilerplate, and which of them repeat others."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Ints
from narrows.matrix.scratch.staging import Load

NO_BOILERPLATE = np.empty(0, np.uint64)


class Fingerprints(NamedTuple):
    """What the repeats among some rows are found from, in input order."""

    sketches: Sequence[Load]  # Each gives those of some consecutive rows, as one flat array.
    keys: NDArray[np.uint64]  # a hash of each row's words, or 0 if it has none to count


class Repeats(NamedTuple):
    """Which rows of an input are fitted, and which others those repeat."""

    originals: Ints  # the row that each repeats, numbered across the inputs, or -1
    order: Ints  # the input position of each stored row
    distinct: int  # So many stored rows are fitted. The repeats and the non-answers follow them.

    def left_out(self) -> NDArray[np.bool_]:
        """Mark the repeats that are not fitted, in input order."""
        is_left_out = self.originals >= 0
        is_left_out[self.order[: self.distinct]] = False
        return is_left_out


class Precedent(NamedTuple):
    """What a store knows from its earlier inputs, and by which it reads a new one."""

    boilerplate: NDArray[np.uint64] = NO_BOILERPLATE
    is_stored: bool = False  # whether the new rows will join the store
    texts: Sequence[str] = ()  # a sample, against which new boilerplate is judged
    words: Collection[str] = ()  # the keys of its columns
