"""The tables of a taxonomy. `exports` gives each its public name."""

from functools import lru_cache
from itertools import islice

import numpy as np

from narrows.errors import InputError
from narrows.model.summary import Columns, Table, as_columns
from narrows.model.taxonomy import TOP
from narrows.query.reader import SweepReader
from narrows.query.theme_rows import ThemeRows
from narrows.store.taxonomy.history import Revision
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import SEPARATOR

TERM_FIGURES = "score", "share_inside", "share_outside", "fold_change"


def whole_k(reader: SweepReader, method: str | None, k: int | None) -> int | None:
    """Return the k of a request, unless it asks for a cut of a tree."""
    is_tree = reader.config(method).is_tree
    if is_tree and k is not None and k != len(reader.taxonomy(method).state.leaves):
        raise InputError("The themes are one tree, with all its levels. Leave out `k`.")
    return None if is_tree else k


def theme_table(taxonomy: Taxonomy, order: list[int]) -> Columns:
    terms = taxonomy.listed_terms(order)
    rows = []
    for id in order:
        theme = taxonomy.state.themes[id]
        rows.append({
            "theme": id,
            "parent": None if theme.parent == TOP else theme.parent,
            "name": theme.name,
            "size": taxonomy.sizes[id],
            "terms": SEPARATOR.join(terms[id]),
            "support": np.nan if theme.support is None else theme.support,
            "distinctness": taxonomy.distinctness.get(id, np.nan),
            "level": len(taxonomy.state.path(id)),
            "description": theme.description,
            "example": theme.example,
            "named_by": theme.named_by,
        })  # fmt: skip
    return as_columns(rows)


def term_table(taxonomy: Taxonomy, themes: list[int]) -> Columns:
    """Only counts have the figures that follow the score."""
    tables = taxonomy.terms(themes)
    names = [name for name in ("term", *TERM_FIGURES) if name in tables[themes[0]]]
    ids = np.repeat(themes, [len(table["term"]) for table in tables.values()])
    joined = {name: np.concatenate([table[name] for table in tables.values()]) for name in names}
    return {"theme": ids} | joined


def themes(reader: SweepReader, method: str | None = None, k: int | None = None) -> Columns:
    """Return a row for each theme, each followed by those below it."""
    taxonomy = reader.taxonomy(method, whole_k(reader, method, k))
    order = list(taxonomy.in_tree_order())
    table = theme_table(taxonomy, order)
    if taxonomy.correction:
        from narrows.query.steering.groups import particular_themes  # It imports SciPy.

        particular = particular_themes(taxonomy)
        table["particular_to"] = np.array([particular.get(theme) for theme in order], object)
    return table


def terms(reader: SweepReader, method: str | None = None, k: int | None = None) -> Columns:
    """Return each theme's terms, from the highest score down."""
    taxonomy = reader.taxonomy(method, whole_k(reader, method, k))
    return term_table(taxonomy, list(taxonomy.state.names))


def rows(reader: SweepReader, method: str | None = None, k: int | None = None) -> Table:
    """Return each row's theme, fit, runner-up and outlier flag, and its own columns."""
    return ThemeRows(reader.placed(method, whole_k(reader, method, k))).table()


def set_aside(reader: SweepReader, method: str | None = None, k: int | None = None) -> Columns:
    """Return all that cleaning took out of the texts, by kind and from the commonest down."""
    from narrows.io.cleaning.stored import set_aside_table  # It loads the kernels.

    return set_aside_table(reader.taxonomy(method).datasets)


def as_clusters(taxonomy: Taxonomy) -> Columns:
    """Return the themes at the bottom of the tree, under the names of the export `clusters`."""
    leaves = taxonomy.state.leaves
    table = theme_table(taxonomy, leaves)
    examples = [taxonomy.examples(leaf) for leaf in leaves]
    ids = iter(taxonomy.ids_of([row for rows in examples for row in rows]))
    typical = [SEPARATOR.join(islice(ids, len(rows))) for rows in examples]
    shared = {name: table[name] for name in ("size", "terms", "support", "name")}
    added = {"node": table["theme"], "typical_rows": np.array(typical, object)}
    return {"cluster": table["theme"]} | shared | added


def themes_in(reader: SweepReader, clusters: Columns) -> list[list[int]]:
    """Return the named themes in each cluster of a table that has the columns k and cluster."""
    from narrows.model.dendrogram import Dendrogram  # It imports SciPy, which labels do not need.

    tree = Dendrogram.among(reader.kept_run(None, None).result().arrays)
    ids = np.array(reader.leaf_ids)
    leaves = reader.tree_leaves
    cut = lru_cache(maxsize=1)(tree.canonical_above)
    pairs = zip(clusters["k"].tolist(), clusters["cluster"].tolist(), strict=True)
    return [sorted(ids[cut(k)[leaves] == cluster].tolist()) for k, cluster in pairs]


def as_placed(reader: SweepReader, method: str | None, clusters: Columns) -> Columns:
    """Return a table of a tree's clusters, with the sizes and terms that its named themes give."""
    if reader.sweep.codebook or not (reader.sweep.themes and reader.config(method).is_tree):
        return clusters
    taxonomy = reader.taxonomy()
    members = themes_in(reader, clusters)
    sizes = [sum(taxonomy.sizes[theme] for theme in themes) for themes in members]
    placed = clusters | {"size": np.array(sizes, int)}
    if not taxonomy.fitted.rows_are_words:
        sums = (taxonomy.pooled_sums([themes]) for themes in members)
        placed["terms"] = np.array([taxonomy.term_finder.listed(own, 0) for own in sums], object)
    return placed


def as_hierarchy(taxonomy: Taxonomy) -> Columns:
    """Return the themes under the names of the export `tree`, where `k` is 1 + a theme's depth."""
    order = list(taxonomy.in_tree_order())
    table = theme_table(taxonomy, order)
    depths = np.array([len(taxonomy.state.path(theme)) for theme in order])
    return {"node": table.pop("theme"), "parent": table.pop("parent"), "k": depths + 1} | table


def log(reader: SweepReader, method: str | None = None, k: int | None = None) -> Columns:
    """Return a row for each revision of the themes, with its time and what changed."""
    if reader.revision is None:
        found = f"Found the themes of {reader.taxonomy(method).state.parts[0].name}."
        return as_columns([{"revision": 0, "made": reader.provenance["created"], "change": found}])
    return log_table(reader.history.line(reader.revision), reader.revision.number)


def log_table(line: list[Revision], last: int) -> Columns:
    rows = []
    for revision in line:
        if revision.number <= last:
            mark = " (pruned)" if revision.is_pruned else ""
            rows.append(
                {
                    "revision": revision.number,
                    "made": revision.made,
                    "change": revision.change + mark,
                }
            )
    return as_columns(rows)
