"""A report whose names and ids would run as HTML if they were not escaped."""

from pathlib import Path

from driving import write_matrix
from planted import nested

HOSTILE = "</script><img src=x onerror=alert(1)><a href='https://example.invalid'>{{7*7}}&amp;"


def hostile_report(narrows_cli, tmp_path):
    X, _, names = nested(2, 2)
    given = write_matrix(tmp_path / "<b>m", X, [f"<b>{name}{HOSTILE}" for name in names])
    (tmp_path / "ids").write_text("".join(f"{i}{HOSTILE}\n" for i in range(X.shape[0])))
    flags = ("-m", "sib,ib", "-k", "2..6", "--restarts", 2, "--row-names", tmp_path / "ids")
    ran = narrows_cli("run", *given, "-o", tmp_path / "out", *flags).ok()
    path = Path(narrows_cli("report", tmp_path / "out").ok().out.strip())
    assert f"The report: {path}" in ran.err
    return path
