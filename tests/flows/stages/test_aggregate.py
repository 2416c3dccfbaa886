"""From a sweep to an answer: the tree, the recommended k and their exports."""

import shutil

import dendropy
import numpy as np
import pytest
from driving import finished_runs, write_matrix
from planted import nested, noise, topics

import narrows


@pytest.mark.parametrize("ks", ["3,9", "2..12"])
@pytest.mark.slow
def test_a_planted_nesting_is_recovered_exactly(narrows_cli, tmp_path, ks):
    X, truth, names = nested()
    flags = ("-o", tmp_path / "out", "-k", ks, "--restarts", 3)
    printed = narrows_cli("run", *write_matrix(tmp_path / "m", X, names), *flags).ok().out
    results = narrows.open_store(tmp_path / "out")
    tree = results.tree()
    held = {
        node.node: truth[results.labels(k=node.k) == node.cluster].tolist()
        for node in tree.itertuples()
    }
    found = {(tuple(held[n.node]), tuple(held.get(n.parent, ()))) for n in tree.itertuples()}
    themes = [tuple(truth[truth // 3 == t]) for t in range(3)]
    planted = {(theme, ()) for theme in themes} | {((s,) * 30, themes[s // 3]) for s in range(9)}
    assert (found, len(tree), results.recommended_k()) == (planted, 12, 9)
    assert printed.count("─ #") == 9
    links = results.hierarchy().set_index("node")["parent"]
    assert all(links[n.node] == n.parent for n in tree.dropna(subset="parent").itertuples())


@pytest.mark.slow
def test_readers_take_the_recommended_k_and_the_table_has_every_score(
    narrows_cli, corpus, tmp_path
):
    out, flags = tmp_path / "out", ("-k", "2..6", "--restarts", 2, "--label-column", "label")
    assert (
        "Recommended for ib: k=4"
        in narrows_cli("run", corpus, "-o", out, "-m", "sib,ib", *flags).out
    )
    assert narrows_cli("status", out, "--json").json()["recommended_k"] == {"sib": 4, "ib": 4}
    rows = narrows_cli("export", out, "-m", "sib", "--what", "confidence").rows()
    assert {(row["cluster"], row["confidence"]) for row in rows} == {(c, "1.0") for c in "0123"}
    level = narrows.open_store(out).levels("sib").query("recommended").squeeze()
    scores = ["k", "agreement", "ami", "ari", "accuracy", "ari_with_ib"]
    assert level[scores].tolist() == pytest.approx([4, 1, 1, 1, 1, 1])
    assert level["held_out"] > 10 * level["held_out_error"] > 0


@pytest.mark.parametrize(
    ("X", "flags", "reason"),
    [
        (noise(100, 40, 0), ("-k", "2..4"), "no structure found"),
        (topics()[0], ("-k", "2..4", "--no-held-out"), "turned off"),
        (noise(3, 9, 0), ("-k", "1..3"), "no structure found"),
    ],
)
def test_with_no_recommendation_readers_ask_for_k(narrows_cli, tmp_path, X, flags, reason):
    out = tmp_path / "out"
    ran = narrows_cli("run", *write_matrix(tmp_path / "m", X), "-o", out, "--restarts", 1, *flags)
    assert reason in ran.ok().out
    assert narrows_cli("status", out, "--json").json()["recommended_k"] == {"sib": None}
    narrows_cli("export", out).refused(reason, "-k one of")


def test_newick_holds_the_hierarchy_whatever_the_terms(narrows_cli, tmp_path):
    X, _, names = nested(2, 2)
    names = [f"{name}_'(a:1;[b]" for name in names]
    out = tmp_path / "out"
    narrows_cli("run", *write_matrix(tmp_path / "m", X, names), "-o", out, "-k", "2,4").ok()
    narrows_cli("export", out, "-o", tmp_path / "t.nwk").ok()
    tree = dendropy.Tree.get(path=tmp_path / "t.nwk", schema="newick", suppress_leaf_node_taxa=True)
    read = {n.label: (n.parent_node.label.split()[0], n.edge_length) for n in tree if n.parent_node}
    assert read == {
        f"{row['node']} {row['terms']}": (row["parent"] or "all", 2 if row["parent"] else 1)
        for row in narrows_cli("export", out, "--what", "hierarchy").rows()
    }
    narrows_cli("export", out, "--what", "labels", "--format", "newick").refused("holds a tree")


def test_an_unfinished_sweep_is_aggregated_only_as_such(narrows_cli, corpus, tmp_path, monkeypatch):
    out = tmp_path / "out"
    narrows_cli("run", corpus, "-o", out, "-k", "3,4", "--restarts", 10).ok()
    for entry in [*out.glob("summaries/*-*"), *out.glob("reports/*-*"), *finished_runs(out)[1:]]:
        shutil.rmtree(entry if entry.is_dir() else entry.parent)
    exported = narrows_cli("export", out, "--what", "levels")
    [level] = exported.rows()
    assert (level["restarts"], level["agreement"], level["recommended"]) == ("1", "", "False")
    assert "rest on 1 of its 20 runs" in exported.err
    assert "Missing: sib k=3 restart" in exported.err
    assert np.isnan(narrows.open_store(out).confidence(k=int(level["k"]))).all()
    monkeypatch.chdir(tmp_path)
    narrows_cli("report", out).ok()
    page = next(tmp_path.glob("narrows-*unfinished*.html")).read_text(encoding="utf-8")
    assert page.count(" restart ") >= 19
    assert "No number is recommended" in page
    assert not list(out.glob("summaries/*-*"))
