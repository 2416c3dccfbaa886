"""The test of a node's split on held-out rows, which merges the parts that do not gain.

The score is that of `selection/cross_validation.py`, on the node's own columns: half of a held-out
row's columns choose among the parts, which then predict the other half. Each part is smoothed
towards the corpus as in `metrics/prediction.py`, so a part must be large or distinct to gain.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.kernels.completion import HALVINGS, Mixture, completion_gains
from narrows.kernels.criterion import Criterion
from narrows.kernels.draws import uniforms
from narrows.kernels.elementary import exps, logs
from narrows.kernels.simd import padded
from narrows.kernels.softmax import NEVER
from narrows.matrix.blocked import Matrix, as_block, per_matrix, repeat_per_nonzero
from narrows.matrix.joint import Joint
from narrows.matrix.statistics import row_totals
from narrows.matrix.subset import subset
from narrows.methods.sequential.agglomeration import merges

# These are in standard errors. See `_Judges.favour`. The root's says if there is any structure.
UNION_ERRORS, SPLIT_ERRORS, ROOT_ERRORS = 0.5, 2.0, 4.0
FAINT = 8  # A row's evidence is divided by this, since a confident posterior hides a weak signal.
MAX_JUDGES = 4000  # the most held-out rows that judge one node


class Corpus(NamedTuple):
    """The statistics of the whole matrix by which a part is smoothed, for some rows and columns."""

    row_weight: Floats  # It grows with a row's total count, and levels off for long rows.
    overall: Floats  # the distribution over the columns
    pseudocount: Floats  # a typical weight in each column
    unit: float  # the geometric mean of the counts, on which a few huge ones have little effect
    octave: Ints  # of each column's `overall / pseudocount`, counted from the lowest
    rates: Floats  # the mean of that ratio in each octave
    shares: Floats  # the sum of `overall` in each octave, over all the columns of the matrix

    def of(self, rows: Ints, columns: Ints) -> "Corpus":
        own = {name: getattr(self, name)[columns] for name in ("overall", "pseudocount", "octave")}
        return self._replace(row_weight=self.row_weight[rows], **own)

    def elsewhere(self, mass: float) -> float:
        """Return the sum of `overall` times the lift over the other columns, for a part's mass.

        A small part leaves most of its probability there, which is what it pays for being small.
        """
        shares = self.shares - np.bincount(self.octave, self.overall, len(self.shares))
        return math.fsum(shares.clip(min=0) / (mass * self.rates + 1))


@per_matrix
def corpus_of(matrix: Matrix) -> Corpus:
    totals = row_totals(matrix)
    row_weight = 1 / (totals + math.fsum(totals) / np.count_nonzero(totals))
    sums = np.zeros((3, matrix.shape[1]))
    for rows, block in matrix.blocks():  # `add.at` sums in row order, whatever the blocks are.
        weights = block.data * repeat_per_nonzero(block, row_weight[rows])
        np.add.at(sums[0], block.indices, weights)
        np.add.at(sums[1], block.indices, weights * weights)
        np.add.at(sums[2], block.indices, weights * logs(block.data))
    typical = np.divide(sums[1], sums[0], out=np.ones(matrix.shape[1]), where=sums[1] > 0)
    overall = sums[0] / sums[0].sum()
    octave = np.frexp(overall / typical)[1].astype(np.int64)
    octave -= octave.min()
    shares = np.bincount(octave, overall).astype(float)
    rates = np.bincount(octave, overall * overall / typical) / np.maximum(shares, 1e-300)
    unit = float(exps([sums[2].sum() / sums[0].sum()])[0])
    return Corpus(row_weight, overall, typical, unit, octave, rates, shares)


class _Judges:
    """A node's held-out rows, which compare ways of grouping its parts."""

    def __init__(
        self, joint: Joint, labels: Labels, is_fitted: NDArray[np.bool_], corpus: Corpus, seed: int
    ) -> None:
        matrix, parts = joint.matrix, int(labels.max()) + 1
        self._corpus, self._sizes = corpus, np.bincount(labels[is_fitted], minlength=parts)
        self._sums = np.zeros((parts, matrix.shape[1]))
        for rows, block in matrix.blocks():
            cells = repeat_per_nonzero(block, labels[rows].astype(np.int64) * matrix.shape[1])
            factors = repeat_per_nonzero(block, corpus.row_weight[rows] * is_fitted[rows])
            np.add.at(self._sums.reshape(-1), cells + block.indices, block.data * factors)
        judges = np.flatnonzero(~is_fitted & (labels >= 0))[:MAX_JUDGES]
        own, columns = subset(matrix, judges)
        block = own.whole()
        self._block = as_block(csr_array((block.data, columns[block.indices], block.indptr)))
        self._labels, self._weights = labels[judges], corpus.row_weight[judges]
        self._sides = (uniforms((matrix.shape[1], HALVINGS), seed) < 0.5).astype(np.uint8)
        self._halves = np.stack([self._sides.T == 0, self._sides.T == 1], axis=1) * corpus.overall
        self._totals = np.maximum(self._halves.sum(axis=2) + corpus.elsewhere(0) / 2, 1e-300)
        self._lifts: dict[tuple[int, ...], tuple[Floats, Floats]] = {}

    def _lift(self, group: tuple[int, ...]) -> tuple[Floats, Floats]:
        """Return the lift of each column in a group of parts, and its mean over each half."""
        if group not in self._lifts:
            sums, corpus = self._sums[list(group)].sum(axis=0), self._corpus
            lift = (sums + corpus.pseudocount) / (sums.sum() * corpus.overall + corpus.pseudocount)
            norms = (self._halves * lift).sum(axis=2) + corpus.elsewhere(sums.sum()) / 2
            norms /= self._totals
            self._lifts[group] = lift, np.where(norms > 0, norms, 1)
        return self._lifts[group]

    def _gains(self, groups: list[tuple[int, ...]], rows: Ints, unit: float) -> Floats:
        width = padded(len(groups))
        lift, norms = np.ones((len(self._sides), width)), np.ones((HALVINGS, 2, width))
        log_shares = np.full(width, NEVER)
        log_shares[: len(groups)] = logs([self._sizes[list(group)].sum() for group in groups])
        for c, group in enumerate(groups):
            lift[:, c], norms[:, :, c] = self._lift(group)
        gains = np.empty(len(rows))
        model = Mixture(lift, norms, log_shares, self._sides, unit)
        completion_gains(self._block, rows, model, np.empty_like(norms), gains)
        return np.asarray(gains * self._weights[rows])

    def favour(self, groups: list[tuple[int, ...]], is_root: bool) -> bool:
        """Say whether the groups predict better than their union, and for the right reason.

        Small groups are smoothed more, which can help by itself. So their mixture must also predict
        clearly better when it is shown half of a row than when it is shown nothing.
        """
        union = tuple(sorted(part for group in groups for part in group))
        rows, unit = np.flatnonzero(np.isin(self._labels, union)), self._corpus.unit
        if len(rows) < 2:
            return False
        over_union = self._gains(groups, rows, unit) - self._gains([union], rows, unit)
        if not _is_clear(over_union, UNION_ERRORS):
            return False
        from_row = self._gains(groups, rows, FAINT * unit) - self._gains(groups, rows, math.inf)
        return _is_clear(from_row, ROOT_ERRORS if is_root else SPLIT_ERRORS)


def _is_clear(leads: Floats, errors: float) -> bool:
    """Say whether the mean of some rows' leads is above 0 by so many standard errors."""
    return bool(leads.mean() > errors * leads.std(ddof=1) / math.sqrt(len(leads)) + 1e-12)


def pruned(
    joint: Joint,
    labels: Labels,
    is_fitted: NDArray[np.bool_],
    corpus: Corpus,
    criterion: Criterion,
    seed: int,
    is_root: bool,
) -> list[tuple[int, ...]]:
    """Return the groups into which a node's parts merge.

    The parts are merged pair by pair, as in agglomerative IB. After each merge, all that is below
    it becomes one group, unless the held-out rows there favour keeping its groups apart.
    """
    judges, parts = _Judges(joint, labels, is_fitted, corpus, seed), int(labels.max()) + 1
    table = csr_array(joint.table(np.where(is_fitted, labels, np.int32(-1)), parts))
    below: dict[int, list[tuple[int, ...]]] = {part: [(part,)] for part in range(parts)}
    for a, b, _ in merges(table, criterion):
        below[a] += below.pop(b)
        if not judges.favour(below[a], is_root and len(below) == 1):
            below[a] = [tuple(sorted(part for group in below[a] for part in group))]
    return below[0]
