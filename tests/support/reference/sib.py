from itertools import product

import numpy as np
from scipy.special import entr


def entropy(masses):
    """In bits. `scipy.stats.entropy` gives the same, but spends its time on its arguments."""
    return entr(masses / masses.sum()).sum() / np.log(2)


def joint(counts, uniform_prior=True):
    counts = np.asarray(counts, float)
    if uniform_prior:
        counts = counts / counts.sum(axis=1, keepdims=True)
    return counts / counts.sum()


def objective(p, labels, k, inv_beta=0.0):
    """I(T;Y) - inv_beta H(T) in bits."""
    table = np.eye(k)[labels].T @ p
    h_t, h_y = entropy(table.sum(axis=1)), entropy(table.sum(axis=0))
    return h_t + h_y - entropy(table.ravel()) - inv_beta * h_t


def objectives_of_moves(p, labels, k, inv_beta, row):
    trial = labels.copy()
    values = []
    for trial[row] in range(k):
        values.append(objective(p, trial, k, inv_beta))
    return np.array(values)


def one_pass(p, labels, k, inv_beta=0.0):
    """Put each row in turn where the whole objective, computed afresh, is highest."""
    labels = labels.copy()
    for row in range(len(labels)):
        if np.count_nonzero(labels == labels[row]) > 1:
            values = objectives_of_moves(p, labels, k, inv_beta, row)
            if values.max() > values[labels[row]] + 1e-11:
                labels[row] = values.argmax()
    return labels


def best_by_enumeration(p, k, inv_beta=0.0):
    return max(
        objective(p, np.array([0, *rest]), k, inv_beta)
        for rest in product(range(k), repeat=len(p) - 1)
        if len({0, *rest}) == k
    )


def merge_cost(a, b, inv_beta=0.0):
    """The bits lost by merging two rows of a joint distribution."""
    masses = np.array([a.sum(), b.sum()])
    parts = masses[0] * entropy(a) + masses[1] * entropy(b)
    return masses.sum() * (entropy(a + b) - inv_beta * entropy(masses)) - parts
