"""The votes of some restarts, and ridding their consensus of clusters that they do not have.

A consensus has as many clusters as the restarts. If those differ in what they divide, it makes up
the number with twins, which most restarts keep together, and with specks of disputed rows.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from narrows.kernels.arrays import Labels
from narrows.kernels.criterion import INFORMATION
from narrows.matrix.alignment import number_those, relabelled
from narrows.matrix.blocked import Matrix, in_memory
from narrows.matrix.classes import memberships
from narrows.matrix.joint import joint_of
from narrows.methods.sequential.search import from_scratch
from narrows.methods.shared.pools import SAMPLE_ROWS
from narrows.metrics.stability import support_among

TWINS = 0.5  # A row of each of two twins share a cluster in at least this share of the restarts.
LEAST_SUPPORT = 0.25
SCORES_AT_ONCE = 2**22
SPECK_SUPPORT = 0.1  # Where the number of clusters is given, only those below this are replaced.


def votes_of(partitions: Sequence[Labels], rows: slice = slice(None)) -> Matrix:
    """Return some rows of the matrix of memberships. One that most restarts leave out is empty."""
    votes = np.column_stack([labels[rows] for labels in partitions])
    is_cast = votes >= 0
    is_cast &= 2 * is_cast.sum(axis=1, keepdims=True) > len(partitions)
    starts = np.cumsum([0, *(labels.max() + 1 for labels in partitions)], dtype=np.int32)
    columns, indptr = (votes + starts[:-1])[is_cast], np.append(0, np.cumsum(is_cast.sum(axis=1)))
    arrays = np.ones(len(columns)), columns, indptr.astype(np.int32)
    return in_memory(csr_array(arrays, shape=(len(votes), starts[-1])), "counts")


def _vote_shares(labels: Labels, votes: csr_array) -> csr_array:
    """Return the share of each cluster's rows that each cluster of each restart has."""
    members = memberships(labels)
    return csr_array(diags_array(1 / members.sum(axis=1)) @ (members @ votes))


def sampled(partitions: Sequence[Labels]) -> list[Labels]:
    return [labels[:SAMPLE_ROWS] for labels in partitions]


def extended(sample: Labels, partitions: Sequence[Labels]) -> Labels:
    """Give each row after the sample to the sample's cluster that has most of its votes."""
    rows = len(partitions[0])
    if len(sample) == rows:
        return sample
    shares = _vote_shares(sample, votes_of(partitions, slice(len(sample))).whole()).T.tocsr()
    labels = [sample]
    step = max(1, SCORES_AT_ONCE // shares.shape[1])
    for start in range(len(sample), rows, SAMPLE_ROWS):
        votes = votes_of(partitions, slice(start, start + SAMPLE_ROWS)).whole()
        for first in range(0, votes.shape[0], step):
            some = votes[first : first + step]
            best = (some @ shares).toarray().round(9).argmax(axis=1)
            labels.append(np.where(np.diff(some.indptr) > 0, best, -1).astype(np.int32))
    return np.concatenate(labels)


def _numbered(labels: Labels) -> Labels:
    is_used = np.bincount(labels[labels >= 0]) > 0
    return relabelled(labels, number_those(is_used))


def _dissolved(labels: Labels, votes: csr_array, stays: NDArray[np.bool_]) -> Labels:
    """Give each row of the other clusters to the one that `stays` and has most of its votes."""
    homeless = np.flatnonzero((labels >= 0) & ~stays[labels])
    scores = (votes[homeless] @ _vote_shares(labels, votes)[stays].T).toarray().round(9)
    labels = labels.copy()
    labels[homeless] = np.flatnonzero(stays)[scores.argmax(axis=1)]
    return _numbered(labels)


def without_specks(labels: Labels, restarts: Sequence[Labels], seed: int) -> Labels:
    """Dissolve the specks, and for each halve the cluster that the restarts divide most."""
    labels = _numbered(labels)
    stays = support_among(labels, restarts) >= SPECK_SUPPORT
    if stays.all() or not stays.any():
        return labels
    votes = votes_of(restarts).whole()
    labels = _dissolved(labels, votes, stays)
    for new in range(int(stays.sum()), len(stays)):
        together = _vote_shares(labels, votes).power(2).sum(axis=1) / len(restarts)
        sizes = np.bincount(labels[labels >= 0])
        rows = np.flatnonzero(labels == np.argmax((sizes * (1 - together)).round(6)))
        joint = joint_of(in_memory(votes[rows], "counts"), uniform_prior=True)
        labels[rows[from_scratch(joint, INFORMATION, 2, seed).labels == 1]] = new
    return labels


def without_twins(labels: Labels, restarts: Sequence[Labels], min_size: int) -> Labels:
    """Merge twins, and give the rows of clusters that are too small or unsupported to others."""
    votes = votes_of(restarts).whole()
    labels = _numbered(labels)
    while labels.max() > 0:
        shares = _vote_shares(labels, votes)
        together = np.triu((shares @ shares.T).toarray(), 1).round(9) / len(restarts)
        if together.max() >= TWINS:
            first, second = np.unravel_index(together.argmax(), together.shape)
            labels = _numbered(np.where(labels == second, first, labels))
            continue
        sizes = np.bincount(labels[labels >= 0])
        is_sound = (sizes >= min_size) & (support_among(labels, restarts) >= LEAST_SUPPORT)
        if is_sound.all() or not is_sound.any():
            break
        labels = _dissolved(labels, votes, is_sound)
    return labels
