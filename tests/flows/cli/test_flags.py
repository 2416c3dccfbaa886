"""The library names settings as Python gives them, and the command line names them as flags."""

import re

import pytest
from driving import ROOT

import narrows
from narrows.flows.cli.flags import as_flags


@pytest.mark.parametrize(
    ("python", "flags"),
    [
        ("Give `text_column`.", "Give --text-column."),
        ("`kind='vectors'` or `quotes=False`", "--kind vectors or --no-quotes"),
        ("`transpose=True`, `k=5`, `method`", "--transpose, -k 5, -m"),
        ("`delimiter=';'`", "--delimiter ';'"),
        ("`params={'kmeans': {'standardise': True}}`", "--set kmeans.standardise=true"),
        ("Run `narrows status`. No `column`.", "Run `narrows status`. No `column`."),
        ("`k=not python`", "`k=not python`"),
    ],
)
def test_settings_are_respelled_and_other_text_is_left_alone(python, flags):
    assert as_flags(python) == flags


def test_one_mistake_is_explained_to_each_caller_in_its_own_terms(narrows_cli, finished):
    with pytest.raises(narrows.InputError, match="`sweep`"):
        narrows.open_store(finished.store, "zz")
    narrows_cli("export", finished.store, "--sweep", "zz").refused("--sweep")


def test_only_the_command_line_spells_a_flag():
    """A whole command in backquotes is allowed, and so are Dask's own flags in the executors."""
    flag = re.compile(r"(?<![\w-])--[a-z]")
    files = [*(ROOT / "pipeline").rglob("*.py"), *(ROOT / "flows").rglob("*.py")]
    texts = {f: re.sub(r"`narrows [^`]*`", "", f.read_text(encoding="utf-8")) for f in files}
    spelling = {f.parent for f in files if flag.search(texts[f])}
    assert spelling <= {ROOT / "flows" / name for name in ("cli", "cli/commands", "executors")}


def test_the_help_of_run_starts_with_the_usual_flags(narrows_cli, capsysbinary):
    with pytest.raises(SystemExit):
        narrows_cli("run", "--help")
    usage, _, general, usual, *rest = capsysbinary.readouterr().out.decode().split("\n\n")
    assert len(usage.splitlines()) + len(general.splitlines()) <= 5
    flags = re.findall(r"^  (-[\w-]+)", usual, re.MULTILINE)
    assert {"-o", "-k", "-m", "--restarts", "--text-column", "--workers"} <= set(flags)
    assert len(flags) <= 13
    assert "--memory-limit" in "".join(rest)
