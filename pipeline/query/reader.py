"""Opening a store, and finding the taxonomy, the summary and the run that a request refers to.

The code that computes what is missing is imported on first use, since it is slow to import.
"""

import logging
from functools import cached_property
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

import numpy as np

from narrows.errors import DamageError, InputError
from narrows.kernels.arrays import Float32Array, Labels
from narrows.methods.registry import find_method
from narrows.model.keys import content_key
from narrows.model.summary import Summary
from narrows.model.sweep import K_COLUMNS, MethodConfig, Selection
from narrows.model.taxonomy import Part
from narrows.store.artifacts import Artifact
from narrows.store.datasets import StoredDataset, open_dataset
from narrows.store.legacy import read_history
from narrows.store.root import Store
from narrows.store.runs import RunCollections, RunStatus, StoredResult, kept_runs, scan_runs
from narrows.store.selections import find_selection, has_derived_runs
from narrows.store.summaries import find_report, find_summaries, read_summary, taxonomy_key
from narrows.store.sweeps import StoredSweep, open_sweep
from narrows.store.taxonomy.history import History, Revision
from narrows.store.taxonomy.layers import find_taxonomy
from narrows.store.taxonomy.samples import sample_of
from narrows.store.upkeep.soundness import lost_log
from narrows.taxonomy.tasks import in_this_thread
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import k_ranges

