"""`prune` beside commands that are writing."""

import json
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from servers import until

from narrows.errors import TransientError
from narrows.store import artifacts, leases
from narrows.store.leases import Lease, live_holders
from narrows.store.root import Store
from narrows.store.sweeps import list_sweeps
from narrows.store.upkeep import prune


@pytest.fixture(autouse=True)
def no_grace(monkeypatch):
    monkeypatch.setattr(prune, "GRACE", 0)


def test_the_work_of_a_live_writer_is_spared(narrows_cli, finished_copy):
    store = Store(finished_copy)
    with store.writing():
        unused, draft = store.draft("datasets", "new").commit({}), store.draft("summaries", "new")
        draft.array("a", np.arange(5), ["rows"])
        assert "are spared" in narrows_cli("prune", store.url, "--leftovers", "--yes").ok().out
        assert draft.commit({}).read("a").tolist() == [0, 1, 2, 3, 4]
        assert (finished_copy / unused.path).exists()
    narrows_cli("prune", store.url, "--leftovers", "--yes").ok()
    assert not (finished_copy / unused.path).exists()
    assert not list(finished_copy.glob("checkpoints/lease*"))


def test_a_sweep_goes_only_if_no_writer_can_need_it(narrows_cli, finished_copy):
    store = Store(finished_copy)
    old, new = (stored.sweep.id for stored in list_sweeps(store))
    with store.writing() as lease:
        assert narrows_cli("prune", store.url, old, "--yes").code == 1
        lease.record(new)
        assert "in use by process" in narrows_cli("prune", store.url, new, "--yes").err
        narrows_cli("prune", store.url, old, "--yes").ok()
    assert [stored.sweep.id for stored in list_sweeps(store)] == [new]


def test_a_writer_waits_for_prune(finished_copy):
    store, order = Store(finished_copy), []
    pruning = Lease(store.objects, "pruner")
    pruning.take()
    writer = threading.Thread(
        target=lambda: (Lease(store.objects, "writer").take(), order.append(2))
    )
    writer.start()
    until(lambda: len(list(live_holders(store.objects))) == 2)
    time.sleep(0.1)
    order.append(1)
    pruning.release()
    writer.join()
    assert order == [1, 2]


def test_a_lease_ends_with_its_process_or_lapses_on_another_machine(finished_copy):
    store = Store(finished_copy)
    with store.writing():
        [file] = finished_copy.glob("checkpoints/lease*")
        own = json.loads(file.read_text())
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    long_ago = time.time() - leases.LAPSE - 1
    for change, is_alive in [
        ({"renewed": long_ago}, True),  # It is suspended.
        ({"pid": ended.pid}, False),
        ({"began": own["began"] - 100}, False),  # Its id has been used again.
        ({"machine": "other", "pid": ended.pid}, True),
        ({"machine": "other", "renewed": long_ago}, False),
    ]:
        file.write_text(json.dumps(own | change))
        assert len(list(live_holders(store.objects, tidy=True))) == file.exists() == is_alive


def test_a_writer_with_no_lease_never_completes_what_was_pruned(
    narrows_cli, finished_copy, monkeypatch
):
    monkeypatch.setattr(artifacts, "GRACE", 0)
    draft = Store(finished_copy).draft("runs", "orphan")
    draft.array("a", np.arange(5000), ["rows"])
    narrows_cli("prune", finished_copy, "--leftovers", "--yes").ok()
    with pytest.raises(TransientError, match="removed while it was being written"):
        draft.commit({})
    assert not list(finished_copy.glob("runs/orphan*"))
