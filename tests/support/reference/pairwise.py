"""The pairwise costs, recomputed from a dense matrix. `seen` says which pairs are observed."""

import numpy as np


def objective(S, seen, labels, cost):
    seen = seen & ~np.eye(len(S), dtype=bool)
    degree = (S * seen).sum(axis=1) / seen.sum(axis=1) * (len(S) - 1)
    total = 0.0
    for c in np.unique(labels):
        inside = np.ix_(labels == c, labels == c)
        size = np.count_nonzero(labels == c)
        mean = S[inside][seen[inside]].mean() if seen[inside].any() else S[seen].mean()
        within = mean * size * (size - 1)
        if cost == "compact":
            total += size * mean
        else:
            total += np.sqrt(within) if cost == "sqrt" else within / degree[labels == c].sum()
    return total


def greedy_pass(S, seen, labels, k, cost):
    labels = labels.copy()
    for i in range(len(labels)):
        if np.count_nonzero(labels == labels[i]) > 1:
            trials = [np.where(np.arange(len(labels)) == i, c, labels) for c in range(k)]
            values = np.array([objective(S, seen, trial, cost) for trial in trials])
            best = values >= values.max() - 1e-9
            labels[i] = labels[i] if best[labels[i]] else best.argmax()
    return labels
