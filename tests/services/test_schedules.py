"""Deployments on a real Prefect server."""

import json
import os
import re
import signal
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from driving import NARROWS, ROOT, call, snapshot
from planted import documents, write_corpus
from servers import Daemons, program, until
from sweeping import answer, write_config
from tickets import month

import narrows

QUICK = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "INFO",
    "PREFECT_RUNNER_POLL_FREQUENCY": 1,
    "PREFECT_FLOW_DEFAULT_RETRY_DELAY_SECONDS": 2,
}


def named(name):
    return {"name": {"any_": [name]}}


def deployment(prefect, name):
    return until(lambda: prefect.post("deployments/filter", deployments=named(name)), pause=0.5)[0]


def runs(prefect, name, *states):
    chosen = {"state": {"type": {"any_": states or ["COMPLETED", "FAILED", "CRASHED"]}}}
    return prefect.post(
        "flow_runs/filter", deployments=named(name), flow_runs=chosen, sort="START_TIME_ASC"
    )


def ended(prefect, name, count):
    run = until(lambda: runs(prefect, name)[count - 1 :], pause=0.5)[0]
    assert run["state_type"] == "COMPLETED", run["state"]["message"]
    return run


def trigger(prefect, name):
    prefect.post(f"deployments/{deployment(prefect, name)['id']}/create_flow_run")


def artifacts(prefect, run):
    found = prefect.post("artifacts/filter", artifacts={"flow_run_id": {"any_": [run["id"]]}})
    return {artifact["type"]: artifact["data"] for artifact in found}


def test_a_scheduled_sweep_and_its_next_run_which_has_nothing_to_do(prefect, clean, tmp_path):
    store = tmp_path / "out"
    config = write_config(tmp_path / "minutely.toml", clean.settings(store))
    with Daemons(tmp_path) as daemons:
        served = daemons.launch(
            "narrows", "serve", config, "--cron", "* * * * *", **prefect.environment, **QUICK
        )
        first = ended(prefect, "minutely", 1)
        before = snapshot(store)
        prefect.lock_database(seconds=2)
        trigger(prefect, "minutely")
        second = ended(prefect, "minutely", 2)
        os.kill(served.pid, signal.SIGINT)
        served.wait(100)
    assert first["auto_scheduled"]
    assert answer(store) == clean.answer
    assert snapshot(store) == before
    shown = artifacts(prefect, first)
    assert (shown["progress"], "Recommended for sib: k=5" in shown["markdown"]) == (100, True)
    assert artifacts(prefect, second).keys() == {"markdown"}
    log = prefect.post("logs/filter", logs={"flow_run_id": {"any_": [second["id"]]}})
    assert any("0 to do" in line["message"] for line in log)
    served = deployment(prefect, "minutely")
    assert served["paused"]
    assert (
        served["parameter_openapi_schema"]["definitions"]["Config"]["properties"]["restarts"][
            "type"
        ]
        == "integer"
    )


class Flaky(SimpleHTTPRequestHandler):
    def send_head(self):
        return self.send_error(503) if self.server.is_down else super().send_head()


def test_a_mistake_fails_once_with_its_message_escaped(prefect, tmp_path):
    corpus = write_corpus(tmp_path / "red\x1b[31m.jsonl")
    settings = {"input": str(corpus), "output": "out", "k": 500, "cluster": "none"}
    config = write_config(tmp_path / "mistaken.toml", settings)
    with Daemons(tmp_path) as daemons:
        served = daemons.launch("narrows", "serve", config, **prefect.environment, **QUICK)
        trigger(prefect, "mistaken")
        (run,) = until(lambda: runs(prefect, "mistaken"), pause=0.5)
        until(lambda: re.search("Flow run .* Finished in state Failed", daemons.log()), 60)
        os.kill(served.pid, signal.SIGINT)
        served.wait(100)
    assert (run["state_type"], run["run_count"]) == ("FAILED", 1)
    assert "k = 500" in run["state"]["message"]
    stored = prefect.post("logs/filter", logs={"flow_run_id": {"any_": [run["id"]]}})
    for log in daemons.log(), "\n".join(line["message"] for line in stored):
        assert "red\\x1b[31m" in log
        assert "\x1b" not in log
        assert "Traceback" not in log


