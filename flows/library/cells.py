"""Writing themes into AnnData, in the places and layouts that scanpy's own tools use."""

from typing import Any

import numpy as np
import pandas as pd

from narrows.kernels.arrays import Labels
from narrows.query.themes import term_table
from narrows.taxonomy.taxonomy import Taxonomy


def write_themes(adata: Any, key: str, labels: Labels, taxonomy: Taxonomy) -> None:
    """Put each cell's theme and its name into `obs`, and the leaves' markers into `uns`."""
    names, leaves = taxonomy.state.names, taxonomy.state.leaves
    codes = pd.Index(leaves).get_indexer(pd.Index(labels))
    for column, categories in (key, map(str, leaves)), (f"{key}_name", map(names.get, leaves)):
        adata.obs[column] = pd.Categorical.from_codes(codes, pd.Index([*categories], dtype=object))
    terms = pd.DataFrame(term_table(taxonomy, leaves)).infer_objects()
    terms["log2"] = np.log2(terms["fold_change"])
    groups = dict(iter(terms.groupby("theme")))
    depth = min(map(len, groups.values()), default=0)  # scanpy's arrays are rectangular.

    def by_theme(column: str, kind: str) -> Any:
        arrays = [group[column].to_numpy(kind)[:depth] for group in groups.values()]
        return np.rec.fromarrays(arrays, [(str(theme), kind) for theme in groups]) if groups else []

    adata.uns[f"{key}_markers"] = {
        "params": {"groupby": key, "reference": "rest", "method": "narrows", "use_raw": False},
        "names": by_theme("term", "O"),
        "scores": by_theme("score", "f4"),
        "logfoldchanges": by_theme("log2", "f4"),
        "table": terms.drop(columns="log2").astype({"term": object}),
    }
