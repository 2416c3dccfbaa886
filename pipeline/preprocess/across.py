"""Measuring what sets groups of rows apart, other than their themes.

Two groups are compared only on their *anchors*: the rows that are mutual nearest neighbours across
them (Haghverdi and others, 2018). A theme that one group lacks has no anchors, so it is not taken
for a mark of its group, and stays as distinct as it was.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

from narrows.kernels.arrays import Floats
from narrows.matrix.correction import Correction, corrected

NEIGHBOURS = 10
DIMENSIONS = 15  # in which rows of counts are compared
CENTRINGS = 3  # Each centres the groups on their anchors, and finds those again.
# Anchors must be this alike, as a share of the likeness of neighbours within a group. Two groups
# with nothing in common have mutual neighbours too.
LEAST_LIKENESS = 0.9
MOST_COMPARED = 2000  # rows of one group
# A ratio that chance explains would mute the rare words of just the rows that were compared, and
# later rows would seem to be outliers.
DOUBT = 2.0  # standard errors
SMALL_ERROR = 0.5  # of the logarithm, as with 8 counts in each group
HIGHEST_FACTOR = 20.0  # for a group that comes later


class Anchors(NamedTuple):
    """Each row's share of the pairs of anchors, in either group."""

    ours: Floats
    theirs: Floats


def _unit(points: Floats) -> Floats:
    return np.asarray(points / np.linalg.norm(points, axis=1, keepdims=True).clip(min=1e-12))


def _are_nearest(cosines: Floats, neighbours: int) -> np.ndarray:
    return np.asarray(cosines >= np.partition(cosines, -neighbours)[:, [-neighbours]])


def _even(ours: int, theirs: int) -> Anchors:
    return Anchors(np.full(ours, 1 / ours), np.full(theirs, 1 / theirs))


