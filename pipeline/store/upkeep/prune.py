"""Finding what can be removed: the artifacts of unwanted sweeps and revisions, and leftovers."""

import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from narrows.errors import DamageError, InputError
from narrows.matrix.kinds import MAIN
from narrows.model.graph import graph_key, neighbours_key
from narrows.model.sweep import Sweep
from narrows.model.taxonomy import State
from narrows.store.artifacts import GRACE, Artifact, IncompleteError, remove_artifact
from narrows.store.checkpoints import checkpoint_paths
from narrows.store.ingest.staged import staged_paths
from narrows.store.legacy import RETIRED, remove_old_heads
from narrows.store.matrices import part_key
from narrows.store.root import BUNDLE, COLLECTIONS, INDEX, Store
from narrows.store.selections import find_selection
from narrows.store.summaries import summary_keys
from narrows.store.sweeps import StoredSweep, list_sweeps, repair_latest
from narrows.store.taxonomy.answers import ANSWERS
from narrows.store.taxonomy.history import History, Revision
from narrows.store.taxonomy.layers import (
    DIGESTS,
    PLACEMENTS,
    SUMS,
    TAXONOMIES,
    Use,
    Uses,
    interim_keys,
)
from narrows.store.taxonomy.maps import MAPS
from narrows.store.upkeep.soundness import Soundness, lost_log

_WITH_RECORDS = (
    "sources",
    "neighbours",
    "graphs",
    "derived",
    "sweeps",
    "reports",
    TAXONOMIES,
    DIGESTS,
    ANSWERS,
    MAPS,
)
# What these hold belongs to a sweep or a revision, or else is a leftover. The data sets go last.
_OWNED = *RETIRED, TAXONOMIES, PLACEMENTS, SUMS, DIGESTS, MAPS, "embeddings", "sources", "datasets"


def undone_revisions(history: History) -> list[Revision]:
    """List the revisions that no head is built on, and that hold rows which no head's do."""

    def layer_keys(revision: Revision) -> set[str]:
        with suppress(DamageError):
            return {layer.key for layer in history.state(revision).layers}
        return {f"the lost layers of {revision.entry}"}

    reached = history.ancestry(history.heads())
    needed = set().union(*map(layer_keys, reached))
    others = (revision for revision in history.unpruned() if revision not in reached)
    return [revision for revision in others if not layer_keys(revision) <= needed]


def old_revisions(history: History, kept: int) -> list[Revision]:
    """List the revisions of each line but its last few."""
    older = (r for head in history.heads() for r in history.line(head)[:-kept])
    return [revision for revision in older if not revision.is_pruned]


def revisions_of(history: History, sweeps: Collection[str]) -> list[Revision]:
    """List the lines of revisions that rest on some sweeps alone. Refuse to break any other."""
    going = []
    for head in history.heads():
        line = history.line(head)
        fitted = {revision.sweep for revision in line if revision.patch}
        if fitted.issubset(sweeps):
            going += line
        elif needed := fitted.intersection(sweeps):
            raise InputError(
                f"Some revisions of the themes rest on sweep {min(needed)}, and others do not. "
                "Nothing was removed. `narrows prune STORE --keep-revisions N` drops old ones, "
                "with their sweeps."
            )
    return going


def sweeps_only_of(history: History, dropped: Collection[Revision]) -> set[str]:
    """Return the sweeps that no revision rests on but those dropped, now or before."""
    kept = (revision for revision in history.unpruned() if revision not in dropped)
    return {r.sweep for r in history.entries.values()} - {revision.sweep for revision in kept}


class Removal(NamedTuple):
    """What a command is about to remove."""

    sweeps: Collection[str]
    lines: Sequence[Revision]  # revisions that go with their whole line
    revisions: Sequence[Revision]  # others, of which the log keeps a sentence
    paths: list[str]

    def carry_out(self, history: History) -> None:
        """The log is changed first, so that an interruption leaves only leftovers."""
        store = history.store
        store.objects.remove(BUNDLE)  # Both may hold copies of what goes.
        store.objects.clear(INDEX)
        history.drop([revision.entry for revision in self.revisions])
        for revision in reversed(self.lines):
            history.mirror.remove(str(revision.entry))
        repair_latest(store, going=self.sweeps)
        for path in self.paths:
            remove_artifact(store.objects, path)
        remove_old_heads(store)


