"""Bayes factors and greedy searches, by recomputing everything."""

from itertools import combinations

import numpy as np
from scipy.special import gammaln, xlogy


def evidence(counts, a):
    counts = np.ravel(counts)
    whole = a * len(counts)
    return (gammaln(counts + a) - gammaln(a)).sum() - gammaln(counts.sum() + whole) + gammaln(whole)


def log_bayes_factor(table, a=1.0, b=1.0):
    return evidence(table, a) - evidence(table.sum(axis=1), b) - evidence(table.sum(axis=0), b)


def information(table):
    p = table / table.sum()
    rows, columns = p.sum(axis=1), p.sum(axis=0)
    return (xlogy(p, p).sum() - xlogy(rows, rows).sum() - xlogy(columns, columns).sum()) / np.log(2)


def table_of(counts, labels):
    return np.array([counts[labels == c].sum(axis=0) for c in np.unique(labels)])


def moved(labels, i, c):
    return np.where(np.arange(len(labels)) == i, c, labels)


def one_pass(counts, labels, score):
    for i in range(len(labels)):
        if (labels == labels[i]).sum() > 1:
            scores = np.array(
                [score(table_of(counts, moved(labels, i, c))) for c in range(labels.max() + 1)]
            )
            if scores.max() > scores[labels[i]] + 1e-9:
                labels = moved(labels, i, scores.argmax())
    return labels


def agglomerate(counts, score):
    """The partition after each merge."""
    labels = np.arange(len(counts))
    while len(set(labels)) > 1:
        trials = [np.where(labels == b, a, labels) for a, b in combinations(np.unique(labels), 2)]
        labels = max(trials, key=lambda trial: score(table_of(counts, trial)))
        yield labels


def aspect_step(counts, A, B):
    R = counts / (A @ B)
    A, B = A * (R @ B.T), B * (A.T @ R)
    return A / A.sum(axis=1, keepdims=True), B / B.sum(axis=1, keepdims=True)
