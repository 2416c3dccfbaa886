"""Stages take and return keys, so nothing else has to live from one to the next."""

import json

import narrows
from narrows.flows.config.sweep import Config
from narrows.flows.stages.order import run_sweep
from narrows.flows.stages.workspace import Workspace


def test_each_stage_needs_only_the_config_and_keys_that_json_can_hold(finished, tmp_path):
    settings = {"input": str(finished.input), "k": "2..5", "restarts": 2, "cluster": "none"}
    config, ran = Config.parse(settings | {"output": str(tmp_path / "out")}), []

    def in_a_new_workspace(stage):
        def task(_, *keys):
            json.dumps(keys)
            ran.append(stage.__name__)
            workspace = Workspace(config)
            with workspace.executor:
                return stage(workspace, *keys)

        return task

    run_sweep(Workspace(config), in_a_new_workspace)
    assert ran == ["ingest", "plan", "fit", "recombine", "aggregate", "describe", "report"]
    made, expected = narrows.open_store(tmp_path / "out"), narrows.open_store(finished.store)
    assert (made.sweep, made.labels().tolist()) == (expected.sweep, expected.labels().tolist())
