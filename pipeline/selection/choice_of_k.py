"""The recommended k, from the held-out scores."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from narrows.kernels.arrays import Floats
from narrows.model.summary import Recommendation

# The best of many k is tested, and folds share their rows, so two standard errors would not do.
SIGNIFICANT = 4.0
NEGLIGIBLE = 0.01  # of an average cluster's part of the best score
UNFINISHED = "the sweep is unfinished"
ONE_K = "only one k was tried"


def standard_error(batches: Floats) -> float:
    return float(batches.std(ddof=1)) / math.sqrt(len(batches))


def beats_one_cluster(score: float, error: float) -> bool:
    return score > SIGNIFICANT * error + 1e-9


def recommend(scores: Mapping[int, Sequence[float]]) -> Recommendation:
    """The smallest k that predicts as well as the best. `scores` are batch means, as k rises."""
    batches = {k: np.array(values) for k, values in scores.items() if len(values) > 1}
    if list(scores) == [1]:
        return Recommendation(None, ONE_K)
    if not batches.keys() - {1}:
        return Recommendation(None, "there are too few rows or columns for a held-out score")
    best = max(batches.keys() - {1}, key=lambda k: (batches[k].mean(), -k))
    top = float(batches[best].mean())
    if not beats_one_cluster(top, standard_error(batches[best])):
        return Recommendation(
            None, "no structure found: no k predicts held-out rows clearly better than one cluster"
        )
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
    """`evidence` is in bits, for the clusters of each k against one cluster."""
    best = max(evidence, key=lambda k: (evidence[k], -k))
    if best == 1 or evidence[best] <= 0:
        return Recommendation(None, "no structure found: the evidence favours one cluster")
    rising = f"; it may go on rising, so try k above {best}" * (best == max(evidence))
    return Recommendation(best, f"its evidence is the highest{rising}")


def with_evidence(advice: Recommendation, evidence: Mapping[int, float]) -> Recommendation:
    """The evidence takes every count as independent, so where rows are bursty it wants more k."""
    if len(evidence) < 2:
        return advice
    best = by_evidence(evidence).k
    other = "agrees" if best == advice.k else f"favours {f'k={best}' if best else 'one cluster'}"
    return advice._replace(reason=f"{advice.reason}; the evidence {other}")
