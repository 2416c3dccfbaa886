"""A store, as `open_store` and other programs read it."""

import anndata
import numpy as np
import pytest
import scipy.sparse as sp
import sparse
import xarray
import zarr
from planted import topics

import narrows
from narrows.matrix import blocked as blocks

X = topics(boost=2)[0]


@pytest.fixture
def store(narrows_cli, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_NONZEROS", 400)
    sp.save_npz(tmp_path / "m.npz", X)
    out = tmp_path / "out"
    narrows_cli(
        "run", tmp_path / "m.npz", "-o", out, "-k", "2,4", "--restarts", 3, "--seed", 5
    ).ok()
    return out


def test_open_store_gives_results_in_input_order(store):
    results = narrows.open_store(store)
    runs = results.runs.query("k == 4")
    model = narrows.SIB(4, random_state=5, n_init=3).fit(X)
    assert results.labels("sib", 4).tolist() == model.labels_.tolist()
    assert runs["objective"].max() == model.score_
    assert results.clusters(k=4)["size"].tolist() == np.bincount(model.labels_).tolist()
    assert results.ids.tolist() == [str(i) for i in range(200)]
    matrix = results.matrix.compute()
    assert isinstance(matrix, sparse.COO)
    assert np.array_equal(matrix.todense(), X.toarray())


def test_other_programs_read_the_store(narrows_cli, store):
    report = narrows_cli("status", store, "--json").ok().json()
    cells = anndata.read_zarr(report["dataset"]["path"])
    assert np.array_equal(cells.X.toarray(), X.toarray()[cells.obs["position"]])
    assert cells.obs_names.tolist() == [str(i) for i in cells.obs["position"]]
    view = xarray.open_zarr(report["summary"], group="sib", consolidated=False)
    assert view["labels"].sel(k=4).values.tolist() == narrows.open_store(store).labels(k=4).tolist()
    members = dict(zarr.open_group(store, mode="r").members(max_depth=None))
    assert sum(name.startswith("runs/") for name in members) == 6


@pytest.mark.parametrize("what", ["labels", "clusters", "levels"])
def test_any_export_is_a_data_frame(narrows_cli, finished, what):
    table = narrows.open_store(finished.store).table(what, k=3)
    exported = narrows_cli("export", finished.store, "--what", what, "-k", 3).rows()
    assert (list(table.columns), len(table)) == (list(exported[0]), len(exported))
    assert table.iloc[:, 0].astype(str).tolist() == [next(iter(r.values())) for r in exported]
    with pytest.raises(narrows.InputError, match=f"Did you mean '{what}'"):
        narrows.open_store(finished.store).table(what[:-1])
