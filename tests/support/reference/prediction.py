"""The held-out gain of one row, from dense arrays and the definitions."""

import numpy as np


def count_gain(X, labels, row, shown, belief):
    """Returns the evidence of the shown columns, and the gain in the others under `belief`."""
    totals = X.sum(axis=1)
    W = X / (totals + totals.mean())[:, None]
    table = np.array([W[labels == c].sum(axis=0) for c in range(labels.max() + 1)])
    P, typical = table.sum(axis=0) / table.sum(), (W**2).sum(axis=0) / W.sum(axis=0)
    Q = P * (table + typical) / (table.sum(axis=1, keepdims=True) * P + typical)
    within = Q[:, shown] / Q[:, shown].sum(axis=1, keepdims=True)
    evidence = np.log(within) @ X[row, shown] / ((X**2).sum() / X.sum())
    predicted, plain = (belief @ Q)[~shown], P[~shown]
    bits = np.log2(predicted / predicted.sum()) - np.log2(plain / plain.sum())
    return evidence, W[row, ~shown] @ bits / W[labels >= 0].sum(axis=1).mean()


def vector_gain(X, labels, row, shown, belief):
    X = X / np.maximum(1, X.std(axis=0) / np.median(X.std(axis=0)))
    means = np.array([X[labels == c].mean(axis=0) for c in range(labels.max() + 1)])
    variance = X.var(axis=0)
    evidence = -((X[row] - means)[:, shown] ** 2).sum(axis=1) / (2 * variance.mean())
    errors = [
        ((X[row] - guess)[~shown] ** 2).sum() for guess in (X[labels >= 0].mean(0), belief @ means)
    ]
    return evidence, (errors[0] - errors[1]) / variance.sum()
