"""The flow, against Prefect's real temporary server."""

import pickle

import dask.array as da
import pandas as pd
import pytest
from planted import documents, topics

import narrows


@pytest.fixture(scope="module")
def prefect_client():
    from narrows.flows import sweep  # noqa: F401  It must set the environment first.

    from prefect import get_client  # isort: skip

    with get_client(sync_client=True) as client:
        yield client


def stages_of(client, flow_run, expected):
    """Task runs reach the API as events, a moment after they end."""
    import time

    for _ in range(300):
        tasks = [task for task in client.read_task_runs() if task.flow_run_id == flow_run.id]
        if len(tasks) == expected and all(task.state.is_final() for task in tasks):
            break
        time.sleep(0.1)
    return [
        (task.name.rpartition("-")[0], task.state.name)
        for task in sorted(tasks, key=lambda task: task.start_time)
    ]


def test_the_flow_has_a_task_per_stage_and_the_same_results(
    prefect_client, narrows_cli, corpus, tmp_path
):
    flags = ("-k", "3,5", "--restarts", 2, "--label-column", "label", "--set", "sib.tol=0")
    direct = narrows_cli("run", corpus, "-o", tmp_path / "a", *flags).ok()
    flowed = narrows_cli("run", corpus, "-o", tmp_path / "b", *flags, "--prefect").ok()
    assert flowed.out == direct.out
    a, b = (narrows.open_store(tmp_path / name) for name in "ab")
    assert (a.sweep, a.labels(k=5).tolist()) == (b.sweep, b.labels(k=5).tolist())
    (flow_run,) = (
        run
        for run in prefect_client.read_flow_runs()
        if run.parameters["output"] == str(tmp_path / "b")
    )
    assert flow_run.state.is_completed()
    stages = ["ingest", "plan", "fit", "recombine", "aggregate", "describe", "report"]
    assert stages_of(prefect_client, flow_run, len(stages)) == [(s, "Completed") for s in stages]


def test_the_flow_from_python(prefect_client, scheduler, corpus, tmp_path):
    from narrows.flows import rerun, sweep

    name = sweep(corpus, tmp_path / "out", k=range(2, 4), restarts=1, scheduler=scheduler)
    assert narrows.open_store(tmp_path / "out", name).runs["k"].tolist() == [2, 3]
    assert rerun(tmp_path / "out", tmp_path / "again", scheduler=scheduler) == name


def test_the_flow_takes_a_matrix(prefect_client, scheduler, tmp_path):
    from narrows.flows import sweep

    X = topics()[0]
    for number, given in enumerate([X, pd.DataFrame(X.toarray()), da.from_array(X.toarray(), 50)]):
        sweep(given, tmp_path / str(number), k=4, restarts=1, scheduler=scheduler)
        assert (narrows.open_store(tmp_path / str(number)).matrix.compute().tocsr() != X).nnz == 0


def test_the_flow_takes_a_table_and_shows_prefect_none_of_it(
    prefect_client, scheduler, corpus, tmp_path
):
    from narrows.flows import rerun, sweep

    frame = pd.DataFrame(documents()).assign(padding="." * 9000)  # past the API's limit of 512 kB
    flow = sweep.with_options(name="of-a-table")
    flow(frame, tmp_path / "out", k=4, restarts=1, label_column="label", scheduler=scheduler)
    results = narrows.open_store(tmp_path / "out")
    assert results.ids.tolist() == frame["id"].tolist()
    assert results.levels()["ami"].tolist() == [pytest.approx(1)]
    for new in frame, frame["text"], frame["text"].tolist():
        assert results.assign(new)["cluster"].tolist() == results.labels().tolist()
    assert pickle.loads(pickle.dumps(results)).labels().tolist() == results.labels().tolist()
    with pytest.raises(narrows.InputError, match="k=4"):
        results.labels(4)
    assert rerun(tmp_path / "out", tmp_path / "again", corpus, scheduler=scheduler) == results.sweep


def test_a_mistake_inside_the_flow_is_still_the_users(
    prefect_client, narrows_cli, corpus, tmp_path
):
    outcome = narrows_cli("run", corpus, "-o", tmp_path / "out", "-k", 500, "--prefect")
    assert (outcome.code, "narrows: k = 500" in outcome.err) == (2, True)
