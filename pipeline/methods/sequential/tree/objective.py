"""What every step of a tree's fit shares: the parameters, the objective and the held-out rows."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from narrows.kernels.draws import uniforms
from narrows.matrix.blocked import Matrix, per_matrix
from narrows.matrix.joint import Joint, joint_of
from narrows.matrix.statistics import Census
from narrows.model.keys import derive_seed
from narrows.model.problem import MinSizeParams, RowWeightParams

MAX_INV_BETA = 0.2  # With much more, clusters of short rows collapse into one.
HELD_OUT_SHARE = 0.2
MOST_WITH_SPARE = 96


class Params(RowWeightParams, MinSizeParams):
    inv_beta: float | None = Field(
        None,
        ge=0,
        lt=1,
        description="1/beta, the weight of H(T), which allows themes of unequal size; by default "
        f"the mean of 1 / (a row's total count), up to {MAX_INV_BETA}",
    )
    align: bool | None = Field(
        None,
        description="whether rows also move to improve the coarser cuts, which costs time and a "
        "little of the leaves' I(T;Y); by default, if the fit finds k",
    )
    overcluster: float = Field(
        1,
        ge=1,
        le=10,
        description="how many times k leaves are grown and aligned, before the tree is cut at k; "
        "above 1, a theme need not be uniform to stay whole",
    )
    scout: bool = Field(
        False,
        description="whether, to find k, one fit counts the leaves that held-out rows support, and "
        "each restart then grows that many; it is about three times as quick",
    )
    spare_leaves: bool = Field(
        False,
        description="whether, if a scout finds any structure, restarts grow at least the lesser of "
        f"{MOST_WITH_SPARE} and 2 sqrt(rows) leaves, so that a stable cut can keep small themes; "
        "such a restart is only a draft for that vote, and is refined less",
    )
    linkage: Literal["information", "cosine"] = Field(
        "information",
        description="which leaves merge first: those that lose the least I(T;Y), or those whose "
        "rows are most alike",
    )
    wanted_size: int = Field(
        1, ge=1, description="like `min_size`, but at most half the mean size of a leaf"
    )

    def fewest_rows(self, rows: int, leaves: int) -> int:
        """Return the fewest rows that a leaf may have, in a tree of so many rows and leaves."""
        return max(self.min_size, min(self.wanted_size, rows // (2 * max(1, leaves))))


def size_weight(census: Census, uniform_prior: bool) -> float:
    """Return the weight of H(T) under which the objective is the likelihood of a mixture.

    A mixture pays -ln p(t) once for a row of L counts, where I(T;Y) is a gain for each count. So
    H(T) has the weight 1/L: short rows lean on the sizes of the clusters, and long ones hardly do.
    """
    if uniform_prior:
        return min(MAX_INV_BETA, census.inverse_lengths / census.rows)
    return min(MAX_INV_BETA, census.rows / census.lengths)


@per_matrix
def size_prior(matrix: Matrix, uniform_prior: bool) -> float:
    census = Census.total([Census.of(block) for _, block in matrix.blocks()])
    return size_weight(census, uniform_prior)


class Fit(NamedTuple):
    """The settings of one fit, which go to each of its steps. A k of 0 asks the fit to find k."""

    params: Params
    k: int
    seed: int
    is_draft: bool = False  # whether its leaves only vote, after they are aligned and merged

    def joint(self, matrix: Matrix) -> Joint:
        return joint_of(matrix, self.params.uniform_prior)

    def inv_beta(self, matrix: Matrix) -> float:
        given = self.params.inv_beta
        return size_prior(matrix, self.params.uniform_prior) if given is None else given

    def fitted_rows(self, matrix: Matrix) -> NDArray[np.bool_]:
        """Mark the rows that shape the tree while it grows. The others judge its splits."""
        is_filled = np.diff(matrix.indptr) > 0
        if self.k:
            return is_filled
        draws = uniforms(len(is_filled), derive_seed(self.seed, "held out"))
        return np.asarray(is_filled & (draws >= HELD_OUT_SHARE))
