import shlex

from narrows.flows.cli.commands import demo


def test_the_demo_finds_themes_and_prints_a_command_that_does_the_same(
    narrows_cli, tmp_path, monkeypatch
):
    """On every eighth paragraph. The tests of the docs run the whole of it, under Prefect."""
    monkeypatch.chdir(tmp_path)
    some = b"".join(demo.corpus().splitlines(keepends=True)[::8])
    monkeypatch.setattr(demo, "corpus", lambda: some)
    shown, _, command = narrows_cli("demo").ok().out.rpartition("\nThe same as: narrows ")
    assert any("treaty" in line and "convention" in line for line in shown.splitlines())
    again = narrows_cli(*shlex.split(command)).ok()
    assert ", 0 to do" in again.err
    assert again.out == shown


def test_the_demo_of_themes_uses_only_flags_that_any_user_has(narrows_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    some = b"".join(demo.corpus().splitlines(keepends=True)[::8])
    monkeypatch.setattr(demo, "corpus", lambda: some)
    ran = narrows_cli("demo", "--themes").ok()
    shown, _, commands = ran.out.rpartition("\nThe same as: narrows ")
    again = [narrows_cli(*shlex.split(command)).ok() for command in commands.split(" && narrows ")]
    assert "\n".join(own.out for own in again) == shown
    assert "Warning" not in ran.err
