from tempfile import TemporaryDirectory

import pytest
from browsing import chromium
from servers import S3, Prefect, Slurm


@pytest.fixture
def browse():
    with chromium() as open_page:
        yield open_page


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    with S3(tmp_path_factory.mktemp("s3")) as server:
        yield server.start()


@pytest.fixture
def s3(s3_server, monkeypatch):
    for name, value in s3_server.environment.items():
        monkeypatch.setenv(name, value)
    return s3_server


@pytest.fixture(scope="session")
def slurm_server():
    with TemporaryDirectory() as folder, Slurm(folder) as server:  # A socket's path must be short.
        yield server.start()


@pytest.fixture
def slurm(slurm_server):
    yield slurm_server
    slurm_server.drain()


@pytest.fixture(scope="module")
def prefect(tmp_path_factory):
    with Prefect(tmp_path_factory.mktemp("prefect")) as server:
        yield server.start()
