"""The words by which a page finds a theme: far more than the terms that it shows."""

from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import TERMS

MOST_WORDS = 30_000  # of all the themes together
# A word needs so many rows in a theme, and so many times its share outside.
FEWEST_ROWS, LEAST_FOLD = 3, 1.5


def search_words(taxonomy: Taxonomy) -> dict[str, list[tuple[str, float]]]:
    """Return the themes of each word, with its score in each as a share of its highest."""
    if taxonomy.fitted.metadata["kind"] != "counts" or taxonomy.fitted.rows_are_words:
        return {}
    themes = taxonomy.state.themes
    scores: dict[str, dict[str, float]] = {}
    for theme, table in taxonomy.terms(themes, max(TERMS, MOST_WORDS // len(themes))).items():
        is_common = table["share_inside"] * taxonomy.sizes[theme] >= FEWEST_ROWS
        is_kept = is_common & (table["fold_change"] >= LEAST_FOLD)
        for word, score in zip(table["term"][is_kept], table["score"][is_kept], strict=True):
            scores.setdefault(word, {})[str(theme)] = float(score)
    return {
        word: [(theme, round(score / max(own.values()), 2)) for theme, score in own.items()]
        for word, own in scores.items()
    }