def test_a_rerun_is_retried_and_each_new_corpus_gets_a_sweep(
    prefect, narrows_cli, corpus, tmp_path
):
    narrows_cli(
        "run", corpus, "-o", tmp_path / "old", "-k", 4, "--restarts", 2, "--text-column", "label"
    ).ok()
    web = ThreadingHTTPServer(("127.0.0.1", 0), partial(Flaky, directory=tmp_path))
    web.is_down = True
    threading.Thread(target=web.serve_forever, daemon=True).start()
    settings = {
        "input": f"http://127.0.0.1:{web.server_port}/month.jsonl",
        "output": "new",
        "label_column": "label",
        "cluster": "none",
        "text_column": "text",
    }
    config = write_config(tmp_path / "rerun.toml", settings)
    with web, Daemons(tmp_path) as daemons:
        daemons.callback(web.shutdown)
        environment = prefect.environment | QUICK | {"PREFECT_FLOW_DEFAULT_RETRIES": 20}
        daemons.launch("narrows", "serve", config, "--rerun", "old", **environment)
        trigger(prefect, "rerun")
        until(
            lambda: [
                run
                for run in runs(prefect, "rerun", "RUNNING", "SCHEDULED")
                if run["run_count"] > 1
            ],
            pause=0.2,
        )
        write_corpus(tmp_path / "month.jsonl", documents(seed=1))
        web.is_down = False
        ended(prefect, "rerun", 1)
        write_corpus(tmp_path / "month.jsonl", documents(seed=2))
        trigger(prefect, "rerun")
        ended(prefect, "rerun", 2)
    sweeps = narrows_cli("status", tmp_path / "new", "--json").ok().json()["sweeps"]
    assert [(sweep["k"], sweep["restarts"]) for sweep in sweeps] == [([4], 2)] * 2
    assert "harbour" in narrows.open_store(tmp_path / "new").columns
    assert narrows.open_store(tmp_path / "new").levels()["ami"].item() == pytest.approx(1)


def test_the_deployments_of_the_deploy_folder(prefect, corpus, tmp_path):
    def cli(*arguments):
        return call(
            program("prefect"), "--no-prompt", *arguments, cwd=tmp_path, **prefect.environment
        ).ok()

    cli("work-pool", "create", "narrows", "--type", "process")
    cli("deploy", "--all", "--prefect-file", ROOT / "deploy/prefect.yaml")
    assert deployment(prefect, "monthly")["schedules"][0]["schedule"]["cron"] == "0 4 1 * *"
    config = {"input": str(corpus), "output": str(tmp_path / "out"), "k": "3..4", "cluster": "none"}
    cli(
        "deployment",
        "run",
        "narrows-scheduled-sweep/nightly",
        "--param",
        f"config={json.dumps(config)}",
    )
    cli("worker", "start", "--pool", "narrows", "--run-once")
    ended(prefect, "nightly", 1)
    assert narrows.open_store(tmp_path / "out").recommended_k() == 4


def test_a_signed_url_reaches_neither_prefect_nor_the_store(prefect, corpus, tmp_path):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{web.server_port}/{corpus.name}?signature=hunter2"
        ran = call(
            NARROWS,
            "run",
            url,
            "-o",
            tmp_path / "out",
            "-k",
            3,
            "--cluster",
            "none",
            **prefect.environment,
        )
        web.shutdown()
    told = [
        prefect.post(f"{kind}/filter") for kind in ("flow_runs", "task_runs", "logs", "artifacts")
    ]
    assert str(tmp_path / "out") in str(told)
    assert "hunter2" not in f"{told}{ran.ok()}{snapshot(tmp_path / 'out')}"
    config = write_config(tmp_path / "c.toml", {"input": url, "output": "out"})
    call(NARROWS, "serve", config, **prefect.environment).refused("which Prefect would store")


def test_mistakes(narrows_cli, corpus, tmp_path):
    config = write_config(tmp_path / "c.toml", {"input": str(corpus), "output": "out", "k": 3})
    narrows_cli("serve", config, "--cron", "daily").refused("is no schedule")
    narrows_cli("serve", config, "--cron", "0 2 * * *", "--timezone", "Mars").refused("is unknown")
    narrows_cli("serve", config, "--rerun", tmp_path / "old").refused("k comes from the store")
    narrows_cli("serve", config).refused("prefect server start")


def test_a_served_update_takes_three_months_and_shows_the_one_planted_rise(
    prefect, narrows_cli, tmp_path
):
    store = tmp_path / "out"
    narrows_cli("themes", write_corpus(tmp_path / "m1.jsonl", month(1)), "-o", store, "-k", 6).ok()
    config = write_config(tmp_path / "monthly-update.toml", {"input": "m*.jsonl", "output": "out"})
    with Daemons(tmp_path) as daemons:
        daemons.launch("narrows", "serve", config, "--update", **prefect.environment, **QUICK)
        for count, sizes in enumerate([{}, {}, {2: 220}], 1):
            write_corpus(tmp_path / f"m{count + 1}.jsonl", month(count + 1, sizes))
            trigger(prefect, "monthly-update")
            run = ended(prefect, "monthly-update", count)
    assert "Growing: 1" in artifacts(prefect, run)["markdown"]
    rows = narrows.open_store(store).table("rows")
    [rising] = rows.loc[rows["label"] == "s2", "theme"].unique()
    trends = narrows_cli("trends", store, "--time", "date").rows()
    changes = [(int(row["theme"]), row["period"], row["change"]) for row in trends if row["change"]]
    assert (len(rows), len(trends), changes) == (2520, 24, [(rising, "2026-04", "up")])
