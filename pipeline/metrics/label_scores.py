"""Scores against the true labels that a user gave."""

import numpy as np

from narrows.kernels.arrays import Labels
from narrows.matrix.classes import contingency
from narrows.metrics.agreement import adjusted_rand

SCORES = ("ami", "ari", "accuracy")


def label_scores(truth: Labels, labels: Labels) -> dict[str, float]:
    """Return the AMI, the ARI and the accuracy, over the rows that have a label and a cluster.

    Accuracy is measured under the best one-to-one matching of clusters to classes.
    """
    # These are slow to import, and often not needed.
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
