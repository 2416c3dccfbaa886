"""Every method that takes counts labels new text."""

from driving import snapshot
from planted import THEMES, documents, write_corpus
from problems import PLAIN

import narrows

QUICK = ("--restarts", 2, "--recombine", 0)


def clusters(outcome):
    return [int(row["cluster"]) for row in outcome.rows()]


def test_new_text_is_labelled_from_the_store_alone(narrows_cli, tmp_path):
    records = [{"name": r["id"], "body": r["text"]} for r in documents()]
    old, stop = write_corpus(tmp_path / "old.jsonl", records), tmp_path / "stop"
    stop.write_text("day\n")
    flags = ("--text-column", "body", "--id-column", "name", "--stop-words", stop, "-k", 4)
    narrows_cli("run", old, "-o", tmp_path / "out", "-m", ",".join(PLAIN), *flags, *QUICK).ok()
    old.unlink(), stop.unlink()
    texts = [f"{words.upper()} day the zebra" for words in THEMES.values()] + ["zebra", "day", ""]
    new = write_corpus(
        tmp_path / "new.jsonl", [{"name": f"n{i}", "body": t} for i, t in enumerate(texts)]
    )
    before = snapshot(tmp_path / "out")
    for method in PLAIN:
        outcome = narrows_cli("assign", tmp_path / "out", new, "-m", method, "--unseen")
        fitted = narrows.open_store(tmp_path / "out").labels(method)
        assert clusters(outcome) == [*fitted[::30], -1, -1, -1]
        assert [float(row["unseen"]) for row in outcome.rows()] == [1 / 8] * 4 + [1, 0, 0]
        assert outcome.rows()[0]["id"] == "n0"
        assert "Unseen mass: 15.2%" in outcome.err
    assert snapshot(tmp_path / "out") == before
