"""Scores against the true labels that a user gave."""

from collections.abc import Iterable

import numpy as np

from narrows.analysis.overlap import adjusted_rand
from narrows.kernels.arrays import Labels
from narrows.model.classes import coded, contingency

SCORES = ("ami", "ari", "accuracy")


def as_classes(names: Iterable[str]) -> Labels:
    """-1 where a row has none."""
    return coded(names)[0]


def truth_scores(truth: Labels, labels: Labels) -> dict[str, float]:
    """Over the rows that have both. Accuracy is under the best one-to-one matching."""
    # Slow to import, and often not needed.
    from scipy.optimize import linear_sum_assignment
    from sklearn.metrics import adjusted_mutual_info_score

    known = (truth >= 0) & (labels >= 0)
    if not known.any():
        return dict.fromkeys(SCORES, np.nan)
    table = contingency(truth, labels)
    counts = table.toarray()
    return {
        "ami": float(adjusted_mutual_info_score(truth[known], labels[known])),
        "ari": adjusted_rand(table),
        "accuracy": counts[linear_sum_assignment(counts, maximize=True)].sum() / counts.sum(),
    }
