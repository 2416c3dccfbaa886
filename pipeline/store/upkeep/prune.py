"""Finding the artifacts that can be removed: those of unwanted sweeps, and leftovers."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator

from narrows.errors import DamageError
from narrows.matrix.kinds import MAIN
from narrows.model.graph import graph_key, neighbours_key
from narrows.model.sweep import Sweep
from narrows.model.versions import RELEASED
from narrows.store.artifacts import GRACE, Artifact, IncompleteError
from narrows.store.checkpoints import checkpoint_paths
from narrows.store.ingest.staged import staged_paths
from narrows.store.matrices import part_key
from narrows.store.revisions import History
from narrows.store.root import COLLECTIONS, Store
from narrows.store.selections import find_selection
from narrows.store.summaries import report_keys, summary_keys
from narrows.store.sweeps import StoredSweep, list_sweeps
from narrows.store.themes import theme_keys

Use = tuple[str, str]  # a collection and a key
HEAD = "head"  # In place of a collection, this marks the path of the pointer to a revision.


class Usage:
    """Which artifacts each sweep of a store uses, judged by the stored records alone."""

    def __init__(self, store: Store) -> None:
        self._store, self.sweeps = store, list_sweeps(store)
        self._collections = {name: store.collection(name) for name in COLLECTIONS}
        with_records = "sources", "neighbours", "graphs", "derived", "sweeps", "revisions"
        self._records = {name: self._collections[name].records() for name in with_records}
        if faults := self._collections["sweeps"].faults():
            raise DamageError(f"{faults[0]}, so what that sweep uses is unknown")

    def _graphs(self, stored: StoredSweep) -> Iterator[Use]:
        """Yield the graphs and the parts of neighbour searches that a sweep uses.

        A sweep of release 1 did not record its graphs, so it is taken to use every graph of its
        matrix.
        """
        specs = stored.graphs
        for config in stored.sweep.configs:
            digests = config.inputs | {MAIN: stored.sweep.fingerprint}
            version = config.stage_versions.get("graph", RELEASED)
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

    def _sources(self, is_wanted: Callable[[str], bool]) -> list[Use]:
        """List the sources whose data set key satisfies `is_wanted`, after their embeddings."""
        wanted = {k: r for k, r in self._records["sources"].items() if is_wanted(r["dataset"])}
        parts = [key for record in wanted.values() for key in record.get("embeddings", ())]
        return [*(("embeddings", key) for key in parts), *(("sources", key) for key in wanted)]

    def _batches(self, sweep: Sweep) -> set[str]:
        """Return the data sets that updates added to a sweep, even if those were undone."""
        records = (r for r in self._records["revisions"].values() if r["sweep"] == sweep.id)
        return {part["dataset"] for record in records for part in record["parts"][1:]}

    def _revisions(self, sweep: Sweep) -> list[Use]:
        history, batches = History(self._store, sweep), self._batches(sweep)
        uses = [(HEAD, history.head(number)) for number in range(history.latest, 0, -1)]
        uses += [
            *self._sources(batches.__contains__),
            *(("datasets", key) for key in sorted(batches)),
        ]
        records = self._records["revisions"]
        return uses + [("revisions", key) for key in records if records[key]["sweep"] == sweep.id]

    def _uses(self, stored: StoredSweep, stays: bool) -> list[Use]:
        """List what a sweep uses. `stays` is true for a sweep that is being kept.

        The list is in the order of removal: results first, and then the records that name them.
        So if a removal is interrupted, what is left can still be found and removed.
        """
        sweep = stored.sweep
        selection = find_selection(self._store, sweep) if stays else None
        uses = [("reports", key) for key in report_keys(sweep)]
        uses += self._revisions(sweep)
        uses += [("themes", key) for key in theme_keys(sweep)]
        uses += [("summaries", key) for key in summary_keys(sweep)]
        uses += [("selections", sweep.id), *(("checkpoints", run.task) for run in sweep.planned)]
        for key in reversed(selection.steps if selection else self._descendants(sweep)):
            uses += [("checkpoints", key), ("derived", key)]
        uses += [("failures", run.key) for run in sweep.planned]
        uses += [("refits" if run.is_refit else "runs", run.key) for run in sweep.planned]
        uses += [*self._graphs(stored), *self._sources(lambda dataset: dataset == sweep.dataset)]
        return [*uses, ("datasets", sweep.dataset), ("sweeps", sweep.id)]

    def _paths(self, uses: Iterable[Use]) -> Iterator[str]:
        for name, key in uses:
            if name == HEAD:
                yield key
            elif name == "checkpoints":
                yield from checkpoint_paths(self._collections[name], {key})
            else:
                yield from self._collections[name].paths(key)

    def only_of(self, ids: Collection[str]) -> list[str]:
        """List the paths of the artifacts that these sweeps use and no other does."""
        kept = {use for s in self.sweeps if s.sweep.id not in ids for use in self._uses(s, True)}
        uses = [use for s in self.sweeps if s.sweep.id in ids for use in self._uses(s, False)]
        at_last_use = reversed(dict.fromkeys(reversed(uses)))
        return list(self._paths(use for use in at_last_use if use not in kept))

    def unused_data(self) -> list[str]:
        """List the paths of data sets that no sweep uses, their sources, and half-read inputs."""
        used = {stored.sweep.dataset for stored in self.sweeps}
        used.update(*(self._batches(stored.sweep) for stored in self.sweeps))
        keys = sorted(set(self._collections["datasets"].keys()) - used)
        unused = [("datasets", key) for key in keys]
        unused[:0] = self._sources(lambda dataset: dataset not in used)
        unused[:0] = [("embeddings", key) for key in self._collections["embeddings"].keys()]  # noqa: SIM118
        needed = set(self._sources(used.__contains__))
        paths = self._paths(use for use in dict.fromkeys(unused) if use not in needed)
        return [*paths, *staged_paths(self._collections["checkpoints"])]


def leftovers(store: Store) -> list[str]:
    """List the spare attempts, and the incomplete ones that stay so for `GRACE` seconds."""
    first = set(_spare_attempts(store))
    if not first:
        return []
    time.sleep(GRACE)
    return [path for path in _spare_attempts(store) if path in first]


def _spare_attempts(store: Store) -> Iterator[str]:
    """Yield the paths of incomplete attempts, and of spare attempts at a key with an intact one."""
    for stored in map(store.collection, COLLECTIONS):
        for key in stored.keys():  # noqa: SIM118  It is not a dict.
            paths = stored.paths(key)
            attempts = dict(zip(paths, stored.attempts(key, len(paths) > 1), strict=True))
            intact = next((path for path in paths if isinstance(attempts[path], Artifact)), None)
            for path, found in attempts.items():
                if path != intact and (intact or isinstance(found, IncompleteError)):
                    yield path
