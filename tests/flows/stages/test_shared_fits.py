"""A fit that the workers share gives the labels that one task would."""

import numpy as np
import pytest
from planted import nested
from scipy.sparse import save_npz
from sharing import share_small_fits

import narrows
from narrows.flows.stages import fit, selector
from narrows.flows.stages.workers import pool
from narrows.methods.sequential.sharing import subtrees
from narrows.model.problem import Step

FITS = {"sib": ("-k", 4), "tree": ("-k", 16), "ib": ("-k", 3)}


@pytest.fixture
def run(narrows_cli, tmp_path, monkeypatch):
    share_small_fits(monkeypatch)
    save_npz(tmp_path / "m.npz", nested(coarse=4, fine=4, each=40)[0])

    def run(store, method, *flags):
        places = tmp_path / "m.npz", "-o", tmp_path / store
        return narrows_cli(
            "run", *places, "-m", method, *FITS[method], "--restarts", 1, "--no-held-out", *flags
        )

    return run


def answer(store):
    results = narrows.open_store(store)
    return results.labels().tolist(), results.runs["objective"].tolist()


@pytest.mark.parametrize("method", ["sib", "tree", pytest.param("ib", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_dask_threads_and_one_task_give_the_same_fit(method, run, tmp_path, scheduler, monkeypatch):
    steps, total = [], pool.ExecutorPool.total
    monkeypatch.setattr(pool.ExecutorPool, "total", lambda *a: steps.append(a) or total(*a))
    run("dask", method, "--scheduler", scheduler).ok()
    on_dask = len(steps)
    run("threads", method, "--cluster", "none", "--threads", 3).ok()
    led = len(steps)
    for stage in fit, selector:
        monkeypatch.setattr(stage, "are_few", lambda *_: False)
    run("alone", method, "--cluster", "none", "--threads", 1).ok()
    assert 0 < on_dask < led == len(steps)
    assert answer(tmp_path / "dask") == answer(tmp_path / "threads") == answer(tmp_path / "alone")
    assert not list(tmp_path.glob("*/checkpoints/*-*"))


@pytest.mark.parametrize("is_led", [True, False])
@pytest.mark.slow
def test_a_tree_goes_on_from_the_groups_that_it_has_stored(is_led, run, tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "are_few", lambda *_: is_led)
    run("clean", "tree", "--cluster", "none").ok()
    with monkeypatch.context() as broken:
        broken.delattr(subtrees, "Subtree")
        assert run("out", "tree", "--cluster", "none").code == 1
    min(tmp_path.glob("out/checkpoints/*/0.bin")).write_bytes(b"torn")
    grown, grow = [], subtrees.grow
    monkeypatch.setattr(subtrees, "grow", lambda *a: grown.append(a) or grow(*a))
    run("out", "tree", "--cluster", "none").ok()
    assert len(grown) <= 1
    assert answer(tmp_path / "out") == answer(tmp_path / "clean")
    assert not list(tmp_path.glob("out/checkpoints/*-*"))


@pytest.mark.parametrize(("parts", "slots"), [(1, 4), (7, 2), (72, 100), (128, 100), (5, 100)])
def test_no_worker_has_much_more_than_its_share_to_do_or_to_send(parts, slots):
    step = Step(print, None, sum)
    homes = pool.slots_of(step, parts, slots, fit=7)
    assert max(homes) < slots
    assert np.bincount(homes).max() == -(-parts // slots)
    nodes = pool.step_graph(None, step, [()] * parts, [*map(str, homes)])
    for number in range(len(nodes) - 1):
        assert 1 <= len({node.worker for node in nodes if number in node.needs}) <= 2 * 16


def test_the_longest_parts_get_workers_of_their_own():
    assert pool.balanced([1, 9, 1, 8, 2, 2], slots=3) == [2, 0, 2, 1, 2, 2]
