"""What `annotate` writes, as scanpy itself reads it."""

import matplotlib
import numpy as np
import pytest
import scanpy as sc
from cells import GENES, cells
from matplotlib import pyplot

import narrows

matplotlib.use("agg")
KEY = "theme_markers"


@pytest.fixture(scope="module")
def model():
    return narrows.Themes(3, settings={"restarts": 2}).fit(cells())


def fitted_cells():
    return cells()


def few_genes_with_all_in_raw():
    adata = cells()
    sc.pp.normalize_total(adata)
    sc.pp.log1p(adata)
    adata.raw = adata
    adata = adata[:, ::3].copy()
    sc.pp.scale(adata)
    return adata


def others_without_a_type_and_some_genes_and_with_an_empty_cell():
    adata = cells(seed=1, types=(0, 2))[:, 3:].copy()
    adata.X = adata.X.toarray()
    adata.X[0] = 0
    return adata


@pytest.fixture(
    params=[
        fitted_cells,
        few_genes_with_all_in_raw,
        others_without_a_type_and_some_genes_and_with_an_empty_cell,
    ]
)
def annotated(request, model):
    adata = request.param()
    model.annotate(adata)
    yield adata
    pyplot.close("all")


def shown_genes():
    axes = [axis for number in pyplot.get_fignums() for axis in pyplot.figure(number).axes]
    texts = [t for a in axes for t in (*a.get_xticklabels(), *a.texts, a.yaxis.label)]
    return {text.get_text() for text in texts}


@pytest.mark.parametrize(
    ("plot", "options"),
    [
        ("", {}),
        ("_dotplot", {}),
        ("_dotplot", {"values_to_plot": "logfoldchanges"}),
        ("_heatmap", {}),
        ("_matrixplot", {}),
        ("_matrixplot", {"values_to_plot": "log10_pvals_adj"}),
        ("_stacked_violin", {}),
        ("_tracksplot", {}),
        ("_violin", {}),
    ],
)
def test_scanpy_plots_the_markers(annotated, plot, options):
    draw = getattr(sc.pl, f"rank_genes_groups{plot}")
    draw(annotated, key=KEY, n_genes=2, show=False, **options)
    *_, best_of_last_theme = annotated.uns[KEY]["names"][0]
    assert best_of_last_theme in shown_genes()


def test_the_table_has_the_p_values_of_scanpy_s_own_test(model, tmp_path):
    adata = cells()
    model.annotate(adata)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    adata = sc.read_h5ad(tmp_path / "cells.h5ad")
    counts = adata.X.toarray().astype("f8")
    adata.X = np.log1p(counts / counts.sum(axis=1, keepdims=True))
    sc.tl.rank_genes_groups(adata, "theme", method="wilcoxon", tie_correct=True)
    ours, theirs = (
        sc.get.rank_genes_groups_df(adata, None, key=key).sort_values(["group", "names"])
        for key in (KEY, "rank_genes_groups")
    )
    assert len(ours) == 3 * GENES
    for column in "pvals", "pvals_adj":
        assert np.allclose(ours[column], theirs[column], rtol=1e-3, atol=0)
