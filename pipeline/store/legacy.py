"""All that is needed to read a store of format 1 or 2, and to upgrade it to today's format.

Format 2 kept a whole copy of the themes for each revision, in the collections `themes` and
`revisions`, and reached revision n of a sweep through the object `revisions/head_<sweep>_<n>`. A
reader converts the revision that it wants in memory. A writer first converts them all, in the
store. Format 1 had no themes, and no record of the runs that a sweep kept.
"""

from typing import Any

import numpy as np

from narrows.errors import DamageError
from narrows.kernels.arrays import Ints
from narrows.model.keys import content_key
from narrows.model.sweep import Selection, Sweep
from narrows.model.taxonomy import BY_PERSON, BY_PHRASE, RANKS, Layer, Part, Placement, State, Theme
from narrows.store.artifacts import Artifact
from narrows.store.datasets import open_dataset
from narrows.store.root import FORMAT, Store
from narrows.store.runs import RunCollections
from narrows.store.summaries import find_summaries, read_recommendations
from narrows.store.sweeps import StoredSweep, list_sweeps
from narrows.store.taxonomy import layers
from narrows.store.taxonomy.history import CHANGE, FIT, History, Revision

RETIRED = "themes", "revisions"  # After an upgrade, all that these hold is a leftover.
EXAMPLE_RANKS = 0.02, 0.1, 0.25  # A theme's examples are at these places in the order of fit.


def selection_of(store: Store, sweep: Sweep, summary: Artifact) -> Selection:
    """Return the kept runs that a summary names, and those of their ancestors that are derived."""
    collections = RunCollections(store)
    kept = {}
    for method in sweep.methods:
        ks = summary.read(f"{method}/k").tolist()
        kept[method] = dict(zip(ks, summary.read(f"{method}/run").tolist(), strict=True))
    steps: list[str] = []
    pending = [key for by_k in kept.values() for key in by_k.values()]
    while pending:
        key = pending.pop()
        if key not in steps and not collections.runs.paths(key):
            steps.append(key)
            if artifact := collections.derived.find(key, verify=False):
                pending += artifact.record["step"]["parents"]
    return Selection(kept, steps[::-1])


class OldHistory(History):
    """The revisions of a store of format 2. `state` writes a revision's layer to the store."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.entries = {}  # An upgrade that was cut short may have written some.
        self._artifacts: dict[int, Artifact] = {}
        self._sweeps = {stored.sweep.id: stored for stored in list_sweeps(store)}
        latest = store.attributes("sweeps").get("latest")
        for stored in sorted(self._sweeps.values(), key=lambda stored: stored.sweep.id == latest):
            if stored.sweep.themes:
                self._add_line(stored)

    def _add_line(self, stored: StoredSweep) -> None:
        sweep, line = stored.sweep.id, len(self.entries)
        fit_key = content_key(content_key(sweep, 1), 1)
        prefix = f"head_{sweep}_"
        suffixes = (name.removeprefix(prefix) for name in self.store.objects.children("revisions"))
        last = max((int(suffix) for suffix in suffixes if suffix.isdecimal()), default=0)
        if not (last or self.store.collection("themes").find(fit_key)):
            return  # The sweep is unfinished, or its themes can be computed again.
        for number in range(last + 1):
            entry = line + number
            revision = Revision(entry, line, number, sweep, kind=CHANGE if number else FIT)
            try:
                if number:
                    key = self.store.objects.get(f"revisions/{prefix}{number}") or b"(lost)"
                    artifact = self.store.require_artifact("revisions", key.decode("latin-1"))
                else:
                    artifact = self.store.require_artifact("themes", fit_key)
            except DamageError as error:
                revision = revision._replace(damage=str(error), undoes=entry if number else None)
                self.entries[entry] = revision._replace(parents=[entry - 1] if number else [])
                continue
            self._artifacts[entry] = artifact
            self.entries[entry] = _described(revision, artifact.record, stored)

    def state(self, revision: Revision) -> State:
        if revision.entry not in self._artifacts:
            raise DamageError(revision.damage)
        artifact = self._artifacts[revision.entry]
        record = artifact.record
        parts = tuple(
            Part(part["dataset"], part["name"], part["rows"], part["first_id"] or 0)
            for part in record["parts"]
        )
        layer = Layer(content_key(record["profile"]), tuple(range(len(parts))))
        threshold = self._convert_sums(layer, record["profile"])
        placements = [self._convert_placement(layer, part) for part in record["parts"]]
        themes = self._themes(revision, _examples(Placement.joined(placements)))
        reason = self._reason(self._sweeps[revision.sweep].sweep)
        return State(revision.sweep, themes, parts, (layer,), record["next_id"], reason, threshold)

    def _convert_sums(self, layer: Layer, place: list[str]) -> float:
        """Store a profile as a layer's sums, and return its threshold for outliers."""
        profile = self.store.require_artifact(*place[:2])
        figures = profile.record["figures"]
        if not self.store.collection(layers.SUMS).find(layer.key):
            vocabulary = layers.read_vocabulary(profile, "profile/")
            leaves = profile.read("profile/leaves")
            sizes = profile.read("profile/sizes")
            sums = layers.read_tables(profile, "profile/", sizes, len(vocabulary.names))
            layers.save_sums(self.store, layer.key, leaves, sums, vocabulary, figures["length"])
        return float(figures["threshold"])

    def _convert_placement(self, layer: Layer, part: dict[str, Any]) -> Placement:
        """Store a part's placement by blocks, and return it in input order."""
        collection, key, group = part["placement"]
        artifact = self.store.require_artifact(collection, key)
        themes = np.full((part["rows"], RANKS), -1, np.int32)
        themes[:, 0] = artifact.read(f"{group}/theme")
        themes[:, 1] = artifact.read(f"{group}/runner_up")
        placement = Placement(themes, artifact.read(f"{group}/fit"))
        dataset = open_dataset(self.store, part["dataset"])
        stored = self.store.collection(layers.PLACEMENTS)
        for block, span in enumerate(dataset.spans):
            block_key = layers.block_key(layer.key, dataset.key, block)
            if not stored.find(block_key):
                rows = np.arange(span.stop - span.start)
                layers.save_placement(self.store, block_key, rows, placement.only(span))
        return placement.only(np.argsort(dataset.position))

    def _themes(self, revision: Revision, examples: dict[int, Ints]) -> dict[int, Theme]:
        artifact = self._artifacts[revision.entry]
        renames = [r.change for r in self.line(revision) if r.change.startswith("Renamed ")]
        names = "theme", "parent", "name", "support"
        columns = [artifact.read(f"themes/{name}").tolist() for name in names]
        themes = {}
        for theme, parent, name, support in zip(*columns, strict=True):
            start, end = f"Renamed {theme} (", f") to {name}."
            is_renamed = any(c.startswith(start) and c.endswith(end) for c in renames)
            themes[theme] = Theme(
                parent,
                name,
                named_by=BY_PERSON if is_renamed else BY_PHRASE,
                support=None if np.isnan(support) else support,
                examples=tuple(map(int, examples.get(theme, ()))),
            )
        return themes

    def _reason(self, sweep: Sweep) -> str:
        summary = find_summaries(self.store, sweep)
        if summary is None:
            return ""
        return read_recommendations(summary)[sweep.methods[0]].why(sweep.configs[0].finds_k)


