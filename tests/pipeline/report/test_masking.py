"""A report can be handed on: it has no folder, mail address, phone number, card number or IBAN."""

import time

import pandas as pd
import pytest
from planted import documents

from narrows.io.cleaning.masking import masked

PERSONAL = [
    "ann.lee+x@mail.example.org",
    "bo@exam",  # as a snippet cuts it
    "+44 (0)20 7946 0958",
    "(415) 555-0132",
    "555-0132",
    "06.39.98.12.34",
    "4155550132",
    "4111 1111 1111 1111",
    "1987-2011-1111-1111",
    "4111111111111111",
    "GB82 WEST 1234 5698 7654 32",
    "de89370400440532013000",
]


@pytest.mark.parametrize("detail", PERSONAL)
def test_a_detail_is_masked_whole(detail):
    marks = "[mail address]", "[number]", "[IBAN]"
    assert masked(f"Use: {detail}, please") in {f"Use: {mark}, please" for mark in marks}
    assert not any(map(str.isdecimal, masked(f"电话{detail}")))


@pytest.mark.parametrize(
    "text",
    [
        "on 2024-03-15 10:30, 15.03.2024 or in 2019-2023",
        "export-20240315.csv has 1,250,000 rows at 12.50",
        "d0001234, 1234567, 2024-W03, @handle",
        "ENSG00000141510, chr1:1234567-1235567",
    ],
)
def test_dates_amounts_and_codes_stay(text):
    assert masked(text) == text


def test_masking_takes_linear_time():
    started = time.process_time()
    for unit in "a", "1", "1 ", "(", "a.", "ab12", "2024-":
        assert masked(unit * 20_000)
    assert time.process_time() - started < 5


@pytest.mark.slow
def test_a_report_has_no_folder_and_no_personal_detail(narrows_cli, tmp_path):
    folder = tmp_path / "private folder"
    folder.mkdir()
    frame = pd.DataFrame(documents())
    frame["text"] = [f"{PERSONAL[n % 12]}, {text}" for n, text in enumerate(frame["text"])]
    frame.loc[:29, "text"] += " nl91abna0417164300"
    frame["id"] += "@ids.example"
    frame["agent"] = ["ann@agents.example", "bob@agents.example"] * 60
    frame[:100].to_csv(folder / "first.csv", index=False)
    frame[100:].to_csv(folder / "second.csv", index=False)
    (folder / "stop.txt").write_text("day\n")
    store = folder / "out"
    flags = "-k", 4, "--restarts", 1, "--stop-words", folder / "stop.txt"
    narrows_cli("themes", folder / "first.csv", "-o", store, *flags).ok()
    narrows_cli("update", store, folder / "second.csv").ok()
    narrows_cli("edit", store, "rename", 0, "Call 415 555 0177").ok()
    pages = [narrows_cli("report", store, "--by", "agent", "-o", "-").ok().out]
    flags = "-k", 4, "--restarts", 1, "--group-column", "agent"
    narrows_cli("run", folder / "first.csv", "-o", folder / "run", *flags).ok()
    pages.append(narrows_cli("report", folder / "run", "-o", "-").ok().out)
    for page in pages:
        hidden = [*PERSONAL, "private folder", tmp_path.name, ".example", "nl91abna", "555 0177"]
        content = page.replace("item.example", "")
        assert [detail for detail in hidden if detail in content] == []
        assert all(shown in page for shown in ("first.csv", "[mail address]", "[IBAN]"))
