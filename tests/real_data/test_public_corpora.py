import gzip
import json

import pytest
from planted import write_corpus
from sklearn.metrics import adjusted_mutual_info_score

import narrows


def test_twenty_newsgroups(narrows_cli, real_data, tmp_path):
    flags = ("-o", tmp_path, "-k", 20, "--restarts", 10, "--label-column", "label")
    narrows_cli("run", real_data / "20ng.jsonl.gz", *flags).ok()
    assert narrows.open_store(tmp_path).levels()["ami"].item() >= 0.67


def test_every_baseline_finds_the_sections_of_bbc(narrows_cli, real_data, tmp_path):
    names = "kmeans,kmedians,medoids,soft-kmeans,fuzzy-cmeans,linkage,superparamagnetic,leiden,som"
    flags = "-o", tmp_path, "-m", names, "-k", 5, "--restarts", 3, "--label-column", "label"
    narrows_cli("run", real_data / "bbc.jsonl.gz", *flags).ok()
    table = narrows.open_store(tmp_path).methods()
    assert (len(table), table["ami"].min() >= 0.6) == (9, True)


def test_new_posts_are_assigned(narrows_cli, real_data, tmp_path):
    with gzip.open(real_data / "20ng.jsonl.gz") as lines:
        posts = [*map(json.loads, lines)]
    old, new = ([post for post in posts if post["id"].startswith(s)] for s in ("train", "test"))
    narrows_cli("run", write_corpus(tmp_path / "a.jsonl", old), "-o", tmp_path / "a", "-k", 20).ok()
    placed = narrows.open_store(tmp_path / "a").assign(write_corpus(tmp_path / "b.jsonl", new))
    assert adjusted_mutual_info_score([post["label"] for post in new], placed["cluster"]) >= 0.6


@pytest.mark.parametrize(
    ("name", "flags", "size"),
    [
        ("cluto/re0.mat", (), (1504, 2886, 77808)),
        ("cluto/tr31.mat", (), (927, 10128, 248903)),
        ("uci_bow/docword.kos.txt", (), (3430, 6906, 353160)),
        ("ldac/ap.dat", ("--format", "ldac"), (2246, 10473, 302031)),
        ("svmlight/news20.t.dat", ("--format", "svmlight"), (3993, 62060, 321123)),
        ("singlecell/pbmc4k_half", (), (2170, 33694, 2867135)),
        ("singlecell/10x_v2_tiny", (), (12, 343, 12)),
        ("singlecell/10x_v3_chr21", (), (1107, 507, 23866)),
        ("singlecell/10x_v3_chr21/filtered_feature_bc_matrix.h5", (), (1107, 507, 23866)),
    ],
)
def test_every_matrix_loads_and_runs(narrows_cli, real_data, tmp_path, name, flags, size):
    ran = narrows_cli("run", real_data / name, *flags, "-o", tmp_path, "-k", 3, "--restarts", 1)
    assert "{:,} rows, {:,} columns, {:,} nonzeros".format(*size) in ran.ok().err


def test_scaled_cells_are_not_counts(narrows_cli, real_data, tmp_path):
    scaled = real_data / "singlecell/10x_pbmc68k_reduced.h5ad"
    narrows_cli("run", scaled, "-o", tmp_path).refused("not scaled", "--layer raw")


def test_factbook(narrows_cli, real_data, tmp_path):
    flags = ("-o", tmp_path, "-k", "24..26", "--label-column", "sublabel")
    narrows_cli("run", real_data / "factbook.jsonl.gz", *flags).ok()
    assert narrows.open_store(tmp_path).levels()["ami"][1] >= 0.93


@pytest.mark.parametrize(
    ("name", "k", "least"), [("tweets", None, 0.8), ("stackoverflow", None, 0.65), ("bbc", 5, 0.85)]
)
def test_a_tree_that_finds_k(narrows_cli, real_data, tmp_path, name, k, least):
    flags = "-o", tmp_path, "-m", "tree", "-k", "auto", "--label-column", "label"
    narrows_cli("run", real_data / f"{name}.jsonl.gz", *flags).ok()
    results = narrows.open_store(tmp_path)
    assert results.table("levels", k=k or results.recommended_k())["ami"].item() >= least
