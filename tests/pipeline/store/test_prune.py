"""`narrows prune`."""

import pytest
from driving import snapshot
from planted import documents, write_corpus

import narrows
from narrows.store.upkeep import prune

FLAGS = ("-m", "sib,pairwise", "--set", "pairwise.top=40", "--set", "sib.search=greedy")


def keys(store):
    return sorted(
        f"{path.parent.name}/{path.name.rpartition('-')[0]}" for path in store.glob("*/*-*")
    )


@pytest.fixture
def sweep(narrows_cli):
    def run(corpus, store, *flags):
        narrows_cli("run", corpus, "-o", store, *FLAGS, *flags).ok()
        return narrows.open_store(store).sweep

    return run


@pytest.mark.slow
def test_what_stays_is_what_the_other_sweep_would_have_made_alone(
    narrows_cli, sweep, corpus, tmp_path
):
    store, alone = tmp_path / "out", tmp_path / "alone"
    wanted = ("-k", "3,6", "--restarts", 4)
    sweep(corpus, alone, *wanted)
    kept = sweep(corpus, store, *wanted)
    sharing = sweep(corpus, store, "-k", "6,7", "--restarts", 3)
    other = sweep(
        write_corpus(tmp_path / "new.jsonl", documents(seed=1)), store, "-k", 4, "--restarts", 2
    )
    before = snapshot(store)
    shown = narrows_cli("prune", store, sharing[:6], "--sweep", other).ok().out
    assert [phrase in shown for phrase in (f"Goes:  {other}", f"Stays: {kept}", "add --yes")] == [
        True
    ] * 3
    assert snapshot(store) == before

    narrows_cli("prune", store, sharing, other, "--yes").ok()
    assert keys(store) == keys(alone)
    assert narrows.open_store(store).sweep == kept
    narrows_cli("verify", store).ok()
    narrows_cli("prune", store, kept, "--yes").ok()
    assert keys(store) == []


@pytest.mark.parametrize("after", [1, 5, 20])
@pytest.mark.slow
def test_an_interrupted_prune_can_be_repeated(
    narrows_cli, sweep, corpus, tmp_path, monkeypatch, after
):
    name = sweep(corpus, tmp_path / "out", "-k", "3,6", "--restarts", 3)
    removed = []
    remove = prune.remove_artifact

    def failing(*artifact):
        removed.append(remove(*artifact))
        if len(removed) == after:
            raise KeyboardInterrupt

    monkeypatch.setattr(prune, "remove_artifact", failing)
    assert [narrows_cli("prune", tmp_path / "out", name, "--yes").code for _ in range(2)] == [
        130,
        0,
    ]
    assert keys(tmp_path / "out") == []


@pytest.mark.slow
def test_leftovers_and_mistakes(narrows_cli, sweep, corpus, tmp_path):
    store = tmp_path / "out"
    name = sweep(corpus, store, "-k", 3, "--restarts", 2)
    whole = keys(store)
    next(store.glob("runs/*/zarr.json")).unlink()
    next(store.glob("datasets/*/X/data/c/0")).write_bytes(b"torn")
    sweep(corpus, store, "-k", 3, "--restarts", 2)
    assert "Removed 2 artifacts" in narrows_cli("prune", store, "--leftovers", "--yes").ok().out
    assert keys(store) == whole
    assert "Note" not in narrows_cli("verify", store).ok().out
    narrows_cli("prune", store, "--yes").refused("Name the sweeps", name)
    narrows_cli("prune", store, "", "--yes").refused("Name the sweeps")
    narrows_cli("prune", store, "zzz", "--yes").refused("no single sweep 'zzz'")
    narrows_cli("prune", tmp_path / "none", name).refused("no store")
