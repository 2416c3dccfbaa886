"""How the themes lie among groups of rows, such as batches or languages. It reads a sample."""

from collections import Counter
from collections.abc import Collection, Iterator

import numpy as np
from scipy.special import bdtr, entr

from narrows.io.other_columns import GROUP_SOURCES, column_key, groups_in
from narrows.query.theme_rows import ThemeRows
from narrows.taxonomy.taxonomy import Taxonomy

SAMPLED_BLOCKS = 4  # of each input
# A theme is particular to a group if its share there is so many times that in all the others, and
# chance would leave the others with so few of its rows less often than this.
TIMES, CHANCE = 5, 0.001
MOST_VALUES = 12  # of a column that may be one of batches
ROWS_PER_CELL = 5
DECIDING = 0.6  # the share of a column's entropy that the themes hold
# Themes should follow a column with such a name.
_OF_SUBJECTS = "label", "class", "category", "topic", "theme", "subject", "intent", "type", "tag"


def _themes_and_groups(taxonomy: Taxonomy, column: str) -> Iterator[tuple[int, str]]:
    for part, block in taxonomy.blocks():
        if block < SAMPLED_BLOCKS:
            dataset = taxonomy.datasets[part]
            read = {
                name: dataset.annotation_in(name, dataset.spans[block]) for name in GROUP_SOURCES
            }
            groups = groups_in({name: own for name, own in read.items() if own}, column)
            themes = taxonomy.placement(part, block).theme
            yield from zip(
                themes[groups != ""].tolist(), groups[groups != ""].tolist(), strict=True
            )


def particular_themes(taxonomy: Taxonomy) -> dict[int, str]:
    """Return the group of each theme that is all but absent from the others of `across`."""
    if taxonomy.correction is None:
        return {}
    rows = Counter(_themes_and_groups(taxonomy, taxonomy.correction.column))
    groups = sorted({group for _, group in rows})
    totals = np.array([sum(n for (_, own), n in rows.items() if own == group) for group in groups])
    particular = {}
    for theme, leaves in taxonomy.state.leaves_below.items() if len(groups) > 1 else ():
        sizes = np.array([sum(rows[leaf, group] for leaf in leaves) for group in groups])
        top = int((sizes / totals).argmax())
        elsewhere = sizes.sum() - sizes[top]
        others = totals.sum() - totals[top]
        is_rare = TIMES * elsewhere * totals[top] <= sizes[top] * others
        if is_rare and bdtr(elsewhere, sizes.sum(), others / totals.sum()) < CHANCE:
            particular[theme] = groups[top]
    return particular


def _entropy(counts: np.ndarray) -> np.ndarray:
    return np.asarray(entr(counts / counts.sum(axis=-1, keepdims=True)).sum(axis=-1))


def deciding_columns(taxonomy: Taxonomy, skipped: Collection[str]) -> list[str]:
    """List the columns of few values that the themes nearly tell, other than those of subjects."""
    rows = ThemeRows(taxonomy)
    is_placed = rows.themes_in(0, 0) >= 0
    _, themes = np.unique(rows.themes_in(0, 0)[is_placed], return_inverse=True)
    deciding = []
    for name, values in rows.fields_in(0, 0).items():
        key = column_key(name)
        names = sorted(set(values[is_placed].tolist()))
        if key in map(column_key, skipped) or key.endswith(_OF_SUBJECTS) or "" in names:
            continue
        if not 2 <= len(names) <= MOST_VALUES:
            continue
        table = np.zeros((themes.max() + 1, len(names)))
        np.add.at(table, (themes, np.searchsorted(names, values[is_placed].astype(str))), 1)
        remaining = _entropy(table) @ table.sum(axis=1) / table.sum()
        is_large = table.sum() >= ROWS_PER_CELL * table.size
        if is_large and remaining <= (1 - DECIDING) * _entropy(table.sum(axis=0)):
            deciding.append(name)
    return deciding
