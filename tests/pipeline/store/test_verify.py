"""`narrows verify`."""

import shutil
import time

import pytest
from driving import snapshot

from narrows.query.reader import SweepReader
from narrows.store.runs import save_failure, scan_runs


def test_a_flipped_bit_in_any_collection_is_named(narrows_cli, finished_copy):
    store = finished_copy
    before = snapshot(store)
    assert "No damage" in narrows_cli("verify", store).ok().out
    assert snapshot(store) == before
    for collection in {path.relative_to(store).parts[0] for path in store.glob("*/*-*")}:
        files = sorted(path for path in before if path.is_relative_to(store / collection))
        for file in {files[0], *files[-2:]}:
            content = bytearray(before[file])
            content[len(content) // 2] ^= 64  # The lowest bit of a 17th digit changes no number.
            file.write_bytes(content)
            outcome = narrows_cli("verify", store, "--json")
            file.write_bytes(before[file])
            assert (outcome.code, bool(outcome.json()["damage"])) == (1, True), file


@pytest.mark.parametrize(
    "collection", ["datasets", "sweeps", "runs", "refits", "derived", "summaries"]
)
def test_a_lost_artifact_is_damage_until_it_is_computed_again(
    narrows_cli, finished, finished_copy, collection
):
    key = SweepReader(finished_copy).sweep.id if collection == "sweeps" else "*"
    shutil.rmtree(min(finished_copy.glob(f"{collection}/{key}-*")))
    outcome = narrows_cli("verify", finished_copy)
    assert (outcome.code, "has lost" in outcome.out) == (1, True)
    finished.run(finished_copy)
    narrows_cli("verify", finished_copy).ok()


def test_what_was_repaired_or_cut_short_is_only_a_note(narrows_cli, finished, finished_copy):
    store = finished_copy
    torn = min(store.glob("runs/*/zarr.json"))
    torn.write_bytes(b"torn")
    assert f"Damage: {torn} fails its checksum" in narrows_cli("verify", store).out
    finished.run(store)
    (store / "runs/abc-def/rows").mkdir(parents=True)
    printed = narrows_cli("verify", store).ok().out
    assert ("was computed again" in printed, "cut short" in printed) == (True, True)


def test_a_missing_store_is_the_users_mistake(narrows_cli, tmp_path):
    narrows_cli("verify", tmp_path / "nowhere").refused("no store")


def test_the_last_error_of_a_run_is_the_one_reported(finished_copy):
    reader = SweepReader(finished_copy)
    run = reader.sweep.runs[0]
    shutil.rmtree(next(finished_copy.glob(f"runs/{run.key}-*")))
    for attempt in range(12):
        save_failure(reader.store, run, f"error {attempt}")
        time.sleep(0.002)
    assert scan_runs(reader.store, [run]).failed == {run.key: "error 11"}
