"""A sweep's results as plain columns, for the command line and for `open_store`."""

import logging
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from narrows.analysis.aggregate import aggregate
from narrows.analysis.hierarchy import node_name
from narrows.analysis.recombination import Step
from narrows.analysis.terms import SEPARATOR
from narrows.analysis.winners import Winners, choose_winners
from narrows.kernels.arrays import Ints, Singles
from narrows.methods.registry import find_method, methods_that
from narrows.model.errors import DamageError, InputError
from narrows.model.kinds import SEED
from narrows.model.matrix import to_input_order
from narrows.model.method import Method
from narrows.model.summary import Columns, Summary, as_columns, only
from narrows.model.sweep import Recipe
from narrows.store.datasets import StoredDataset, open_dataset
from narrows.store.entries import CutShortError, Entry
from narrows.store.root import Store
from narrows.store.runs import Ledger, RunShelves, StoredResult, take_stock
from narrows.store.summaries import find_summaries, read_summary, summary_key
from narrows.store.sweeps import open_sweep

log = logging.getLogger(__name__)

LISTED = 5  # missing runs, in a warning


class SweepTables:
    """`flags` are what the reader calls the method and k, for messages."""

    def __init__(
        self, url: str | Path, sweep: str | None = None, flags: tuple[str, str] = ("-m", "-k")
    ) -> None:
        self._flags = flags
        self.store = Store(url)
        stored = open_sweep(self.store, sweep)
        self.sweep, self.provenance = stored.sweep, stored.provenance
        self._read: dict[str, Summary] = {}

    @cached_property
    def dataset(self) -> StoredDataset:
        return open_dataset(self.store, self.sweep.dataset)

    @cached_property
    def ledger(self) -> Ledger:
        return take_stock(self.store, self.sweep.planned)

    @cached_property
    def saved_summaries(self) -> Entry | None:
        return find_summaries(self.store, self.sweep)

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        """Of every method that has a finished restart."""
        if self.saved_summaries:
            return {name: self.summary(name) for name in self.sweep.methods}
        for gap in self.gaps:
            log.warning(gap)
        winners = self.recombined or choose_winners(self.sweep, self.ledger.done, None)
        return aggregate(self.store, self.dataset, self.sweep, self.ledger, winners)

    @cached_property
    def gaps(self) -> list[str]:
        """What an unfinished sweep lacks."""
        if self.saved_summaries or self.recombined:
            return []
        lead, missing = f"Sweep {self.sweep.id} is unfinished", self.ledger.missing
        if not missing:
            return [
                f"{lead}: these are its best restarts, before recombination. "
                "Repeat the `narrows run` command."
            ]
        named = "; ".join(map(str, missing[:LISTED]))
        rest = f"; and {len(missing) - LISTED:,} more, which `narrows status` lists"
        return [
            f"{lead}: these results rest on {len(self.ledger.done)} of its "
            f"{len(self.sweep.runs)} runs{', and lack refits' * missing[-1].is_refit}.",
            f"Missing: {named}{rest * (len(missing) > LISTED)}.",
        ]

    @cached_property
    def recombined(self) -> Winners | None:
        """By following the recombination through the store, if all of it is there."""
        shelves = RunShelves(self.store)

        def look_up(_: Recipe, steps: list[Step]) -> list[float]:
            return [StoredResult(shelves.entry(step.key)).objective for step in steps]

        if self.ledger.missing:
            return None
        try:
            return choose_winners(self.sweep, self.ledger.done, look_up)
        except DamageError:
            return None

    def damaged_outputs(self) -> Iterator[DamageError]:
        """Faults in the summary and the report, and in the runs that the summary keeps."""
        for name, key in ("summaries", summary_key(self.sweep)), ("reports", self.sweep.id):
            shelf = self.store.shelf(name)
            if not shelf.find(key) and not isinstance(
                fault := shelf.damage.get(key), CutShortError | None
            ):
                yield fault
        if self.saved_summaries and not self.ledger.missing and not self.recombined:
            yield DamageError(f"{self.store.url}/derived lacks a run of this sweep")

    def method(self, name: str | None) -> str:
        """`two-way@20` is that method with 20 clusters of columns."""
        if not isinstance(name, str | None):
            raise InputError(f"The method comes first, and is a name. For a k, give k={name!r}.")
        method, _, count = (name or "").partition("@")
        found = [
            recipe.name
            for recipe in self.sweep.recipes
            if method in ("", recipe.method) and count in ("", str(recipe.params.get("k_columns")))
        ]
        if len(found) != 1:
            problem = (
                f"has several {'--k-columns' if method else 'methods'}"
                if found
                else f"did not run {name!r}"
            )
            known = ", ".join(found or self.sweep.methods)
            raise InputError(f"This sweep {problem}. Give {self._flags[0]} one of: {known}.")
        return found[0]

    def record(self, method: str | None) -> Method[Any]:
        return find_method(self.sweep.recipe(self.method(method)).method)

    def summary(self, method: str | None) -> Summary:
        name = self.method(method)
        if self.saved_summaries:
            if name not in self._read:
                self._read[name] = read_summary(self.saved_summaries, name)
            return self._read[name]
        if name not in self.summaries:
            raise InputError(f"No run of {name} is done yet. Repeat the `narrows run` command.")
        return self.summaries[name]

    def level(self, method: str | None, k: int | None) -> int:
        """The place of a k: by default the only one, or else the recommended one."""
        summary = self.summary(method)
        ks, advice = summary.levels["k"].tolist(), summary.recommendation
        if k is None and (
            len(self.sweep.ks) == 1 or self.sweep.recipe(self.method(method)).finds_k
        ):
            return 0
        if (k := advice.k if k is None else k) not in ks:
            problem = f"has no result at k = {k!r}"
            if k is None:
                problem = f"has several k, and recommends none ({advice.reason})"
            known = ", ".join(map(str, ks))
            raise InputError(f"This sweep {problem}. Give {self._flags[1]} one of: {known}.")
        return int(ks.index(k))

    def k(self, method: str | None, k: int | None) -> int:
        return int(self.summary(method).levels["k"][self.level(method, k)])

    def labels(self, method: str | None, k: int | None) -> Columns:
        clusters = self.summary(method).labels[self.level(method, k)]
        return {"id": self.dataset.ids, "cluster": clusters}

    def confidence(self, method: str | None, k: int | None) -> Singles:
        return np.asarray(self.summary(method).confidence[self.level(method, k)])

    def best_run(self, method: str | None, k: int | None) -> StoredResult:
        key = self.summary(method).levels["run"][self.level(method, k)]
        return StoredResult(RunShelves(self.store).entry(key))

    def memberships(self, method: str | None, k: int | None) -> Singles:
        soft = self.best_run(method, k).memberships()
        if soft is None:
            raise InputError(
                f"{self.method(method)} makes hard clusters, so it has labels and no memberships."
            )
        return np.asarray(to_input_order(soft, self.dataset.position))

    def own_table(self, table: str, method: str | None, k: int | None) -> Columns:
        """One of the method's `tables`, from the best run at k, by default the largest."""
        rows = self.best_run(method, k or int(self.summary(method).levels["k"][-1])).table(table)
        if rows is None:
            able = methods_that(lambda other: table in other.tables)
            raise InputError(f"{self.method(method)} records no {table}. These do: {able}.")
        return as_columns(rows)

    def _ids(self, rows: Ints) -> Any:
        ids = self.dataset.ids
        return np.array([SEPARATOR.join(ids[some[some >= 0]]) for some in rows], dtype=object)

    def _node_names(self, method: str | None) -> Any:
        """With a None at the end, which a root's parent, -1, indexes."""
        nodes = self.summary(method).nodes
        return np.array([*map(node_name, nodes["k"], nodes["cluster"]), None], dtype=object)

    def clusters(self, method: str | None, k: int | None) -> Columns:
        every = self.summary(method).clusters
        some = only(every, every["k"] == self.k(method, k))
        plain = (
            "cluster",
            "size",
            "terms",
            "support",
            "contexts",
            *self.record(method).of_clusters,
        )
        columns = {name: some[name] for name in plain if name in some}
        if SEED in self.sweep.recipe(self.method(method)).inputs:
            labels = self.labels(method, k)["cluster"]
            seeds = np.asarray(self.dataset.annotation(SEED))
            sown = (seeds != "") & (labels >= 0)
            columns["seed"] = np.full(len(some["size"]), "", object)
            columns["seed"][labels[sown]] = seeds[sown]
        return columns | {
            "node": self._node_names(method)[some["node"]],
            "typical_rows": self._ids(some["typical"]),
        }

    def hierarchy(self, method: str | None) -> Columns:
        nodes = self.summary(method).nodes
        names = self._node_names(method)
        plain = ("k", "cluster", "size", "support", "terms", "last_k", "main", "share", "sources")
        return (
            {"node": names[:-1], "parent": names[nodes["parent"]]}
            | {name: nodes[name] for name in plain}
            | {"typical_rows": self._ids(nodes["typical"])}
        )

    def tree(self, method: str | None) -> Columns:
        """The main nodes of the hierarchy."""
        nodes = self.summary(method).nodes
        whole = self.hierarchy(method)
        is_root = ~nodes["main"][nodes["parent"]]
        whole["parent"] = np.where(is_root, np.array(None), whole["parent"])
        whole["share"] = np.where(is_root, np.nan, whole["share"])
        return {name: values[nodes["main"]] for name, values in whole.items() if name != "main"}

    def levels(self, method: str | None) -> Columns:
        summary = self.summary(method)
        return summary.levels | {"recommended": summary.levels["k"] == summary.recommendation.k}

    def runs(self, method: str | None = None) -> Columns:
        """Every planned restart, done or not."""
        records = {stored.run.key: stored.entry.record for stored in self.ledger.done}
        figures = dict.fromkeys(
            name
            for record in records.values()
            for name, value in record["figures"].items()
            if np.isscalar(value)
        )
        rows = []
        for run in self.sweep.runs:
            if method is not None and run.recipe.name != self.method(method):
                continue
            record = records.get(run.key, {})
            error = self.ledger.failed.get(run.key)
            rows.append(
                {"method": run.recipe.name, "k": run.k, "restart": run.restart}
                | {"state": "done" if record else "failed" if error else "missing"}
                | {name: record.get(name) for name in ("objective", "seconds")}
                | {name: record.get("figures", {}).get(name) for name in figures}
                | {"seed": run.seed, "run": run.key, "finished": record.get("finished")}
                | {"error": error}
            )
        return as_columns(rows)
