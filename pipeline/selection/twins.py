"""Ridding a consensus of the clusters that its restarts do not have.

A consensus has as many clusters as the restarts. If those differ in what they divide, it makes up
the number with twins, which most restarts keep together, and with a few rows that they dispute.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, diags_array

from narrows.kernels.arrays import Labels
from narrows.matrix.alignment import number_those
from narrows.matrix.classes import memberships
from narrows.metrics.stability import support_among
from narrows.selection.consensus import votes_of

TWINS = 0.5  # A row of each of two twins share a cluster in at least this share of the restarts.
LEAST_SUPPORT = 0.25


def _vote_shares(labels: Labels, votes: csr_array) -> csr_array:
    """Return the share of each cluster's rows that each cluster of each restart has."""
    members = memberships(labels)
    return csr_array(diags_array(1 / members.sum(axis=1)) @ (members @ votes))


def _numbered(labels: Labels) -> Labels:
    is_used = np.bincount(labels[labels >= 0]) > 0
    return np.append(number_those(is_used), -1).astype(np.int32)[labels]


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
        homeless = np.flatnonzero((labels >= 0) & ~is_sound[labels])
        scores = (votes[homeless] @ shares[is_sound].T).toarray().round(9)
        labels[homeless] = np.flatnonzero(is_sound)[scores.argmax(axis=1)]
        labels = _numbered(labels)
    return labels
