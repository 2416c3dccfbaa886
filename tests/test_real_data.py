import pytest

pytestmark = pytest.mark.real_data


def test_twenty_newsgroups(narrows_cli, real_data, tmp_path):
    flags = ("-o", tmp_path, "-k", 20, "--restarts", 10, "--label-column", "label")
    printed = narrows_cli("run", real_data / "20ng.jsonl.gz", *flags).ok().out
    assert float(printed.split()[-1]) >= 0.67
