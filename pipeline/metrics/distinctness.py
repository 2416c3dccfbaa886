"""How distinct a theme is: the silhouette of its rows' words.

    likeness of two rows = sum over y of p(y | row) x p(y | other row) / background(y)
    distinctness         = 1 - mean likeness with the nearest other theme / mean likeness within

It is near 1 for rows that share words which no others use. It is near 0 for a twin of another
theme, and for a mixed bag, whose rows have no more in common than any two. Support sees neither,
since a fit can make the same mixed bag every time.
"""

import numpy as np
from scipy.sparse import csr_array

from narrows.kernels.arrays import Floats
from narrows.model.taxonomy import Sums


def distinctness(siblings: Sums, everything: Sums, background: Floats) -> Floats:
    """Return how distinct each of some themes is from the others, and from the rest of all rows.

    It is NaN for a theme of one row, and for one that has all the rows.
    """
    sizes = siblings.sizes.astype(float)
    lifts = csr_array(siblings.shares / background)
    products = (lifts @ siblings.shares.T).toarray()
    # The sums cannot give a row's likeness with itself, so its words count as equal in all rows.
    with_itself = (lifts * siblings.shares * siblings.present.power(-1.0)).sum(axis=1)
    with_rest = lifts @ everything.shares.sum(axis=0) - products.diagonal()
    with np.errstate(divide="ignore", invalid="ignore"):
        within = (products.diagonal() - with_itself) / (sizes * (sizes - 1))
        between = np.nan_to_num(products / np.outer(sizes, sizes))
        np.fill_diagonal(between, with_rest / (sizes * (everything.sizes.sum() - sizes)))
        scores = np.where(within > 0, 1 - between.max(axis=1) / within, 0).clip(0, 1)
    is_measurable = (sizes > 1) & (sizes < everything.sizes.sum())
    return np.where(is_measurable, scores.round(9), np.nan)
