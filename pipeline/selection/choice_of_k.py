"""The choice of k, from the cross-validation scores or from the Bayesian evidence."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from narrows.kernels.arrays import Floats
from narrows.model.summary import Recommendation

# The best of many k is tested, and folds share their rows, so two standard errors would not do.
SIGNIFICANT = 4.0
NEGLIGIBLE = 0.01  # A loss below this share of the mean gain of one cluster is ignored.
UNFINISHED = "the sweep is unfinished"
NO_STRUCTURE = "no structure found"
ONE_K = "only one k was tried"


def standard_error(batches: Floats) -> float:
    """Return the standard error of the mean of some batch means."""
    return float(batches.std(ddof=1)) / math.sqrt(len(batches))


def beats_one_cluster(score: float, error: float) -> bool:
    """Say whether a held-out score is significantly above 0, given its standard error."""
    return score > SIGNIFICANT * error + 1e-9


def recommend(scores: Mapping[int, Sequence[float]]) -> Recommendation:
    """Recommend the smallest k that predicts as well as the best, by the one-standard-error rule.

    `scores` holds the batch means of the held-out score at each k, in ascending order of k.
    """
    batches = {k: np.array(values) for k, values in scores.items() if len(values) > 1}
    if list(scores) == [1]:
        return Recommendation(None, ONE_K)
    if not batches.keys() - {1}:
        return Recommendation(None, "there are too few rows or columns for a held-out score")
    best = max(batches.keys() - {1}, key=lambda k: (batches[k].mean(), -k))
    top = float(batches[best].mean())
    if not beats_one_cluster(top, standard_error(batches[best])):
        reason = f"{NO_STRUCTURE}: no k predicts held-out rows clearly better than one cluster"
        return Recommendation(None, reason)
    if len(scores) == 1:
        return Recommendation(None, ONE_K)

    def is_as_good(k: int) -> bool:
        loss = batches[best] - batches[k]
        return bool(loss.mean() <= max(standard_error(loss), NEGLIGIBLE * top / k))

    chosen = next(filter(is_as_good, batches))
    ks = list(batches)
    reason = "it predicts held-out rows best"
    if chosen != best:
        reason = f"it is the smallest k that predicts held-out rows as well as the best, k={best}"
    # Scores are noisy, so a curve that still rises can seem to level off just short of its end.
    if chosen >= 0.9 * ks[-1]:
        reason += f"; the score may go on rising, so try k above {ks[-1]}"
    elif chosen == ks[0] > 2:
        reason += f"; fewer may do as well, so try k below {chosen}"
    return Recommendation(chosen, reason)


def by_evidence(evidence: Mapping[int, float]) -> Recommendation:
    """Recommend the k with the highest evidence, which is given in bits against one cluster."""
    best = max(evidence, key=lambda k: (evidence[k], -k))
    if best == 1 or evidence[best] <= 0:
        return Recommendation(None, f"{NO_STRUCTURE}: the evidence favours one cluster")
    rising = f"; it may go on rising, so try k above {best}" if best == max(evidence) else ""
    return Recommendation(best, f"its evidence is the highest{rising}")


def with_evidence(advice: Recommendation, evidence: Mapping[int, float]) -> Recommendation:
    """Add to a recommendation's reason which k the evidence favours.

    The evidence does not decide, since it treats every count as independent and so favours too many
    clusters where rows are bursty.
    """
    if len(evidence) < 2:
        return advice
    best = by_evidence(evidence).k
    favoured = f"k={best}" if best else "one cluster"
    other = "agrees" if best == advice.k else f"favours {favoured}"
    return advice._replace(reason=f"{advice.reason}; the evidence {other}")


def of_tree(finds_k: bool, leaves: int, finest: int = 0) -> Recommendation:
    """Recommend the leaves of a tree that stopped growing by itself.

    If they are a stable cut, `finest` is the number of leaves that held-out rows support.
    """
    if not finds_k:
        return Recommendation(None, "it was grown to the largest k that was given")
    if leaves == 1:
        reason = f"{NO_STRUCTURE}: no split predicts held-out rows clearly better than none"
        return Recommendation(None, reason)
    if finest:
        more = f", though the data supports up to {finest:,}" if finest > leaves else ""
        return Recommendation(leaves, f"that number balances detail and steadiness{more}")
    return Recommendation(leaves, "no further split predicts held-out rows better")
