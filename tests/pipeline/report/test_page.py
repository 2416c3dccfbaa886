"""The HTML report, as a file."""

import pytest
from hostile import hostile_report
from planted import documents, write_corpus


@pytest.fixture
def report(narrows_cli, tmp_path):
    return hostile_report(narrows_cli, tmp_path)


def test_a_run_ends_with_one_file_that_report_writes_again(narrows_cli, report, tmp_path):
    page, file = report.read_text(encoding="utf-8"), tmp_path / "copy.html"
    assert (page.count("</script>"), "<img src=x" in page, "<b>m" in page) == (2, False, False)
    narrows_cli("report", tmp_path / "out", "-o", file).ok()
    assert file.read_bytes() == report.read_bytes()
    file.write_text("mine")
    narrows_cli("report", tmp_path / "out", "-o", file).refused("--overwrite")


def test_private_text_stays_out(narrows_cli, tmp_path):
    records = [record | {"text": "Dear X. " + record["text"]} for record in documents()]
    corpus = write_corpus(tmp_path / "c.jsonl", records)
    for flag, is_there in ("--snippets", True), ("--no-snippets", False):
        narrows_cli("run", corpus, "-o", tmp_path / "out", "-k", 4, "--restarts", 1, flag).ok()
        assert ("Dear X." in narrows_cli("report", tmp_path / "out", "-o", "-").out) == is_there
