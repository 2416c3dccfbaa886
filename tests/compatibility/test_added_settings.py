"""A later release can give `Sweep` a new field without disturbing the sweeps that lack it."""

from dataclasses import dataclass

from narrows.model.sweep import Sweep
from narrows.store.root import Store
from narrows.store.sweeps import open_sweep, save_sweep


@dataclass(frozen=True)
class LaterSweep(Sweep):
    novelty: str = "off"


def later(sweep, **added):
    return LaterSweep(**{name: getattr(sweep, name) for name in Sweep.__annotations__}, **added)


def test_a_new_field_shows_only_when_it_differs_from_its_default(finished):
    sweep = open_sweep(Store(str(finished.store)), None).sweep
    assert (later(sweep).id, later(sweep).record()) == (sweep.id, sweep.record())
    changed = later(sweep, novelty="on")
    assert changed.id != sweep.id
    assert changed.record()["novelty"] == changed.shown_settings["novelty"] == "on"


def test_a_sweep_with_an_unknown_setting_asks_for_an_upgrade(narrows_cli, finished_copy):
    store = Store(str(finished_copy))
    stored = open_sweep(store, None)
    save_sweep(store, later(stored.sweep, novelty="on"), stored.provenance, [])
    narrows_cli("export", finished_copy).refused("Upgrade narrows")
