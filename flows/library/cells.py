"""Writing themes into AnnData, in the places and layouts that scanpy's own tools use."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from narrows.flows.library.rank_sums import rank_sum_p_values
from narrows.io.in_memory import inherited_layer, layers_of
from narrows.io.options import ReadOptions
from narrows.io.single_cell.anndata import chosen_layer
from narrows.kernels.arrays import Floats, Labels
from narrows.matrix.alignment import places_among
from narrows.query.themes import term_table
from narrows.taxonomy.taxonomy import Taxonomy

UNASSIGNED = "(unassigned)"
LEAST_FOLD = 1e-9  # stands for the fold change 0 of a gene that a theme lacks, so the log is finite
_FIELD_TYPES = {
    "names": "O",
    "scores": "f4",
    "logfoldchanges": "f4",
    "pvals": "f8",
    "pvals_adj": "f8",
}


def layer_to_read(adata: Any, given: str | None, fitted: str | None) -> str:
    """Return the layer that was given, or else the fit's if the cells have it, or else X."""
    settings = {"layer": given} if given else inherited_layer(adata, fitted)
    return chosen_layer(layers_of(adata), "The AnnData object", ReadOptions.parse(settings))


def _scores_and_folds(taxonomy: Taxonomy, theme: int) -> tuple[Floats, Floats]:
    """Return a theme's score and fold change for every column. Unassigned cells have no markers."""
    scores = np.zeros(len(taxonomy.vocabulary.names))
    if theme < 0:
        return scores, np.full(len(scores), np.nan)
    markers = taxonomy.term_finder.markers(taxonomy.sums_of([theme]), 0)
    scores[markers["column"]] = markers["score"]
    folds = np.full(len(scores), LEAST_FOLD)
    folds[markers["column"]] = markers["fold_change"]
    return scores, folds


def _ranked_genes(
    adata: Any, layer: str, labels: Labels, themes: list[int], taxonomy: Taxonomy
) -> dict[str, Any]:
    """Return scanpy's arrays, which have a field for each theme and a record for each gene.

    The scores are those of the themes' own cells. The p-values are those of the cells in `adata`.
    """
    matrix, genes = layers_of(adata)[layer]
    names = taxonomy.vocabulary.names
    tested_column = places_among(names, genes.index)
    plotted = adata.var_names if adata.raw is None else adata.raw.var_names
    is_listed = taxonomy.vocabulary.is_shown & (tested_column >= 0)
    is_listed &= places_among(names, plotted) >= 0
    is_listed &= taxonomy.sums.present.sum(axis=0) > 0
    listed = np.flatnonzero(is_listed)
    group_labels, groups = np.unique(labels, return_inverse=True)
    p_values = rank_sum_p_values(matrix, groups)
    arrays = {
        field: np.recarray(len(listed), [(str(theme), kind) for theme in themes])
        for field, kind in _FIELD_TYPES.items()
    }
    for theme in themes:
        scores, folds = _scores_and_folds(taxonomy, theme)
        ranked = listed[np.argsort(-scores[listed].round(9), kind="stable")]
        theme_p_values = p_values[np.searchsorted(group_labels, theme), tested_column[ranked]]
        arrays["names"][str(theme)] = names[ranked]
        arrays["scores"][str(theme)] = scores[ranked]
        arrays["logfoldchanges"][str(theme)] = np.log2(folds[ranked])
        arrays["pvals"][str(theme)] = theme_p_values
        arrays["pvals_adj"][str(theme)] = false_discovery_control(theme_p_values)
    return arrays


def write_themes(adata: Any, key: str, layer: str, labels: Labels, taxonomy: Taxonomy) -> None:
    """Put each cell's theme and its name into `obs`, and the markers of those themes into `uns`."""
    leaves = taxonomy.state.leaves
    present = np.unique(labels)
    # scanpy can plot neither a category without cells, nor a cell without a category.
    themes = [theme for theme in (*leaves, -1) if theme in present]
    in_memory = adata.to_memory() if adata.isbacked else adata
    markers = _ranked_genes(in_memory, layer, labels, themes, taxonomy)
    name_of = taxonomy.state.names | {-1: UNASSIGNED}
    codes = pd.Index(themes).get_indexer(pd.Index(labels))
    numbers = pd.Index([str(theme) for theme in themes], dtype=object)
    names = pd.Index([name_of[theme] for theme in themes], dtype=object)
    adata.obs[key] = pd.Categorical.from_codes(codes, numbers)
    adata.obs[f"{key}_name"] = pd.Categorical.from_codes(codes, names)
    for column in key, f"{key}_name":  # scanpy would go on using that of earlier labels.
        adata.uns.pop(f"dendrogram_{column}", None)
    terms = pd.DataFrame(term_table(taxonomy, leaves)).infer_objects()
    use_raw = adata.raw is not None
    adata.uns[f"{key}_markers"] = markers | {
        "params": {
            "groupby": key,
            "reference": "rest",
            "method": "narrows",
            "use_raw": use_raw,
            "corr_method": "benjamini-hochberg",
        },
        "table": terms.astype({"term": object}),
    }
