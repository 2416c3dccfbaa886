"""Opening a stored sweep, and finding the summary and the run that a method and a k refer to.

The code that computes a missing summary is imported on first use, since it is slow to import.
"""

import logging
from functools import cached_property
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

import numpy as np

from narrows.errors import InputError
from narrows.kernels.arrays import Float32Array, Labels
from narrows.methods.registry import find_method
from narrows.model.summary import Summary
from narrows.model.sweep import K_COLUMNS, MethodConfig, Selection
from narrows.model.themes import ThemeState, ThemeTables
from narrows.store.artifacts import Artifact
from narrows.store.datasets import StoredDataset, open_dataset
from narrows.store.revisions import History
from narrows.store.root import Store
from narrows.store.runs import RunCollections, RunStatus, StoredResult, kept_runs, scan_runs
from narrows.store.selections import find_selection, has_derived_runs
from narrows.store.summaries import find_summaries, read_summary
from narrows.store.sweeps import open_sweep
from narrows.store.themes import read_state
from narrows.wording import k_ranges

if TYPE_CHECKING:
    from narrows.model.method import Method

log = logging.getLogger(__name__)

LISTED = 5  # the most missing runs that a warning names


class SweepReader:
    """Read-only access to one sweep of a store. Each piece is read on first use.

    Error messages put `prefix` before the settings `method` and `k`, for callers whose settings
    have longer names, such as `word_classes_k`.
    """

    def __init__(
        self,
        store: Store | str | Path,
        sweep: str | None = None,
        prefix: str = "",
        revision: int | None = None,
    ) -> None:
        self.store = store if isinstance(store, Store) else Store(store)
        stored = open_sweep(self.store, sweep)
        self.sweep, self.provenance, self._prefix = stored.sweep, stored.provenance, prefix
        self._revision = revision
        self._read: dict[str, Summary] = {}
        self._cuts: dict[tuple[str, int], Summary] = {}

    @cached_property
    def dataset(self) -> StoredDataset:
        return open_dataset(self.store, self.sweep.dataset)

    @cached_property
    def run_status(self) -> RunStatus:
        return scan_runs(self.store, self.sweep.planned)

    @cached_property
    def saved_summaries(self) -> Artifact | None:
        return find_summaries(self.store, self.sweep)

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        """The summary of each method that has a finished restart, computed here if not stored."""
        if self.saved_summaries:
            return {name: self.summary(name) for name in self.sweep.methods}
        from narrows.selection.kept import best_restarts
        from narrows.summary.aggregate import subjects, summarise

        for gap in self.gaps:
            log.warning(gap)
        selection = self._selection or best_restarts(self.sweep, self.run_status.done)
        kept = kept_runs(self.store, selection.kept)
        return summarise(self.dataset, self.sweep, subjects(self.sweep, self.run_status, kept))

    @cached_property
    def history(self) -> History:
        return History(self.store, self.sweep)

    @cached_property
    def revision(self) -> int:
        """The revision of the themes that is read. It is 0 until they are edited or updated."""
        if self._revision is not None:
            return self._revision
        return self.history.latest if self.sweep.themes else 0

    @cached_property
    def state(self) -> ThemeState:
        """The named themes and their rows, computed here for a tree that has none stored."""
        if (self.sweep.themes or self.revision) and (found := self.history.artifact(self.revision)):
            return read_state(self.store, found)
        if not self.config(None).is_tree:
            raise InputError("This sweep has clusters, but no themes. `narrows themes` finds them.")
        from narrows.themes.description import describe_themes

        return describe_themes(self.dataset, self.summary(None), self.provenance["config"]["input"])

    @property
    def themes(self) -> ThemeTables:
        return self.state.tables

    def as_found(self) -> "SweepReader":
        """Return a reader of the themes before any edit."""
        return SweepReader(self.store, self.sweep.id, revision=0) if self.revision else self

    def shows_revision(self, k: int | None) -> bool:
        """Say whether a request for a k means the edited themes. Only the fit itself has cuts."""
        if self.revision and k is not None:
            raise InputError(
                "These themes were edited or updated, so they have no cuts. Leave out `k`, or add "
                "`revision=0` for the themes as they were found."
            )
        return bool(self.revision)

    def shows_themes(self, k: int | None) -> bool:
        """Say whether a request for a k means the named themes, edited or not."""
        return self.shows_revision(k) or (k is None and self.sweep.themes)

    def announce(self) -> None:
        """Say which sweep is read, if the store has several."""
        if (count := len(self.store.collection("sweeps").keys())) > 1:
            log.info(
                "Reading sweep %s of %s, which has %d (`sweep`): %s at k=%s on %s.",
                *(self.sweep.id, self.store.url, count, ", ".join(self.sweep.methods)),
                *(self.sweep.shown_k, PurePath(self.provenance["config"]["input"]).name),
            )

    @cached_property
    def _selection(self) -> Selection | None:
        """The stored selection, or None if any run that it depends on is missing."""
        if self.run_status.missing or not has_derived_runs(self.store, self.sweep, None):
            return None
        return find_selection(self.store, self.sweep)

    @cached_property
    def gaps(self) -> list[str]:
        """Sentences that say what an unfinished sweep lacks."""
        if self.saved_summaries or self._selection:
            return []
        lead, missing = f"Sweep {self.sweep.id} is unfinished", self.run_status.missing
        if not missing:
            return [f"{lead}: these are its best restarts, before recombination. Run it again."]
        named = "; ".join(map(str, missing[:LISTED]))
        if len(missing) > LISTED:
            named += f"; and {len(missing) - LISTED:,} more, which `narrows status` lists"
        runs = f"{len(self.run_status.done)} of its {len(self.sweep.runs)} runs"
        if missing[-1].is_refit:
            runs += ", and lack refits"
        return [f"{lead}: these results rest on {runs}.", f"Missing: {named}."]

    def config(self, name: str | None) -> MethodConfig:
        """Find a method's config by name. `two-way@20` is the one with 20 column clusters."""
        if not isinstance(name, str | None):
            raise InputError(f"The method comes first, and is a name. For a k, give k={name!r}.")
        method, _, count = (name or "").partition("@")
        found = [
            config
            for config in self.sweep.configs
            if method in ("", config.method) and count in ("", str(config.params.get(K_COLUMNS)))
        ]
        if len(found) == 1:
            return found[0]
        problem = f"did not run {name!r}"
        if found:
            problem = "has several `k_columns`" if method else "has several methods"
        known = ", ".join(config.name for config in found or self.sweep.configs)
        raise InputError(f"This sweep {problem}. Give `{self._prefix}method` one of: {known}.")

    def method(self, name: str | None) -> "Method[Any]":
        """Return the registry's definition of one of the sweep's methods."""
        return find_method(self.config(name).method)

    def summary(self, method: str | None) -> Summary:
        """Return one method's summary. Raise `InputError` if none of its restarts is done."""
        name = self.config(method).name
        if self.saved_summaries:
            if name not in self._read:
                self._read[name] = read_summary(self.saved_summaries, name)
            return self._read[name]
        if name not in self.summaries:
            raise InputError(f"No run of {name} is done yet. Run the sweep again to finish it.")
        return self.summaries[name]

    def k(self, method: str | None, k: int | None) -> int:
        """Return a k that has a result: by default the only one, or the recommended one.

        A tree has a result at every k up to its leaves, and those are its default.
        """
        summary, config = self.summary(method), self.config(method)
        ks, recommendation = summary.levels["k"].tolist(), summary.recommendation
        if k is None and len(self.sweep.ks_of(config)) == 1:
            return int(ks[-1])
        k = recommendation.k if k is None else k
        if k in ks or (config.is_tree and k in range(2, ks[-1])):
            return int(k or 0)
        problem = f"has no result at k = {k!r}"
        if k is None:
            problem = f"has several k, and recommends none ({recommendation.reason})"
        known = k_ranges(range(ks[0], ks[-1] + 1)) if config.is_tree else ", ".join(map(str, ks))
        raise InputError(f"This sweep {problem}. Give `{self._prefix}k` one of: {known}.")

    def level(self, method: str | None, k: int | None) -> tuple[Summary, int]:
        """Return a summary that has a level at k, and the index of that level.

        If a tree's cut is not among the stored levels, it is summarised here.
        """
        summary, config, k = self.summary(method), self.config(method), self.k(method, k)
        if k in summary.levels["k"]:
            return summary, summary.levels["k"].tolist().index(k)
        if (config.name, k) not in self._cuts:
            from narrows.summary.tree import summarise_tree

            restarts = [done for done in self.run_status.done if done.run.config == config]
            fit = self.sweep, config, self.kept_run(method, None), restarts, summary.recommendation
            self._cuts[config.name, k] = summarise_tree(self.dataset, *fit, [k], summary.nodes)
        return self._cuts[config.name, k], 0

    def labels(self, method: str | None, k: int | None) -> Labels:
        """Return each row's cluster in the kept run, in input order."""
        summary, level = self.level(method, k)
        return np.asarray(summary.labels[level])

    def confidence(self, method: str | None, k: int | None) -> Float32Array:
        """Return the share of restarts that keep each row with its cluster, in input order."""
        summary, level = self.level(method, k)
        return np.asarray(summary.confidence[level])

    def kept_run(self, method: str | None, k: int | None) -> StoredResult:
        """Return the run that the sweep kept at a k. For a tree, that is the same at every k."""
        k = self.k(method, k)
        summary, level = self.level(method, None if self.config(method).is_tree else k)
        return StoredResult(RunCollections(self.store).artifact(summary.levels["run"][level]))
