"""`narrows rerun`: a stored config is run again, on the same data or on new data."""

import shutil

import pytest
from driving import write_matrix
from planted import documents, topics, write_corpus

import narrows

QUICK = ("--restarts", 2, "--recombine", 0)


@pytest.mark.slow
def test_rerun_gives_the_same_labels_even_if_the_file_has_changed(narrows_cli, tmp_path):
    given = write_matrix(tmp_path / "m", topics(boost=1)[0])
    flags = ("-k", "3,7", "--seed", 9, "--set", "sib.search=greedy", *QUICK)
    first = narrows_cli("run", *given, "-o", tmp_path / "a", *flags).ok()
    assert narrows_cli("rerun", tmp_path / "a", *given, "-o", tmp_path / "b").ok().out == first.out
    write_matrix(tmp_path / "m", topics(seed=5)[0])
    assert "has changed" in narrows_cli("rerun", tmp_path / "b", "-o", tmp_path / "c").ok().err
    given[0].unlink()
    narrows_cli("rerun", tmp_path / "c", "-o", tmp_path / "d").ok()
    stores = [narrows.open_store(tmp_path / name) for name in "abcd"]
    assert len({(s.sweep, s.labels(k=7).tobytes()) for s in stores}) == 1
    narrows_cli("verify", tmp_path / "d").ok()
    narrows_cli("rerun", tmp_path / "a", "-o", tmp_path / "e", "--encoding", "cp1252").refused(
        "INPUT"
    )


@pytest.mark.slow
def test_rerun_on_a_new_corpus_is_run_with_the_old_settings(narrows_cli, corpus, tmp_path):
    (tmp_path / "stop").write_text("ship\n")
    (tmp_path / "labels").write_text("a\nb\n" * 60)
    flags = (
        "-k",
        "3,4",
        "--max-features",
        15,
        "--stop-words",
        tmp_path / "stop",
        "--seed",
        2,
        *QUICK,
    )
    narrows_cli("run", corpus, "-o", tmp_path / "a", *flags, "--labels", tmp_path / "labels").ok()
    new = write_corpus(tmp_path / "new.jsonl", documents(80, seed=1))
    direct = narrows_cli("run", new, "-o", tmp_path / "direct", *flags).ok()
    (tmp_path / "stop").unlink()
    again = narrows_cli("rerun", tmp_path / "a", new, "-o", tmp_path / "b").ok()
    assert (again.out, "Left out --labels" in again.err) == (direct.out, True)


def test_an_unchanged_archive_or_pair_of_files_is_not_said_to_have_changed(narrows_cli, tmp_path):
    (tmp_path / "in").mkdir()
    for seed in 0, 1:
        (tmp_path / f"in/{seed}.txt").write_text(f"red fox {seed}0\ngrey owl\n")
    archive = shutil.make_archive(tmp_path / "all", "zip", tmp_path / "in")
    for number, input in enumerate([[archive], [tmp_path / "in/0.txt", tmp_path / "in/1.txt"]]):
        store = tmp_path / f"store{number}"
        narrows_cli("run", *input, "-o", store, "-k", 2, *QUICK).ok()
        assert "has changed" not in narrows_cli("rerun", store, "-o", store).ok().err
    (tmp_path / "in/1.txt").write_text("blue whale\n")
    assert "has changed" in narrows_cli("rerun", store, "-o", store).ok().err
