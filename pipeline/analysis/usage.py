"""Which entries of a store each sweep uses, and so which can go with it."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from narrows.analysis.recombination import Step
from narrows.analysis.winners import choose_winners
from narrows.methods.registry import find_method
from narrows.model.errors import DamageError
from narrows.model.kinds import MAIN, stored_kind
from narrows.model.sweep import Recipe, Sweep
from narrows.proximity.neighbours import parts
from narrows.store.checkpoints import checkpoint_paths
from narrows.store.datasets import open_dataset
from narrows.store.entries import CutShortError, Entry
from narrows.store.graphs import part_key
from narrows.store.root import Store
from narrows.store.runs import take_stock
from narrows.store.shelves import SHELVES
from narrows.store.summaries import summary_key
from narrows.store.sweeps import StoredSweep, list_sweeps

Use = tuple[str, str]  # a shelf and a key


def _records(store: Store, name: str) -> dict[str, dict[str, Any]]:
    shelf = store.shelf(name)
    entries = {key: shelf.find(key, verify=False) for key in shelf.keys()}  # noqa: SIM118
    return {key: entry.record for key, entry in entries.items() if entry}


class Usage:
    def __init__(self, store: Store) -> None:
        self._store, self.sweeps = store, list_sweeps(store)
        self._sources = _records(store, "sources")
        self._derived = _records(store, "derived")
        shelf = store.shelf("sweeps")
        for key in set(shelf.keys()) - {stored.sweep.id for stored in self.sweeps}:
            for fault in shelf.attempts(key):
                if not isinstance(fault, CutShortError):
                    raise DamageError(f"{fault}, so what that sweep uses is unknown")

    def _graphs(self, stored: StoredSweep) -> Iterator[Use]:
        sweep, kind = stored.sweep, stored_kind(stored.provenance["config"]["kind"])
        for recipe in sweep.recipes:
            method = find_method(recipe.method)
            if spec := method.graph(method.params.parse(recipe.params), kind):
                yield "graphs", spec.key(digests := recipe.inputs | {MAIN: sweep.fingerprint})
                with suppress(DamageError):
                    rows = open_dataset(self._store, sweep.dataset).facts["shape"][0]
                    key = spec.neighbours.key(digests)
                    yield from (("neighbours", part_key(key, part)) for part in parts(rows))

    def _offspring(self, runs: set[str]) -> list[str]:
        """Every derived run that rests on these runs alone, parents first.

        A sweep with fewer restarts crosses them otherwise, so this can be more than it took.
        """
        known, found, waiting = set(runs), [], dict(self._derived)
        while ready := [
            k for k, record in waiting.items() if known >= set(record["step"]["parents"])
        ]:
            known.update(ready)
            found += ready
            waiting = {key: record for key, record in waiting.items() if key not in known}
        return found

    def _steps(self, sweep: Sweep) -> list[str] | None:
        """The keys of the steps that a sweep took, if the store has them all."""
        ledger = take_stock(self._store, sweep.runs)
        taken: list[str] = []

        def look_up(_: Recipe, steps: list[Step]) -> list[float]:
            taken.extend(step.key for step in steps)
            return [self._derived[step.key]["objective"] for step in steps]

        with suppress(KeyError):
            choose_winners(sweep, ledger.done, look_up)
            return None if ledger.missing else taken
        return None

    def _uses(self, stored: StoredSweep, stays: bool) -> list[Use]:
        """Each before what it is found through, so that an interrupted removal can be repeated."""
        sweep = stored.sweep
        steps = self._steps(sweep) if stays else None
        uses = [("reports", sweep.id), ("summaries", summary_key(sweep))]
        uses += [("checkpoints", run.task) for run in sweep.planned]
        for key in reversed(steps or self._offspring({run.key for run in sweep.runs})):
            uses += [("checkpoints", key), ("derived", key)]
        uses += [("failures", run.key) for run in sweep.planned]
        uses += [("refits" if run.is_refit else "runs", run.key) for run in sweep.planned]
        uses += self._graphs(stored)
        uses += [("sources", k) for k, r in self._sources.items() if r["dataset"] == sweep.dataset]
        return [*uses, ("datasets", sweep.dataset), ("sweeps", sweep.id)]

    def only_of(self, names: Collection[str]) -> list[str]:
        """The entries that no other sweep uses."""
        kept = {use for s in self.sweeps if s.sweep.id not in names for use in self._uses(s, True)}
        uses = [use for s in self.sweeps if s.sweep.id in names for use in self._uses(s, False)]
        shelves = {name: self._store.shelf(name) for name in SHELVES}
        checkpoints, paths = shelves["checkpoints"], []
        for shelf, key in reversed(dict.fromkeys(reversed(uses))):  # each at its last use
            if (shelf, key) not in kept:
                is_task = shelf == "checkpoints"
                paths += (
                    checkpoint_paths(checkpoints, {key}) if is_task else shelves[shelf].paths(key)
                )
        return paths

    def unused_data(self) -> list[str]:
        used, datasets, sources = (
            {s.sweep.dataset for s in self.sweeps},
            *map(self._store.shelf, ("datasets", "sources")),
        )
        keys = [(sources, key) for key, r in self._sources.items() if r["dataset"] not in used]
        keys += [(datasets, key) for key in sorted({*datasets.keys()} - used)]
        return [path for shelf, key in keys for path in shelf.paths(key)]


def leftovers(store: Store) -> list[str]:
    """Attempts that were cut short, and others beside an intact one."""
    paths = []
    for name in SHELVES:
        shelf = store.shelf(name)
        for key in shelf.keys():  # noqa: SIM118
            several = len(shelf.paths(key)) > 1
            attempts = dict(zip(shelf.paths(key), shelf.attempts(key, several), strict=True))
            good = next(
                (path for path, found in attempts.items() if isinstance(found, Entry)), None
            )
            paths += [
                path
                for path, found in attempts.items()
                if path != good and (good or isinstance(found, CutShortError))
            ]
    return paths
