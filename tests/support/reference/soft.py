"""The soft methods on dense tables. `joint` is p(x, y) and `q` is q(c|x)."""

import numpy as np
from scipy.special import entr, logsumexp, rel_entr, softmax


def information(table):
    table = table / table.sum()
    return rel_entr(table, np.outer(table.sum(axis=1), table.sum(axis=0))).sum() / np.log(2)


def complexity(joint, q):
    return information(joint.sum(axis=1)[:, None] * q)


def relevance(joint, q):
    return information(q.T @ joint)


def conditional_entropy(joint, q):
    return joint.sum(axis=1) @ entr(q).sum(axis=1) / np.log(2)


def bottleneck_step(joint, q, beta, use_shares):
    px = joint.sum(axis=1)
    profiles = q.T @ joint / (px @ q)[:, None]
    divergence = rel_entr((joint / px[:, None])[:, None], profiles).sum(axis=2)
    return softmax(use_shares * np.log(px @ q) - beta * divergence, axis=1)


def mixture_scores(counts, q, smoothing):
    profiles = q.T @ counts + smoothing
    profiles /= profiles.sum(axis=1, keepdims=True)
    return np.log(q.mean(axis=0)) + counts @ np.log(profiles).T


def mixture_bits_per_count(counts, q, smoothing):
    return logsumexp(mixture_scores(counts, q, smoothing), axis=1).sum() / counts.sum() / np.log(2)


def critical_beta(joint):
    scaled = joint / np.sqrt(np.outer(joint.sum(axis=1), joint.sum(axis=0)))
    return 1 / np.linalg.svd(scaled, compute_uv=False)[1] ** 2
