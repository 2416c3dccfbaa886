"""Mistakes in the settings that say where a sweep runs and is stored."""

import pytest
from sweeping import write_config


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--shard 4/3", "I at most N"),
        ("--shard 0/0", "I at most N"),
        ("--cluster slurm", "needs --workers"),
        ("--cluster slrum", "'slurm'"),
        ("--workers 1 --queue long", "--queue applies only to jobs"),
        ("--workers 1 --tls-ca a.pem", "--scheduler tls://"),
        ("--cluster none --workers 2", "Give --threads"),
        ("--cluster slurm --workers 2 --memory-limit 1GB --walltime 2h", "04:00:00"),
        ("--cluster slurm --workers 2 --memory-limit 1GB --queue a;b", "queue = 'a;b'"),
        ("--workers 1 --job-option big", "KEY=VALUE"),
        ("--workers 1 --split-fits", "applies only to ib"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(
    narrows_cli, corpus, tmp_path, flags, phrase
):
    narrows_cli("run", corpus, "-o", tmp_path / "out", *flags.split()).refused(phrase)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("url", ["s3://key:hunter2@bucket/x", "s3://bucket/x?secret=hunter2"])
def test_a_credential_in_a_stores_url_is_refused_and_not_shown(narrows_cli, corpus, url):
    outcome = narrows_cli("run", corpus, "-o", url)
    outcome.refused("AWS_SECRET_ACCESS_KEY")
    assert "hunter2" not in outcome.err


@pytest.mark.parametrize("secret", ["hunter2", "ab/hunter2+c"])
def test_a_credential_in_an_inputs_url_is_refused_and_not_shown(narrows_cli, tmp_path, secret):
    outcome = narrows_cli("run", f"s3://KEY:{secret}@bucket/a.jsonl", "-o", tmp_path)
    outcome.refused("Name the input as s3://bucket/a.jsonl")
    assert "hunter2" not in outcome.err


@pytest.mark.parametrize("flags", [("--cluster", "none"), ("--shard", "1/2"), ()])
def test_flags_replace_the_cluster_of_a_config(narrows_cli, corpus, tmp_path, flags):
    slurm = {"cluster": "slurm", "workers": 50, "memory_limit": "4GB", "queue": "short"}
    config = write_config(
        tmp_path / "c.toml", slurm | {"input": str(corpus), "output": "out", "k": 3}
    )
    assert "jobs" not in narrows_cli("run", "--config", config, *flags).ok().err.replace(
        str(tmp_path), ""
    )
