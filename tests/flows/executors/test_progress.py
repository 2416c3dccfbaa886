from types import SimpleNamespace

from narrows.flows.cli.terminal import send_messages_to_stderr
from narrows.flows.executors import progress


def test_time_left_leaves_out_the_slow_start(monkeypatch, capsys):
    clock = iter([0, 100, 110, 110])
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    send_messages_to_stderr()
    with progress.progress("Runs", [1] * 5) as advance:
        advance(1)
        advance(1)
    assert "Runs 2/5, 0:00:30 left" in capsys.readouterr().err
