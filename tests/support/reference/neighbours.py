"""Each measure by its dense definition, one pair at a time."""

import numpy as np
from scipy.special import rel_entr

SIMILARITIES = ("cosine", "lin", "dmm")
DISTANCES = ("l1", "l2", "kl", "js", "js-prior", "skew")


def weigh(X, weighting):
    if weighting == "counts":
        return X
    if weighting == "ppmi":
        with np.errstate(all="ignore"):
            pmi = np.log(X * X.sum() / np.outer(X.sum(axis=1), X.sum(axis=0)))
        return np.where(pmi > 1e-12, pmi, 0)
    idf = np.log(X.any(axis=1).sum() / np.maximum((X > 0).sum(axis=0), 1)) + 0.1
    return (X if weighting == "tfidf" else np.log1p(X)) * idf


def between(u, v, measure, unit=False, alpha=0.01, smoothing=0.01):
    if unit and measure in ("l1", "l2"):
        order = 1 if measure == "l1" else 2
        u, v = u / np.linalg.norm(u, order), v / np.linalg.norm(v, order)
    if measure == "cosine":
        return u @ v / np.linalg.norm(u) / np.linalg.norm(v)
    if measure in ("l1", "l2"):
        return np.linalg.norm(u - v, 1 if measure == "l1" else 2)
    if measure == "lin":
        return (u + v)[(u > 0) & (v > 0)].sum() / (u + v).sum()
    if measure == "dmm":
        return np.minimum(u, v).sum() / np.maximum(u, v).sum()
    p, q = u / u.sum(), v / v.sum()
    if measure == "kl":
        return rel_entr(p, (v + smoothing) / (v + smoothing).sum()).sum()
    if measure == "skew":
        return rel_entr(p, (1 - alpha) * q + alpha * p).sum()
    w = 0.5 if measure == "js" else u.sum() / (u.sum() + v.sum())
    mean = w * p + (1 - w) * q
    return w * rel_entr(p, mean).sum() + (1 - w) * rel_entr(q, mean).sum()


def similarities(X, measure, weighting="counts", scale=1.0):
    rows = weigh(X, weighting)
    points = measure in ("l1", "l2") and weighting == "counts"
    S = np.zeros((len(X), len(X)))
    for i, u in enumerate(rows):
        for j, v in enumerate(rows):
            if i != j and (points or (u.any() and v.any())):
                value = between(u, v, measure, unit=weighting.endswith("tfidf"))
                S[i, j] = np.exp(-value / scale) if measure in DISTANCES else value
    return S


def keep_top(S, top):
    kept = np.zeros_like(S)
    for i, row in enumerate(S):
        best = np.argsort(-row, kind="stable")[:top]
        kept[i, best] = np.maximum(row[best], 0)
    return kept
