"""A row's score and fit in a theme, from the members' counts, with the row itself left out."""

import numpy as np


def _shares(X):
    return X / X.sum(axis=1, keepdims=True)


def score(X, labels, row, theme):
    background = _shares(X).mean(axis=0) + 200 / X.sum()
    members = _shares(X)[(labels == theme) & (np.arange(len(X)) != row)]
    return X[row] @ np.log(1 + 9 * members.mean(axis=0) / background)


def fit(X, labels, row, theme, unknown, length):
    others = np.arange(len(X)) != row
    overall = (np.append(_shares(X)[others].sum(axis=0), 0) + 1 / length) / len(X)
    p = 0.9 * np.append(_shares(X)[others & (labels == theme)].mean(axis=0), 0) + 0.1 * overall
    return np.average(np.log2(p), weights=np.append(X[row], unknown))
