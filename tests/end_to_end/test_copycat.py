"""Copycat's answers to the classic problems, on worker processes."""

import csv

import pytest
from driving import NARROWS, call


def tally(target, runs, *flags):
    ran = call(
        NARROWS, "analogy", "letters", "abc", "abd", target, "--runs", str(runs), *flags
    ).ok()
    rows = csv.DictReader(ran.out.splitlines())
    return {row["answer"]: (int(row["count"]), float(row["temperature"])) for row in rows}


def test_the_plain_answer_for_any_number_of_workers():
    found = tally("ijk", 100, "--workers", "2")
    assert found["ijl"][0] >= 85
    assert found == tally("ijk", 100, "--cluster", "none")


@pytest.mark.parametrize(
    ("target", "plain", "deep"),
    [("xyz", {"xyd"}, "wyz"), ("mrrjjj", {"mrrkkk", "mrrjjk"}, "mrrjjjj")],
)
def test_the_deep_answer_is_rare_and_cold(target, plain, deep):
    found = tally(target, 100, "--workers", "2")
    assert (commonest := next(iter(found))) in plain
    assert found[deep][1] < found[commonest][1]