def find_anchors(ours: Floats, theirs: Floats) -> Anchors | None:
    """Return the anchors of two groups of points, or None if they have nothing in common."""
    neighbours = max(1, min(NEIGHBOURS, len(ours) // 4, len(theirs) // 4))
    anchors = _even(len(ours), len(theirs))
    for _ in range(CENTRINGS):
        our_directions = _unit(ours - anchors.ours @ ours)
        their_directions = _unit(theirs - anchors.theirs @ theirs)
        cosines = our_directions @ their_directions.T
        is_mutual = _are_nearest(cosines, neighbours) & _are_nearest(cosines.T, neighbours).T
        pairs = is_mutual.sum()
        anchors = Anchors(is_mutual.sum(axis=1) / pairs, is_mutual.sum(axis=0) / pairs)
    within = np.sort(their_directions @ their_directions.T)[:, -neighbours - 1 : -1]
    is_alike = cosines[is_mutual].mean() >= max(1e-6, LEAST_LIKENESS * within.mean())
    return anchors if is_alike else None


def group_directions(vectors: Floats, groups: np.ndarray) -> Floats:
    """Return an orthonormal basis, (directions, width), of the shifts between groups of vectors."""
    names, sizes = np.unique(groups[groups != ""], return_counts=True)
    members = [vectors[groups == name][:MOST_COMPARED] for name in names[np.argsort(-sizes)]]
    shifts = [np.zeros(vectors.shape[1])]
    for theirs in members[1:]:
        if len(theirs) > NEIGHBOURS and (anchors := find_anchors(members[0], theirs)):
            shifts.append(anchors.theirs @ theirs - anchors.ours @ members[0])
    _, lengths, basis = np.linalg.svd(np.array(shifts), full_matrices=False)
    most = vectors.shape[1] // 10  # The themes need the others.
    return np.asarray(basis[lengths > 1e-6 * lengths[0]][:most])


def _shares(rows: csr_array) -> csr_array:
    return csr_array(diags_array(1 / rows.sum(axis=1)) @ rows)


def _ratio_on(anchors: Anchors, ours: csr_array, theirs: csr_array, doubt: float = 0) -> Floats:
    """Return each column's share in their anchors over that in ours, with one more count each.

    That of a rare column is 1, unless its logarithm is `doubt` standard errors from 0.
    """
    length = (ours.sum() + theirs.sum()) / (ours.shape[0] + theirs.shape[0])
    one_count = 1 / (length * min(map(np.count_nonzero, anchors)))
    their_profile = anchors.theirs @ _shares(theirs) + one_count
    our_profile = anchors.ours @ _shares(ours) + one_count
    ratio = their_profile / our_profile
    error = np.sqrt(one_count / their_profile + one_count / our_profile)
    return np.where((abs(np.log(ratio)) >= doubt * error) | (error < SMALL_ERROR), ratio, 1)


def _ratio(ours: csr_array, theirs: csr_array, doubt: float = 0) -> Floats | None:
    """Return how much commoner each column is in their rows than in like rows of ours."""
    from sklearn.utils.extmath import randomized_svd  # slow to import

    anchors: Anchors | None = _even(ours.shape[0], theirs.shape[0])
    for _ in range(2):  # The first ratio only brings the groups near enough to be compared.
        assert anchors
        ratio = _ratio_on(anchors, ours, theirs)
        lesser = np.minimum(1, ratio)
        levelled = ours @ diags_array(lesser), theirs @ diags_array(lesser / ratio)
        roots = _shares(vstack(levelled, format="csr")).sqrt()
        left, lengths, _ = randomized_svd(roots, min(DIMENSIONS, *roots.shape), random_state=0)
        anchors = find_anchors(*np.split(left * lengths, [ours.shape[0]]))
        if anchors is None:
            return None
    assert anchors
    return _ratio_on(anchors, ours, theirs, doubt)


def _log_shares(profiles: Floats) -> np.ndarray:
    profiles = profiles + 1e-12
    return np.asarray(np.log(profiles / profiles.sum(axis=-1, keepdims=True)), np.float32)


def _pool(samples: list[csr_array]) -> csr_array:
    each = max(NEIGHBOURS, MOST_COMPARED // len(samples))
    return csr_array(vstack([rows[:each] for rows in samples], format="csr"))


def measure_correction(column: str, samples: Mapping[str, csr_array]) -> Correction:
    """Return the correction for some groups, given rows of each, none of them empty.

    The groups join one by one, from the largest down. One that has nothing in common with those
    before it is left out. Each column is brought down to its rate in the group where it is rarest,
    so the words of a single language fade.
    """
    first, *others = sorted(samples, key=lambda group: (-samples[group].shape[0], group))
    rates = {first: np.ones(samples[first].shape[1])}  # as a multiple of the first group's
    for group in others:
        lowest = np.min(list(rates.values()), axis=0)
        pool = _pool([samples[other] @ diags_array(lowest / rates[other]) for other in rates])
        ratio = _ratio(pool, samples[group], DOUBT)
        if ratio is not None:
            rates[group] = ratio * lowest
    table = np.array(list(rates.values()))
    overall = np.mean([_shares(samples[group]).mean(axis=0) for group in rates], axis=0)
    log_profiles = _log_shares(table * overall / table.mean(axis=0))
    factors = (table.min(axis=0) / table).astype(np.float32)
    return Correction(column, tuple(rates), log_profiles, factors)


def with_later_groups(
    correction: Correction, fitted: csr_array, samples: Mapping[str, csr_array]
) -> Correction:
    """Add the groups that are new. `fitted` are some of the first rows. No old factor changes."""
    pool = corrected(fitted[:MOST_COMPARED], correction)
    target = _shares(pool).mean(axis=0)
    for group in sorted(samples.keys() - set(correction.groups)):
        ratio = _ratio(pool, samples[group])
        if ratio is not None:
            factors = np.minimum(1 / ratio, HIGHEST_FACTOR).astype(np.float32)
            correction = correction._replace(
                groups=(*correction.groups, group),
                log_profiles=np.vstack([correction.log_profiles, _log_shares(target * ratio)]),
                factors=np.vstack([correction.factors, factors]),
            )
    return correction
