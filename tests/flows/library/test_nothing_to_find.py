"""Inputs that have no themes."""

import pytest
from planted import documents, noise

import narrows


@pytest.mark.parametrize("k", [None, 4])
def test_one_row_is_refused_in_plain_words(narrows_cli, tmp_path, k):
    with pytest.raises(narrows.InputError, match=r"^Only one row of the input is not empty"):
        narrows.Themes(k).fit(["The ship is in the harbour", "and so on"])
    (tmp_path / "one.txt").write_text("The ship is in the harbour\n")
    flags = ("-k", k) if k else ()
    outcome = narrows_cli("themes", tmp_path / "one.txt", "-o", tmp_path / "out", *flags)
    outcome.refused("The input has only one row")


@pytest.mark.slow
def test_python_says_when_there_is_no_structure(caplog, tmp_path):
    narrows.Themes().fit([record["text"] for record in documents()])
    assert "no structure" not in caplog.text
    narrows.Themes().fit(noise(100, 40, 0))
    assert caplog.text.count("Warning: no structure found") == 1
    narrows.sweep(noise(100, 40, 0), tmp_path / "out", k="2..3", restarts=1)
    assert caplog.text.count("Warning: no structure found") == 2
