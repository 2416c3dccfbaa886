"""The features that set a cluster apart."""

from collections.abc import Sequence

import numpy as np

from narrows.kernels.arrays import Floats

TERMS = 10
SEPARATOR = ", "


def distinguishing_terms(table: Floats, names: Sequence[str]) -> list[str]:
    """For each cluster of a (k, features) table, the largest terms of KL(p(y|t) || p(y)).

    That favours features that are both common in the cluster and rare outside it. A single
    cluster has no outside, and gets its commonest features.
    """
    overall = table.sum(axis=0) / table.sum()
    described = []
    for weights in table:
        present = np.flatnonzero(weights)
        score = weights[present] / weights.sum()
        if len(table) > 1:
            score = score * np.log(score / overall[present])
        top = np.argsort(-score, kind="stable")[:TERMS]
        described.append(SEPARATOR.join(names[present[i]] for i in top if score[i] > 0))
    return described
