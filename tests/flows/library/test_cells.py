"""Single cells: which ones `annotate` places, their markers, and the scale of new ones."""

import anndata
import numpy as np
import pytest
from cells import cells, normalised
from scipy.sparse import csr_array
from scipy.stats import mannwhitneyu
from sklearn.metrics import adjusted_rand_score

import narrows
from narrows.flows.library import rank_sums

FEW = {"restarts": 2}


@pytest.fixture(scope="module")
def model():
    return narrows.Themes(3, settings=FEW).fit(cells())


def recovery(adata):
    return adjusted_rand_score(adata.obs["type"], adata.obs["theme"])


def test_other_cells_under_the_same_names_are_placed(model):
    for adata in cells(), cells(seed=1), cells()[::-1].copy():
        adata.obs_names = cells().obs_names
        model.annotate(adata)
        assert recovery(adata) == 1


def test_the_fitted_cells_keep_their_themes_when_they_are_normalised(model):
    adata = normalised(cells())[:, ::2].copy()
    del adata.layers["counts"]
    model.annotate(adata)
    assert [*adata.obs["theme"].astype(int)] == [*model.labels_]


def test_markers_are_only_of_the_themes_and_genes_that_the_cells_have(model):
    adata = cells(seed=1, types=(0, 2))[:, 3:].copy()
    adata.raw = adata
    model.annotate(adata)
    markers = adata.uns["theme_markers"]
    assert markers["params"]["use_raw"]
    assert [*markers["names"].dtype.names] == [*adata.obs["theme"].cat.categories]
    for theme in adata.obs["theme"].unique():
        assert sorted(markers["names"][theme]) == sorted(adata.var_names)
        assert markers["pvals"][theme][0] <= markers["pvals_adj"][theme][0] < 1e-6


def test_a_cell_without_a_theme_has_a_category(model):
    adata = cells(seed=1)
    adata.X = adata.X.toarray()
    adata.X[0] = 0
    model.annotate(adata)
    assert [*adata.obs[["theme", "theme_name"]].iloc[0]] == ["-1", "(unassigned)"]


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_the_p_values_are_those_of_the_rank_sum_test(form, monkeypatch):
    monkeypatch.setattr(rank_sums, "HELD_VALUES", 500)
    adata = cells()
    counts = adata.X.toarray().astype("f8")
    counts[:, 7] = 0
    groups = adata.obs["type"].to_numpy()
    shares = counts / counts.sum(axis=1, keepdims=True)
    for values, ranked in (counts, shares), (shares - 0.01, shares):
        p_values = rank_sums.rank_sum_p_values(form(values), groups)
        exact = mannwhitneyu(ranked[groups == 1], ranked[groups != 1], use_continuity=False).pvalue
        assert np.allclose(p_values[1], np.nan_to_num(exact, nan=1), atol=0)


@pytest.mark.parametrize(
    ("settings", "form"),
    [
        ({}, "log-normalised counts"),
        ({"total": 1e6, "log": lambda x: np.log2(1 + x)}, "log-normalised counts"),
        ({"total": 1e6, "log": None}, "normalised counts"),
        ({"total": 1e6, "log": np.rint}, "normalised counts"),
        ({"log": np.sqrt}, "fractions"),
    ],
)
def test_normalised_cells_do_not_join_raw_counts(model, settings, form):
    new = normalised(cells(seed=1), **settings)
    for method, rows in (model.predict, new[:1]), (model.update, new), (model.annotate, new):
        with pytest.raises(narrows.InputError, match=f"holds {form}.*`layer='counts'`"):
            method(rows)
    assert len(model.log()) == 1
    assert adjusted_rand_score(new.obs["type"], model.predict(new, layer="counts")) == 1


def test_a_fit_to_normalised_cells_takes_only_their_like():
    model = narrows.Themes(3, settings=FEW).fit(normalised(cells()))
    new = cells(seed=1)
    assert adjusted_rand_score(new.obs["type"], model.predict(normalised(new, total=7e3))) == 1
    for rows, message in [
        (new, "holds raw counts"),
        (normalised(new, log=None), "holds normalised counts"),
        (normalised(new, total=1e6), "add up to about 1,000,000"),
    ]:
        with pytest.raises(narrows.InputError, match=message):
            model.predict(rows)


def test_the_fit_s_layer_is_read_from_new_cells_that_have_it():
    model = narrows.Themes(3, settings=FEW).annotate(normalised(cells()), layer="counts")
    deeper = cells(seed=2)
    deeper.X *= 30
    for adata in normalised(cells(seed=1)), deeper:
        model.annotate(adata)
        assert recovery(adata) == 1


def test_the_commands_name_the_layer_of_counts(model, narrows_cli, tmp_path):
    model.save(tmp_path / "store")
    with anndata.settings.override(allow_write_nullable_strings=True):
        normalised(cells(seed=1)).write_h5ad(tmp_path / "new.h5ad")
    arguments = tmp_path / "store", tmp_path / "new.h5ad"
    narrows_cli("assign", *arguments).refused("log-normalised", "--layer counts")
    narrows_cli("update", *arguments, "--cluster", "none").refused("--layer counts")
    assert len(narrows_cli("assign", *arguments, "--layer", "counts").rows()) == 90
