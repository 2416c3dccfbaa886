"""The steps of a tree's fit, written out with dense arrays."""

import numpy as np


def votes(row, table, postings, theta=0.41):
    """Each cluster's vote for a row of weights, from the index of each feature's largest shares."""
    shares, x = table / table.sum(axis=1, keepdims=True), row / table.sum(axis=1).mean()
    floor = np.sort(np.vstack([shares, np.zeros((postings, len(row)))]), axis=0)[-postings]
    used = x > 0
    ratio = (np.maximum(shares, floor) + theta * x)[:, used] / (floor + theta * x)[used]
    return np.log(ratio) @ x[used]


def completion_gain(row, overall, lift, shares, sides, unit):
    """The nats gained over the corpus when each half of a row predicts the other."""
    gain = 0.0
    for halving in sides.T:
        for shown in halving == 0, halving == 1:
            norms = [overall[half] @ lift[half] / overall[half].sum() for half in (shown, ~shown)]
            odds = shares * np.exp(row[shown] / unit @ np.log(lift[shown] / norms[0]))
            gain += row[~shown] @ np.log(lift[~shown] / norms[1] @ (odds / odds.sum()))
    return gain
