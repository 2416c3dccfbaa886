import numpy as np
import pytest
from driving import snapshot
from planted import NOISE, topics
from scipy.sparse import csr_array, save_npz
from sklearn.metrics import adjusted_rand_score

import narrows

QUICK = "-k", "auto", "--restarts", 3, "--cluster", "none"


@pytest.mark.slow
def test_each_method_spends_its_restarts_at_the_peak(narrows_cli, tmp_path):
    (X, truth), store = topics(150, k=6), tmp_path / "out"
    save_npz(tmp_path / "m.npz", X)
    command = "run", tmp_path / "m.npz", "-o", store, "-m", "sib,tree", *QUICK
    assert "The search decides k" in narrows_cli(*command, "--dry-run").ok().out
    assert "Searching for k" in narrows_cli(*command).ok().err
    results = narrows.open_store(store)
    for method in "sib", "tree":
        assert adjusted_rand_score(truth, results.labels(method)) == 1
    counts = results.runs.query("method == 'sib'").groupby("k").size().to_dict()
    assert counts == dict.fromkeys([2, 4, 5, 7, 8, 16, 32, *counts], 1) | {6: 3}
    assert "-k auto" in narrows_cli("status", store).ok().out

    before = snapshot(store)
    assert "Searching" not in narrows_cli(*command).ok().err
    assert snapshot(store) == before
    narrows_cli("verify", store).ok()


@pytest.mark.parametrize("method", ["sib", "tree"])
def test_noise_has_no_structure(narrows_cli, tmp_path, method):
    save_npz(tmp_path / "m.npz", csr_array(NOISE["bursty"](np.random.default_rng(0), (200, 120))))
    ran = narrows_cli("run", tmp_path / "m.npz", "-o", tmp_path / "out", "-m", method, *QUICK).ok()
    assert "no structure found" in ran.out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-k auto --no-held-out", "Leave out --no-held-out"),
        ("--k-columns auto -m two-way", "whole numbers"),
        ("--min-size 5", "applies only to tree"),
        ("-m tree --min-size 500", "Lower --min-size"),
        ("--select most", "'consensus' or 'stable'"),
    ],
)
def test_mistakes(narrows_cli, corpus, tmp_path, flags, message):
    narrows_cli("run", corpus, "-o", tmp_path / "out", *flags.split()).refused(message)
