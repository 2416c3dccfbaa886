"""What each word says about a theme."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import log2
from typing import NamedTuple

import numpy as np

from narrows.kernels.arrays import Floats
from narrows.model.summary import Columns
from narrows.taxonomy.naming.sentences import Text
from narrows.taxonomy.naming.usage import Usage

MOST_BITS = 6.0  # A word that is rarer outside than this says no more about a theme.
SHARE_POWER = 0.7
LEAD_POWER = 0.25
TERMS = 20


class Evidence(NamedTuple):
    """Each of these is by a word's key."""

    shares: Mapping[str, float]  # the share of the theme's rows that have the word
    bits: Mapping[str, float]  # the log2 of its fold change, from 0 to `MOST_BITS`
    leads: Mapping[str, float]  # its share, over the highest that it has in any leaf
    terms: frozenset[str]  # the most telling words. A name has one of them.

    def gain(self, key: str) -> float:
        """Return what a word adds to a name or an example."""
        share = self.shares.get(key, 0)
        lead = self.leads.get(key, 1)
        return float(share**SHARE_POWER * self.bits.get(key, 0) * lead**LEAD_POWER)


def evidence_of(
    markers: Columns, keys: Sequence[str], highest: Floats, texts: Sequence[Text], usage: Usage
) -> Evidence:
    """Take the counted words from the markers of all a theme's rows, and the others from a sample.

    `keys` are those of the columns, and `highest` is each column's highest share of a leaf's rows.
    """
    marked = [keys[column] for column in markers["column"].tolist()]
    column_bits = np.log2(np.nan_to_num(markers["fold_change"], nan=2)).clip(0, MOST_BITS)
    shares = dict(zip(marked, markers["share_inside"].tolist(), strict=True))
    bits = dict(zip(marked, column_bits.tolist(), strict=True))
    ratios = (markers["share_inside"] / highest[markers["column"]]).clip(max=1)
    leads = dict(zip(marked, ratios.tolist(), strict=True))
    sampled = Counter(key for text in texts for key in text.keys)
    scores = {key: round(shares[key] * (bits[key] + 1e-3), 9) for key in marked if key in sampled}
    terms = sorted(scores, key=lambda key: (-scores[key], key))[:TERMS]
    for key, count in sampled.items():
        if key.startswith("<"):
            shares[key] = count / (len(texts) + 1)
            bits[key] = min(MOST_BITS, max(0, log2(shares[key] / usage.share(key))))
    return Evidence(shares, bits, leads, frozenset(terms))
