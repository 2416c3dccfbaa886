"""A sweep's results as plain columns, for the command line and for `open_store`."""

import logging
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from narrows.analysis.aggregate import aggregate
from narrows.analysis.recombination import Step
from narrows.analysis.winners import Winners, choose_winners
from narrows.kernels.arrays import Singles
from narrows.model.errors import DamageError, InputError
from narrows.model.matrix import to_input_order
from narrows.model.summary import Columns, Summary
from narrows.model.sweep import Recipe
from narrows.store.datasets import StoredDataset, open_dataset
from narrows.store.entries import Entry
from narrows.store.root import Store
from narrows.store.runs import Ledger, RunShelves, StoredResult, take_stock
from narrows.store.summaries import find_summaries, read_summaries
from narrows.store.sweeps import open_sweep

log = logging.getLogger(__name__)


def _columns(rows: list[dict[str, Any]]) -> Columns:
    return {name: np.array([row[name] for row in rows], dtype=object) for name in rows[0]}


class SweepTables:
    def __init__(self, url: str | Path, sweep: str | None = None) -> None:
        self.store = Store(url)
        stored = open_sweep(self.store, sweep)
        self.sweep, self.provenance = stored.sweep, stored.provenance

    @cached_property
    def dataset(self) -> StoredDataset:
        return open_dataset(self.store, self.sweep.dataset)

    @cached_property
    def ledger(self) -> Ledger:
        return take_stock(self.store, self.sweep.runs)

    @cached_property
    def saved_summaries(self) -> Entry | None:
        return find_summaries(self.store, self.sweep)

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        if self.saved_summaries:
            return read_summaries(self.saved_summaries)
        if self.ledger.missing:
            log.warning(
                "Sweep %s is unfinished: these results rest on %d of its %d runs. "
                "`narrows status` lists the rest.",
                self.sweep.id, len(self.ledger.done), len(self.sweep.runs),
            )  # fmt: skip
        return aggregate(self.store, self.dataset, self.ledger.done, self._winners())

    def _winners(self) -> Winners:
        """By following the recombination through the store, if all of it is there."""
        if not self.ledger.missing:
            shelves = RunShelves(self.store)

            def look_up(_: Recipe, steps: list[Step]) -> list[float]:
                return [StoredResult(shelves.entry(step.key)).objective for step in steps]

            try:
                return choose_winners(self.sweep, self.ledger.done, look_up)
            except DamageError:
                log.warning(
                    "Sweep %s is unfinished: these are its best restarts, before recombination. "
                    "Repeat the `narrows run` command.",
                    self.sweep.id,
                )
        return choose_winners(self.sweep, self.ledger.done, None)

    def method(self, name: str | None) -> str:
        known = self.sweep.methods
        if name is None and len(known) == 1:
            return known[0]
        if name not in known:
            problem = "has several methods" if name is None else f"did not run {name!r}"
            raise InputError(f"This sweep {problem}. Give -m one of: {', '.join(known)}.")
        return name

    def summary(self, method: str | None) -> Summary:
        name = self.method(method)
        if name not in self.summaries:
            raise InputError(f"No run of {name} is done yet. Repeat the `narrows run` command.")
        return self.summaries[name]

    def level(self, method: str | None, k: int | None) -> int:
        ks = self.summary(method).levels["k"].tolist()
        if k is None and len(self.sweep.ks) == 1:
            return 0
        if k not in ks:
            problem = "has several k" if k is None else f"has no result at k = {k}"
            raise InputError(f"This sweep {problem}. Give -k one of: {', '.join(map(str, ks))}.")
        return int(ks.index(k))

    def labels(self, method: str | None, k: int | None) -> Columns:
        clusters = self.summary(method).labels[self.level(method, k)]
        return {"id": self.dataset.ids, "cluster": clusters}

    def _best_run(self, method: str | None, k: int | None) -> StoredResult:
        key = self.summary(method).levels["run"][self.level(method, k)]
        return StoredResult(RunShelves(self.store).entry(key))

    def memberships(self, method: str | None, k: int | None) -> Singles:
        soft = self._best_run(method, k).memberships()
        if soft is None:
            raise InputError(
                f"{self.method(method)} makes hard clusters, so it has labels and no memberships."
            )
        return np.asarray(to_input_order(soft, self.dataset.position))

    def annealing(self, table: str, method: str | None, k: int | None) -> Columns:
        """The curve or the splits of the best run at k, by default the largest."""
        rows = self._best_run(method, k or int(self.summary(method).levels["k"][-1])).table(table)
        if rows is None:
            raise InputError(
                f"{self.method(method)} records no {table}; the methods that split clusters as "
                "beta rises do, such as ib."
            )
        return _columns(rows)

    def clusters(self, method: str | None, k: int | None) -> Columns:
        summary = self.summary(method)
        wanted = summary.nodes["k"] == summary.levels["k"][self.level(method, k)]
        return {
            name: summary.nodes[name][wanted] for name in ("cluster", "size", "terms", "support")
        }

    def hierarchy(self, method: str | None) -> Columns:
        nodes = self.summary(method).nodes
        names = [f"k{k}c{cluster}" for k, cluster in zip(nodes["k"], nodes["cluster"], strict=True)]
        named = np.array([*names, None], dtype=object)  # a root's parent, -1, indexes the None
        rest = ("k", "cluster", "size", "support", "terms", "share")
        return {"node": named[:-1], "parent": named[nodes["parent"]]} | {n: nodes[n] for n in rest}

    def runs(self, method: str | None = None) -> Columns:
        """Every planned run, done or not."""
        records = {stored.run.key: stored.entry.record for stored in self.ledger.done}
        figures = dict.fromkeys(
            name
            for record in records.values()
            for name, value in record["figures"].items()
            if np.isscalar(value)
        )
        rows = []
        for run in self.sweep.runs:
            if method is not None and run.recipe.method != self.method(method):
                continue
            record, error = records.get(run.key, {}), self.ledger.failed.get(run.key)
            rows.append(
                {"method": run.recipe.method, "k": run.k, "restart": run.restart}
                | {"state": "done" if record else "failed" if error else "missing"}
                | {name: record.get(name) for name in ("objective", "seconds")}
                | {name: record.get("figures", {}).get(name) for name in figures}
                | {"seed": run.seed, "key": run.key, "finished": record.get("finished")}
                | {"error": error}
            )
        return _columns(rows)
