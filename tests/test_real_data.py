import gzip
import json

import pytest
from planted import write_corpus
from sklearn.metrics import adjusted_mutual_info_score

import narrows

pytestmark = pytest.mark.real_data


def test_twenty_newsgroups(narrows_cli, real_data, tmp_path):
    flags = ("-o", tmp_path, "-k", 20, "--restarts", 10, "--label-column", "label")
    narrows_cli("run", real_data / "20ng.jsonl.gz", *flags).ok()
    assert narrows.open_store(tmp_path).levels()["ami"].item() >= 0.67


def test_new_posts_are_assigned(narrows_cli, real_data, tmp_path):
    with gzip.open(real_data / "20ng.jsonl.gz") as lines:
        posts = [*map(json.loads, lines)]
    old, new = ([post for post in posts if post["id"].startswith(s)] for s in ("train", "test"))
    narrows_cli("run", write_corpus(tmp_path / "a.jsonl", old), "-o", tmp_path / "a", "-k", 20).ok()
    placed = narrows.open_store(tmp_path / "a").assign(write_corpus(tmp_path / "b.jsonl", new))
    assert adjusted_mutual_info_score([post["label"] for post in new], placed["cluster"]) >= 0.6


def test_factbook(narrows_cli, real_data, tmp_path):
    flags = ("-o", tmp_path, "-k", "24..26", "--label-column", "sublabel")
    narrows_cli("run", real_data / "factbook.jsonl.gz", *flags).ok()
    assert narrows.open_store(tmp_path).levels()["ami"][1] >= 0.93
