"""Taking the marks of its batch, source or language out of a row of counts."""

import hashlib
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Float32Array


class Correction(NamedTuple):
    """A factor for each column in each group, by which like rows of all groups come out alike.

    A row is corrected as one of the group whose marks it bears. So a new row needs no label, and
    is treated exactly as a stored one.
    """

    column: str  # the one that gave the groups, or "" if they are the languages that were found
    groups: tuple[str, ...]
    log_profiles: Float32Array  # (groups, columns): ln p(column | group), for the same themes
    factors: Float32Array  # (groups, columns)

    @property
    def key(self) -> str:
        names = repr((self.column, self.groups)).encode()
        content = names + self.log_profiles.tobytes() + self.factors.tobytes()
        return hashlib.sha256(content).hexdigest()[:24]

    def values(self, rows: csr_array) -> np.ndarray:
        """Return the corrected nonzeros of some rows. Any further columns are left as they are."""
        width = self.factors.shape[1]
        known = rows if rows.shape[1] == width else rows[:, :width]
        groups = (known @ self.log_profiles.T).argmax(axis=1)
        group_of_cell = np.repeat(groups, np.diff(rows.indptr))
        factors = self.factors[group_of_cell, np.minimum(rows.indices, width - 1)]
        return np.asarray(rows.data * np.where(rows.indices < width, factors, 1))


def corrected(rows: csr_array, correction: Correction | None) -> csr_array:
    if correction is None:
        return rows
    return csr_array((correction.values(rows), rows.indices, rows.indptr), rows.shape)
