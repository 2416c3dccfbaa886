"""A theme's support and distinctness in plain words.

The steps are those usual for a cluster's mean Jaccard index (Hennig, 2007), and for its silhouette
(Kaufman and Rousseeuw, 1990).
"""

from typing import NamedTuple

from narrows.metrics.diagnostics import LOW_SUPPORT
from narrows.taxonomy.taxonomy import Taxonomy

LEGEND = (
    "Support says if a fresh fit finds the same rows: firm, fair or weak.",
    "Distinctness says if their words set them apart from the nearest theme: clear, fair or vague.",
)


class Grade(NamedTuple):
    word: str  # It is empty if nothing was measured.
    is_low: bool = False


def _grade(value: float | None, high: tuple[float, str], low: tuple[float, str]) -> Grade:
    if value is None:
        return Grade("")
    if value < low[0]:
        return Grade(low[1], is_low=True)
    return Grade(high[1] if value >= high[0] else "fair")


def support_grade(support: float | None) -> Grade:
    return _grade(support, high=(0.75, "firm"), low=(0.5, "weak"))


def distinctness_grade(distinctness: float | None) -> Grade:
    return _grade(distinctness, high=(0.5, "clear"), low=(0.25, "vague"))


def graded_distinctness(taxonomy: Taxonomy) -> dict[int, float]:
    """Return the distinctness of the themes that the steps suit.

    Cells of any two types share most of their counts. And a part of noise, which no other fit
    finds, has some words of its own only because the fit chose it for those.
    """
    if not taxonomy.fitted.tokeniser:
        return {}
    themes = taxonomy.state.themes
    return {
        id: value
        for id, value in taxonomy.distinctness.items()
        if (themes[id].support or LOW_SUPPORT) >= LOW_SUPPORT
    }