if TYPE_CHECKING:
    from narrows.model.method import Method
    from narrows.taxonomy.description import Fit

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
        of_themes: bool = False,
    ) -> None:
        """By default, open the sweep last asked for, or with `of_themes` any named themes."""
        self.store = store if isinstance(store, Store) else Store(store)
        stored = self._open(sweep)
        # The last revision of the named themes, if those are read, and the one that is asked for.
        self.head: Revision | None = None
        if stored.sweep.themes or (of_themes and sweep is None):
            self.head = self.history.head(stored.sweep.id if sweep else None)
        self.revision = self._revision(stored.sweep.id if sweep else None, revision)
        if self.revision:
            self._named = Taxonomy(self.history.store, self.history.state(self.revision))
            if self.revision.sweep != stored.sweep.id:
                stored = open_sweep(self.store, self.revision.sweep)
        self.sweep, self.provenance, self._prefix = stored.sweep, stored.provenance, prefix
        self._taxonomies: dict[tuple[str, int], Taxonomy] = {}
        self._read: dict[str, Summary] = {}
        self._cuts: dict[tuple[str, int], Summary] = {}

    def _open(self, sweep: str | None) -> StoredSweep:
        has_default = sweep or self.store.attributes("sweeps").get("latest")
        head = None if has_default else self.history.head()
        return open_sweep(self.store, head.sweep if head else sweep)

    def _revision(self, sweep: str | None, number: int | None) -> Revision | None:
        """Return the revision of a number, or else the last that rests on a sweep, or the head."""
        if self.head is None:
            if number:
                raise InputError(f"There is no revision {number}, since nothing was edited.")
            return None
        if number is not None:
            return self.history.numbered(self.head, number)
        return [r for r in self.history.line(self.head) if sweep in (None, r.sweep)][-1]

    @cached_property
    def whole(self) -> StoredDataset:
        """All the rows of the sweep's input."""
        return open_dataset(self.store, self.sweep.dataset)

    @cached_property
    def dataset(self) -> StoredDataset:
        """The rows that the runs and the summary have, which may be a sample."""
        return sample_of(self.whole, self.sweep.sample_rows)

    @property
    def min_size(self) -> int:
        """The fewest rows that a named theme was asked to have."""
        sample = self.sweep.sample
        return int(sample["min_size"] if sample else self.sweep.configs[0].params["min_size"])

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
        if self.revision and self.dataset.forgotten:
            raise InputError(
                "The sweep's runs were removed with the rows that were forgotten, and only its "
                "themes remain. `narrows themes` with `refit=True` makes new ones."
            )
        from narrows.selection.kept import best_restarts
        from narrows.taxonomy.sweep.aggregate import subjects, summarise

        for gap in self.gaps:
            log.warning(gap)
        selection = self._selection or best_restarts(self.sweep, self.run_status.done)
        kept = kept_runs(self.store, selection.kept)
        return summarise(self.dataset, self.sweep, subjects(self.sweep, self.run_status, kept))

    @cached_property
    def history(self) -> History:
        return read_history(self.store)

    @property
    def report(self) -> Artifact | None:
        """The stored report of what is read, if there is one."""
        return find_report(self.store, self.sweep, self.revision and self.revision.made)

    @property
    def is_as_fitted(self) -> bool:
        """Whether each row is where the fit put it, so that the sweep's cuts and scores apply."""
        if self.sweep.codebook:
            return False
        if self.revision is None:
            return True
        state = self._named.state
        is_changed = len(state.layers) > 1 or len(state.parts) > 1 or state.merged
        if is_changed or not self.saved_summaries:
            return False
        return set(state.leaves) == set(self.leaf_ids)

    @property
    def leaf_ids(self) -> list[int]:
        """The ids among the named themes of the fitted tree's leaves, and then of rare themes."""
        ids = self.taxonomy().state.layers[0].ids if self.sweep.themes else ()
        return list(ids or range(self.summary(None).leaf_k))

    @property
    def tree_leaves(self) -> list[int]:
        """The leaf of the fitted tree that each of `leaf_ids` is, or goes with in a cut."""
        hosts = self.taxonomy().state.layers[0].hosts if self.sweep.themes else ()
        return [*range(self.summary(None).leaf_k), *hosts]

    def shows_themes(self, method: str | None, k: int | None) -> bool:
        """Say whether a request means the named themes, as opposed to a cut or a method's own."""
        self.config(method)  # This raises if the sweep has no such method.
        if not self.sweep.themes:
            return False
        if k is None or k == len(self.taxonomy().state.leaves):
            return True
        if self.sweep.codebook:
            raise InputError("The themes of a codebook have no cuts. Leave out `k`.")
        if not self.is_as_fitted:
            raise InputError(
                "These themes were edited or updated, so they have no cuts. Leave out `k`, or add "
                "`revision=0` for the themes as they were found."
            )
        return False

    def fit(self, method: str | None, k: int) -> "Fit":
        """Return all that is needed to make a taxonomy of a method's partition at k."""
        from narrows.taxonomy.description import Fit

        summary, level = self.level(method, k)
        if k == summary.leaf_k:
            labels = self.kept_run(method, k).labels()
        else:
            labels = summary.labels[level][self.dataset.position]
        name = PurePath(self.provenance["config"]["input"]).name
        content = self.provenance["input"]["sha256"]
        inputs = (content_key(content, {}),) if content else ()
        part = Part(self.whole.key, name, self.whole.rows, inputs=inputs)
        fit = Fit(self.sweep.id, self.config(method), self.dataset, part, summary, k, labels)
        fit = fit._replace(codebook=self.sweep.codebook)
        return fit._replace(min_size=self.min_size) if self.sweep.sample else fit

    def taxonomy(self, method: str | None = None, k: int | None = None) -> Taxonomy:
        """Return the named themes, or else a method's clusters at k, by default its tree's leaves.

        One that is not stored is made here, in memory.
        """
        if self.revision and k is None:
            return self._named
        if k is not None and self.shows_themes(method, k):
            return self.taxonomy()
        name, leaf_k = self.config(method).name, self.summary(method).leaf_k
        k = leaf_k if k is None else self.k(method, k)
        if (name, k) not in self._taxonomies:
            key = taxonomy_key(self.sweep, name)
            if k == leaf_k and (state := find_taxonomy(self.store, key)):
                self._taxonomies[name, k] = Taxonomy(self.store, state)
            else:
                from narrows.taxonomy.description import describe

                view, key = self.store.overlay(), content_key(key, k)
                made = describe(view, key, self.fit(name, k), in_this_thread, self.sweep.themes)
                self._taxonomies[name, k] = made
        return self._taxonomies[name, k]

    def placed(self, method: str | None = None, k: int | None = None) -> Taxonomy:
        """Return `taxonomy` with its rows placed. A plain sweep stores only its own labels."""
        taxonomy = self.taxonomy(method, k)
        if taxonomy.state.threshold is not None:
            return taxonomy
        from narrows.taxonomy.description import placed

        k = self.summary(method).leaf_k if k is None else k
        in_memory = Taxonomy(taxonomy.store.overlay(), taxonomy.state)
        made = placed(in_memory, self.fit(method, k).labels, in_this_thread)
        self._taxonomies[self.config(method).name, k] = made
        return made

    def announce(self) -> None:
        """Say which sweep is read if the store has several, and name any loss that is made good."""
        if (count := len(self.store.collection("sweeps").keys())) > 1:
            log.info(
                "Reading sweep %s of %s, which has %d (`sweep`): %s at k=%s on %s.",
                *(self.sweep.id, self.store.url, count, ", ".join(self.sweep.methods)),
                *(self.sweep.shown_k, PurePath(self.provenance["config"]["input"]).name),
            )
            if self.head is None and (head := self.history.head()):
                log.info("Its named themes are those of `sweep=%r`.", head.sweep)
        if self.sweep.themes and (loss := lost_log(self.history)):
            raise DamageError(loss)
        for fault in self.history.mirror.losses() if self.head else ():
            log.warning("Warning: %s. Its copy is read, and the next change repairs it.", fault)

    @cached_property
    def _selection(self) -> Selection | None:
        """The stored selection, or None if any run that it depends on is missing."""
        if self.run_status.missing or not has_derived_runs(self.store, self.sweep, None):
            return None
        return find_selection(self.store, self.sweep)

    @cached_property
    def gaps(self) -> list[str]:
        """Sentences that say what an unfinished sweep lacks."""
        if self.revision or self.saved_summaries or self._selection:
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
            from narrows.taxonomy.sweep.tree import summarise_tree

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
