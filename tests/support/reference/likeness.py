"""The cosines between clusters, from a table of all pairs of rows."""

import numpy as np


def cosine(X, background, first, second):
    """`first` and `second` mark the rows of two clusters."""
    directions = X / np.sqrt(background)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    products = directions @ directions.T
    np.fill_diagonal(products, np.nan)

    def mean(a, b):
        every = np.ones(len(X), bool)
        own = [np.nanmean(products[np.ix_(*pair)]) for pair in ((a, b), (a, every), (b, every))]
        return own[0] - own[1] - own[2] + np.nanmean(products)

    return mean(first, second) / np.sqrt(mean(first, first) * mean(second, second))