class Usage:
    """Which artifacts each sweep and revision of a store uses, judged by their records alone."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._store = history.store
        self.sweeps = list_sweeps(self._store)
        self._collections = {
            name: self._store.collection(name) for name in (*COLLECTIONS, *RETIRED)
        }
        self._records = {name: self._collections[name].records() for name in _WITH_RECORDS}
        self._uses = Uses(self._store)
        if faults := self._collections["sweeps"].faults():
            raise DamageError(f"{faults[0]}, so what that sweep uses is unknown")

    def _graphs(self, stored: StoredSweep) -> Iterator[Use]:
        """Yield the graphs and the parts of neighbour searches that a sweep uses.

        A sweep that did not record its graphs is taken to use every graph of its matrix.
        """
        specs = stored.graphs
        for config in stored.sweep.configs:
            digests = config.inputs | {MAIN: stored.sweep.fingerprint}
            version = config.stage_versions.get("graph", 1)
            for key, record in self._records["graphs"].items():
                is_wanted = specs is None or record["spec"] in specs
                if is_wanted and key == graph_key(digests, record["spec"], version):
                    yield "graphs", key
            for key, record in self._records["neighbours"].items():
                spec = dict(record["spec"])
                first = spec.pop("first_row")
                rows = range(first, first + record["matrix"]["shape"][0])
                is_wanted = specs is None or any(spec == graph["neighbours"] for graph in specs)
                if is_wanted and key == part_key(neighbours_key(digests, spec, version), rows):
                    yield "neighbours", key

    def _descendants(self, sweep: Sweep) -> list[str]:
        """List every derived run that descends only from a sweep's restarts, parents first.

        Another sweep may have recombined the same restarts, so the list can include runs that this
        sweep did not make.
        """
        known, found = {run.key for run in sweep.runs}, []
        parents = {key: set(r["step"]["parents"]) for key, r in self._records["derived"].items()}
        while ready := [key for key in parents if key not in known and parents[key] <= known]:
            known.update(ready)
            found += ready
        return found

    def _where(self, collection: str, field: str, value: str) -> list[str]:
        return [key for key, record in self._records[collection].items() if record[field] == value]

    def _beside(self, dataset: str) -> list[Use]:
        """List what is known of a data set's rows and input, but can be made again."""
        sources = self._where("sources", "dataset", dataset)
        records = self._records["sources"]
        parts = [key for source in sources for key in records[source].get("embeddings", ())]
        uses = [
            (name, key) for name in (DIGESTS, MAPS) for key in self._where(name, "dataset", dataset)
        ]
        return [
            *uses,
            *(("embeddings", key) for key in parts),
            *(("sources", key) for key in sources),
        ]

    def _results(self, stored: StoredSweep, stays: bool) -> list[Use]:
        """List what was computed for a sweep. `stays` is true for a sweep that is being kept.

        The list is in the order of removal: results first, and then the records that name them.
        So if a removal is interrupted, what is left can still be found and removed.
        """
        sweep = stored.sweep
        selection = find_selection(self._store, sweep) if stays else None
        uses = [("reports", key) for key in self._where("reports", "sweep", sweep.id)]
        for key in self._where(TAXONOMIES, "sweep", sweep.id):
            with suppress(DamageError):
                uses += self._uses.of_layers(State.parse(self._records[TAXONOMIES][key]["state"]))
            uses += [(SUMS, interim) for interim in interim_keys(key)]
            uses.append((TAXONOMIES, key))
        uses += [("summaries", key) for key in summary_keys(sweep)]
        uses += [("selections", sweep.id), *(("checkpoints", run.task) for run in sweep.planned)]
        for key in reversed(selection.steps if selection else self._descendants(sweep)):
            uses += [("checkpoints", key), ("derived", key)]
        uses += [("failures", run.key) for run in sweep.planned]
        uses += [("refits" if run.is_refit else "runs", run.key) for run in sweep.planned]
        return [*uses, *self._graphs(stored)]

    def _paths(self, uses: Iterable[Use]) -> Iterator[str]:
        for name, key in uses:
            if name == "checkpoints":
                yield from checkpoint_paths(self._collections[name], {key})
            else:
                yield from self._collections[name].paths(key)

    def _needed(
        self, sweeps: Collection[str], going: Collection[Revision], derived_from: Collection[str]
    ) -> set[Use]:
        """Return what all other sweeps and revisions use. Damage to such a revision is an error."""
        soundness = Soundness(self._history, verify=False)
        kept = [revision for revision in self._history.unpruned() if revision not in going]
        needed = {use for revision in kept for use in soundness.require(revision)}
        for stored in self.sweeps:
            sweep = stored.sweep
            if sweep.id not in sweeps:
                needed |= {("datasets", sweep.dataset), ("sweeps", sweep.id)}
                if sweep.dataset not in derived_from:
                    needed.update(self._results(stored, stays=True))
        datasets = {key for name, key in needed if name == "datasets"}
        for dataset in datasets.difference(derived_from):
            needed.update(self._beside(dataset))
        if derived_from:  # An answer or a later revision's report may rest on any data set's rows.
            kept = [revision for revision in kept if not revision.number]
        else:
            answers = self._records[ANSWERS].items()
            needed |= {(ANSWERS, key) for key, r in answers if datasets.issuperset(r["datasets"])}
        shown = {None, *(revision.made for revision in kept)}
        reports = self._records["reports"].items()
        return needed - {("reports", key) for key, r in reports if r.get("made") not in shown}

    def _candidates(
        self, sweeps: Collection[str], going: Collection[Revision], leftovers: bool
    ) -> list[Use]:
        """List all that could go, each before the records that name it."""
        uses: list[Use] = [(ANSWERS, key) for key in self._collections[ANSWERS]]
        if leftovers:
            uses += [(name, key) for name in _OWNED for key in self._collections[name]]
        for revision in going:
            with suppress(DamageError, InputError):
                uses += self._uses.of(self._history.state(revision))
        for stored in self.sweeps:
            uses += self._results(stored, stays=stored.sweep.id not in sweeps)
            uses += [("datasets", stored.sweep.dataset), ("sweeps", stored.sweep.id)]
        datasets = dict.fromkeys(key for name, key in uses if name == "datasets")
        beside = [use for dataset in datasets for use in self._beside(dataset)]
        last_place = {use: place for place, use in enumerate([*beside, *uses])}
        return sorted(last_place, key=last_place.__getitem__)

    def removal(
        self,
        sweeps: Collection[str] = (),
        leftovers: bool = False,
        kept_revisions: int | None = None,
        derived_from: Collection[str] | None = None,
    ) -> Removal:
        """Return the removal of some sweeps, with all that only they use.

        `leftovers` adds what nothing uses. `derived_from` names data sets, and adds all that was
        computed from them but what revisions need. Otherwise the undone revisions are leftovers
        too, and so are all but the last `kept_revisions` of each line.
        """
        history = self._history
        if not sweeps and (loss := lost_log(history)):
            raise DamageError(loss)
        lines = revisions_of(history, sweeps)
        dropped = []
        if leftovers and derived_from is None:
            old = old_revisions(history, kept_revisions) if kept_revisions else []
            unwanted = [*undone_revisions(history), *old]
            dropped = [r for r in history.unpruned() if r in unwanted and r not in lines]
            sweeps = {*sweeps, *sweeps_only_of(history, dropped)}
        going = [*lines, *dropped]
        needed = self._needed(sweeps, going, derived_from or ())
        paths = []
        if leftovers:
            paths += [*spare_attempts(self._store), *staged_paths(self._collections["checkpoints"])]
        paths += self._paths(
            use for use in self._candidates(sweeps, going, leftovers) if use not in needed
        )
        return Removal(sweeps, lines, dropped, list(dict.fromkeys(paths)))


def spare_attempts(store: Store) -> list[str]:
    """List the spare attempts, and the incomplete ones that stay so for `GRACE` seconds."""
    first = set(_spare_attempts(store))
    if not first:
        return []
    time.sleep(GRACE)
    return [path for path in _spare_attempts(store) if path in first]


def _spare_attempts(store: Store) -> Iterator[str]:
    """Yield the paths of incomplete attempts, and of spare attempts at a key with an intact one."""
    for stored in map(store.collection, COLLECTIONS):
        for key in stored:
            paths = stored.paths(key)
            attempts = dict(zip(paths, stored.attempts(key, len(paths) > 1), strict=True))
            intact = next((path for path in paths if isinstance(attempts[path], Artifact)), None)
            for path, found in attempts.items():
                if path != intact and (intact or isinstance(found, IncompleteError)):
                    yield path
