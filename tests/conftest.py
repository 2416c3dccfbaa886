import gc
import os
import shutil
import signal
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import settings

_home = tempfile.TemporaryDirectory(prefix="narrows-prefect-")
os.environ.update(
    PREFECT_HOME=_home.name, PREFECT_SERVER_ANALYTICS_ENABLED="false", DO_NOT_TRACK="1"
)
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"  # It logs after pytest ends.
os.environ.pop("PREFECT_API_URL", None)
# pytest has a process for each core, so these libraries' own threads would only spin.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Likewise under nohup.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # Otherwise every full collection walks all that was imported.


@pytest.fixture(autouse=True)
def no_command_outlives_its_test():
    from driving import STARTED, kill

    yield
    while STARTED:
        kill(STARTED.pop())


@pytest.fixture(scope="session")
def scheduler():
    """The address of a real Dask scheduler on loopback, with threads in this process."""
    import dask.config
    from distributed import LocalCluster

    from narrows.flows.executors.embedded import WORKER_SETTINGS

    with (
        dask.config.set(WORKER_SETTINGS),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=False,
            protocol="tcp://",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
    ):
        yield cluster.scheduler_address


@pytest.fixture
def narrows_cli(scheduler, capsysbinary):
    """Call the command line in this process. Work goes to the shared scheduler."""
    from driving import Outcome

    from narrows.flows.cli.entry_point import main

    def call(*arguments):
        arguments = [str(argument) for argument in arguments]
        own_cluster = {"--workers", "--scheduler", "--memory-limit", "--cluster", "--shard"} & set(
            arguments
        )
        if arguments[0] in ("run", "themes", "rerun", "demo", "similarity") and not own_cluster:
            arguments += ["--scheduler", scheduler]
        capsysbinary.readouterr()
        code = main(arguments)
        out, err = capsysbinary.readouterr()
        return Outcome(code, out.decode(), err.decode())

    return call


@pytest.fixture
def corpus(tmp_path):
    from planted import write_corpus

    return write_corpus(tmp_path / "corpus.jsonl")


@pytest.fixture
def unpacked(monkeypatch):
    """Runs that are made in this process keep their arrays in Zarr, as those of many rows do."""
    monkeypatch.setattr("narrows.store.packed.MOST_VALUES", 0)


@pytest.fixture(scope="session")
def finished(tmp_path_factory, scheduler):
    """One finished store, which the tests of readers share. None of them may change it."""
    from driving import snapshot
    from sweeping import Finished

    shared = Finished(tmp_path_factory.mktemp("finished"), scheduler)
    before = snapshot(shared.store)
    yield shared
    assert snapshot(shared.store) == before


@pytest.fixture
def finished_copy(finished, tmp_path):
    """A copy of the finished store, for a test that damages or changes it."""
    return shutil.copytree(finished.store, tmp_path / "copy")


@pytest.fixture
def format_1(tmp_path):
    """A store that release 1 wrote."""
    with zipfile.ZipFile(Path(__file__).parent / "data/format-1.zip") as archive:
        archive.extractall(tmp_path / "format-1")
    return tmp_path / "format-1"


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    from sweeping import Clean

    return Clean(tmp_path_factory.mktemp("clean"))


@pytest.fixture(scope="session")
def real_data():
    if "NARROWS_DATA" not in os.environ:
        pytest.skip("NARROWS_DATA is not set")
    return Path(os.environ["NARROWS_DATA"])
