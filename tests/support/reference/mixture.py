"""A row's score and fit in a theme, from the members' counts, with the row itself left out."""

import numpy as np


def _shares(X):
    return X / X.sum(axis=1, keepdims=True)


def score(X, labels, row, theme):
    overall, members = (
        _shares(X).mean(axis=0),
        _shares(X)[(labels == theme) & (np.arange(len(X)) != row)],
    )
    smoothing = max(0.1, 2 / (len(members) + 2))
    p = (1 - smoothing) * members.mean(axis=0) + smoothing * overall
    has = X[row] > 0
    return X[row, has] @ np.log(p[has] / overall[has]) + np.log(len(members))


def fit(X, labels, row, theme, unknown, length):
    others = np.arange(len(X)) != row
    overall = (np.append(_shares(X)[others].sum(axis=0), 0) + 1 / length) / len(X)
    p = 0.9 * np.append(_shares(X)[others & (labels == theme)].mean(axis=0), 0) + 0.1 * overall
    return np.average(np.log2(p), weights=np.append(X[row], unknown))
