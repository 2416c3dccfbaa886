"""`narrows verify`."""

import shutil

import pytest
from driving import snapshot

FLAGS = ("-m", "pairwise", "--set", "pairwise.top=9", "-k", "3,4", "--restarts", 2)


@pytest.fixture
def store(narrows_cli, corpus, tmp_path):
    narrows_cli("run", corpus, "-o", tmp_path / "out", *FLAGS).ok()
    return tmp_path / "out"


def test_a_flipped_bit_on_any_shelf_is_named(narrows_cli, store):
    before = snapshot(store)
    assert "No damage" in narrows_cli("verify", store).ok().out
    assert snapshot(store) == before
    for collection in {path.relative_to(store).parts[0] for path in store.glob("*/*-*")}:
        files = sorted(path for path in before if path.is_relative_to(store / collection))
        for file in files[0], files[-2], files[-1]:
            content = bytearray(before[file])
            content[len(content) // 2] ^= 1
            file.write_bytes(content)
            outcome = narrows_cli("verify", store, "--json")
            file.write_bytes(before[file])
            assert (outcome.code, bool(outcome.json()["damage"])) == (1, True), file


@pytest.mark.parametrize("shelf", ["datasets", "sweeps", "runs", "refits", "derived", "summaries"])
def test_a_lost_entry_is_damage_until_it_is_computed_again(narrows_cli, corpus, store, collection):
    shutil.rmtree(next(store.glob(f"{collection}/*-*")))
    outcome = narrows_cli("verify", store)
    assert (outcome.code, "has lost" in outcome.out) == (1, True)
    narrows_cli("run", corpus, "-o", store, *FLAGS).ok()
    narrows_cli("verify", store).ok()


def test_what_was_mended_or_cut_short_is_only_a_note(narrows_cli, corpus, store, tmp_path):
    active = next(store.glob("runs/*/rows/c/0"))
    active.write_bytes(b"torn")
    assert f"Damage: {active} fails its checksum" in narrows_cli("verify", store).out
    narrows_cli("run", corpus, "-o", store, *FLAGS).ok()
    (store / "runs/abc-def/rows").mkdir(parents=True)
    printed = narrows_cli("verify", store).ok().out
    assert ("was computed again" in printed, "cut short" in printed) == (True, True)
    narrows_cli("verify", tmp_path / "nowhere").refused("no store")