def _described(revision: Revision, record: dict[str, Any], stored: StoredSweep) -> Revision:
    """Complete a revision from its old record, whose `undo` is the revision to go back to."""
    revision = revision._replace(patch={"next_id": record["next_id"]})
    if revision.number == 0:
        change = f"Found the themes of {record['parts'][0]['name']}."
        return revision._replace(made=stored.provenance["created"], change=change)
    parent = revision.entry - 1
    if record["change"].startswith("Undid revision "):
        undone = int(record["change"].split()[2].rstrip("."))
        parent = revision.line + undone - 1
    undoes = None if record["undo"] is None else revision.line + record["undo"] + 1
    described = revision._replace(made=record["made"], change=record["change"])
    return described._replace(parents=[parent], undoes=undoes)


def _examples(placement: Placement) -> dict[int, Ints]:
    order = np.lexsort((-placement.fit, placement.theme))
    themes, starts = np.unique(placement.theme[order], return_index=True)
    examples = {}
    for theme, rows in zip(themes.tolist(), np.split(order, starts[1:]), strict=True):
        places = [max(n, int(rank * len(rows))) for n, rank in enumerate(EXAMPLE_RANKS)]
        examples[theme] = rows[[place for place in places if place < len(rows)]]
    return examples


def read_history(store: Store) -> History:
    """Open the history of a store of any format, without writing to it."""
    return History(store) if store.format == FORMAT else OldHistory(store.overlay())


def upgraded(store: Store, in_place: bool) -> Store:
    """Return a store in today's format. Unless `in_place`, what that writes stays in memory."""
    view = store if in_place else store.overlay()
    upgrade(view)
    return view


def upgrade(store: Store) -> None:
    """Bring a store to today's format. Until the last write, it is whole in its old one."""
    if store.format == FORMAT or Store(store.url).format == FORMAT:
        store.format = FORMAT
        return
    old, new = OldHistory(store), History(store)
    for revision in old.entries.values():
        try:
            state = old.state(revision)
        except DamageError as error:
            new.overwrite(revision._replace(patch=None, damage=str(error)))
            continue
        bases = (new.entries[entry] for entry in revision.parents if new.entries[entry].patch)
        new.overwrite(new.based_on(next(bases, None), revision, state))
    store.write_format()


def remove_old_heads(store: Store) -> None:
    for name in store.objects.children("revisions"):
        if name.startswith("head_"):
            store.objects.remove(f"revisions/{name}")
