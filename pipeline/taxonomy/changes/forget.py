"""Deleting rows for good, from every revision and every data set of a store.

A data set that a revision needs is written again with those rows blank, and so are the sums, the
placements and the names that rest on it. Whatever else holds the rows can be computed again, and is
removed. The data sets go last, so a command that was cut short still finds the rows, and finishes.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.kernels.arrays import Ints
from narrows.model.keys import content_key
from narrows.model.taxonomy import BY_PERSON, Layer, Part, State, Sums
from narrows.store.artifacts import Artifact, remove_artifact
from narrows.store.datasets import StoredDataset
from narrows.store.root import BUNDLE, Store
from narrows.store.sweeps import list_sweeps, open_sweep, repair_latest
from narrows.store.taxonomy import layers
from narrows.store.taxonomy.history import FORGOTTEN, History, forgotten_digests
from narrows.store.taxonomy.mirrored import Mirror
from narrows.store.upkeep.prune import Usage
from narrows.store.upkeep.scrubbing import keep_only, scrub_dataset
from narrows.taxonomy.digests import block_ids, digests_of_block, hashes
from narrows.taxonomy.naming.naming import new_names
from narrows.taxonomy.sums import sums_of
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.taxonomy.vocabulary import column_keys
from narrows.wording import counted

SHOWN_ROWS = 5


@dataclass
class _Doomed:
    """What goes from one data set."""

    dataset: StoredDataset
    rows: set[int] = field(default_factory=set)  # in stored order
    columns: list[int] = field(default_factory=list)  # the words that only those rows have
    landmarks: set[int] = field(default_factory=set)

    def among(self, block: int) -> Any:
        """Mark the rows of a block that go, or have gone before."""
        span = self.dataset.spans[block]
        return np.isin(np.arange(span.start, span.stop), [*self.rows, *self.dataset.forgotten])


class Forgetting:
    """The plan to forget some rows, which `carry_out` follows. Making it changes nothing."""

    def __init__(self, history: History, ids: Sequence[str]) -> None:
        self._history = history
        self._store: Store = history.store
        self._states = [history.state(r) for r in history.entries.values() if r.patch or r.damage]
        self._doomed = {dataset.key: _Doomed(dataset) for dataset in self._datasets()}
        self._numbered: list[tuple[_Doomed, int, StoredDataset]] = []  # rows that have no own id
        self._own_ids: set[str] = set()
        found = self._find(set(ids))
        self.rows = len(found)
        earlier = set(forgotten_digests(self._store))
        unknown = [id for id in ids if id not in found and hashes([f"#{id}"])[0] not in earlier]
        if unknown:
            raise InputError(
                f"The store has no row with the id {unknown[0]!r}"
                + (f", nor with {len(unknown) - 1:,} of the others" if len(unknown) > 1 else "")
                + ". Nothing was changed."
            )
        self._found = found
        self._find_copies()
        self._words = self._find_words()
        self._find_landmarks()
        self._holders = {key for key, doomed in self._doomed.items() if doomed.rows}

    def _datasets(self) -> Iterator[StoredDataset]:
        """Yield each data set. Of several attempts, take the one that has forgotten least."""
        stored = self._store.collection("datasets")
        for key in stored:
            attempts = [a for a in stored.attempts(key, verify=False) if isinstance(a, Artifact)]
            if attempts:
                yield min(map(StoredDataset, attempts), key=lambda dataset: len(dataset.forgotten))

    def _mark(self, doomed: _Doomed, wanted: set[str], part: Part | None = None) -> dict[int, str]:
        """Mark the rows that have some ids, and return those ids by row."""
        marked: dict[int, str] = {}
        for block, span in enumerate(doomed.dataset.spans):
            ids = enumerate(block_ids(doomed.dataset, block, part), span.start)
            marked |= {row: id for row, id in ids if id in wanted}
        doomed.rows.update(marked)
        return marked

    def _find(self, wanted: set[str]) -> set[str]:
        """Mark the rows. An id means the row that has it in the latest revision that has one."""
        head = self._history.head()
        states = [*self._states, self._history.state(head)] if head else []
        parts = {part: state.parts[0].dataset for state in states[::-1] for part in state.parts}
        if not parts:
            key = open_sweep(self._store, None).sweep.dataset
            parts = {Part(key, "", 0): key}
        by_number: set[str] = set()
        for part, fitted in parts.items():
            doomed = self._doomed[part.dataset]
            marked = self._mark(doomed, wanted - by_number - self._own_ids, part)
            if doomed.dataset.is_numbered:
                self._numbered += [(doomed, row, self._doomed[fitted].dataset) for row in marked]
            (by_number if doomed.dataset.is_numbered else self._own_ids).update(marked.values())
        for doomed in self._doomed.values():
            if not doomed.dataset.is_numbered:
                self._own_ids.update(self._mark(doomed, wanted - by_number).values())
        return by_number | self._own_ids

    def _row_digests(self, doomed: _Doomed, fitted: StoredDataset, without: Any = ()) -> Any:
        blocks = range(len(doomed.dataset.spans))
        digests = (digests_of_block(doomed.dataset, b, fitted, without=without) for b in blocks)
        return np.concatenate([block.rows for block in digests])

    def _find_copies(self) -> None:
        """Mark the same rows where other fits have them under another number, or under none."""
        head = self._history.head()
        current = {part.dataset for part in self._history.state(head).parts} if head else set()
        holders = [doomed for doomed in self._doomed.values() if doomed.rows]
        for other in self._doomed.values():
            for holder in holders:
                is_same_fit = {holder.dataset.key, other.dataset.key} <= current
                has_ids = not (holder.dataset.is_numbered or other.dataset.is_numbered)
                if other is not holder and not (is_same_fit or has_ids):
                    wanted = self._row_digests(holder, other.dataset)[sorted(holder.rows)]
                    digests = self._row_digests(other, holder.dataset)
                    copies = np.flatnonzero(np.isin(digests, wanted))
                    other.rows.update(set(copies.tolist()).difference(other.dataset.forgotten))

    def _find_words(self) -> set[str]:
        """Mark the words that only those rows have, and return the keys of those that none has."""
        going: set[str] = set()
        staying: set[str] = set()
        for doomed in self._doomed.values():
            dataset = doomed.dataset
            if not dataset.tokeniser:
                continue
            is_used = np.full(len(dataset.columns), not doomed.rows)
            is_used[dataset.landmark_columns] = True
            for block in range(len(dataset.spans)) if doomed.rows else ():
                is_used[dataset.block(block)[~doomed.among(block)].indices] = True
            doomed.columns = np.flatnonzero(~is_used).tolist()
            going.update(column_keys(dataset, dataset.columns[~is_used]))
            staying.update(column_keys(dataset, dataset.columns[is_used]))
        return going - staying - {""}

    def _find_landmarks(self) -> None:
        """Mark each row's nearest landmark, which may be little else than the row's own vector."""
        nearest: dict[bytes, set[int]] = defaultdict(set)  # by the centre of a set of landmarks
        for doomed in self._doomed.values():
            dataset = doomed.dataset
            if dataset.landmarks is None:
                continue
            doomed.landmarks = nearest[dataset.landmarks.centre.tobytes()]
            for block in range(len(dataset.spans)) if doomed.rows else ():
                weights = dataset.block(block)[doomed.among(block)][:, dataset.landmark_columns]
                doomed.landmarks.update(
                    weights.argmax(axis=1)[np.diff(weights.indptr) > 0].tolist()
                )

    def carry_out(self) -> None:
        store = self._store
        usage = Usage(self._history)
        going = usage.removable(self.lost_sweeps(), leftovers=True, derived_from=self._holders)
        self._remember()
        store.objects.remove(BUNDLE)
        self._scrub_layers()
        self._scrub_history()
        repair_latest(store, going=self.lost_sweeps())
        for path in going:
            remove_artifact(store.objects, path)
        for key in store.collection("datasets"):
            doomed = self._doomed[key]
            if doomed.rows or doomed.landmarks:
                scrub_dataset(store, doomed.dataset, doomed.rows, doomed.columns, doomed.landmarks)

    def lost_sweeps(self) -> set[str]:
        """Return the sweeps that go whole: those fitted to the rows, that no revision needs."""
        needed = {state.sweep for state in self._states}
        sweeps = (stored.sweep for stored in list_sweeps(self._store))
        return {s.id for s in sweeps if s.dataset in self._holders and s.id not in needed}

    def _remember(self) -> None:
        """Store the digests that keep the rows out of later inputs, and show that they are gone."""
        digests = [*hashes(sorted(self._own_ids)).tolist()]
        by_dataset = {doomed.dataset.key: (doomed, fitted) for doomed, _, fitted in self._numbered}
        for doomed, fitted in by_dataset.values():
            rows = [row for holder, row, _ in self._numbered if holder is doomed]
            digests += self._row_digests(doomed, fitted, without=self._words)[rows].tolist()
        digests += hashes(f"#{id}" for id in sorted(self._found)).tolist()
        if digests:
            Mirror(self._store.objects, FORGOTTEN).put(content_key(digests), {"digests": digests})

    def _scrub_layers(self) -> None:
        done = set()
        for state in self._states:
            for number, layer in enumerate(state.layers):
                if layer.key not in done:
                    done.add(layer.key)
                    up_to_it = replace(state, layers=state.layers[: number + 1])
                    self._scrub_layer(Taxonomy(self._store, up_to_it), layer)

    def _scrub_layer(self, taxonomy: Taxonomy, layer: Layer) -> None:
        """Take the rows out of a layer's placements, and add up its sums again without them."""
        store = self._store
        artifact = store.require_artifact(layers.SUMS, layer.key)
        added = layers.read_vocabulary(artifact)
        is_gone = np.isin(column_keys(taxonomy.fitted, added.names), list(self._words))
        holders = [self._doomed[taxonomy.state.parts[part].dataset] for part in layer.parts]
        if not (is_gone.any() or any(doomed.rows for doomed in holders)):
            return
        leaves = np.array(artifact.record["leaves"])
        blocks = [(part, block) for part, block in taxonomy.blocks() if part in layer.parts]
        sums = reduce(Sums.plus, (self._scrub_block(taxonomy, layer, leaves, *b) for b in blocks))
        blanked = layers.Vocabulary(np.where(is_gone, "", added.names), added.is_shown & ~is_gone)
        length = artifact.record["length"]
        keep_only(store, layers.save_sums(store, layer.key, leaves, sums, blanked, length))

    def _scrub_block(
        self, taxonomy: Taxonomy, layer: Layer, leaves: Ints, part: int, block: int
    ) -> Sums:
        doomed = self._doomed[taxonomy.state.parts[part].dataset]
        rows, placed = taxonomy.placed_by(layer, part, block)
        stays = ~doomed.among(block)[rows]
        rows, placed = rows[stays], placed.only(stays)
        if doomed.rows:
            key = layers.block_key(layer.key, doomed.dataset.key, block)
            keep_only(self._store, layers.save_placement(self._store, key, rows, placed))
        labels = np.where(np.isin(placed.theme, leaves), np.searchsorted(leaves, placed.theme), -1)
        counts = taxonomy.alignment(part).rows(block).counts[rows]
        return sums_of(counts, labels, len(leaves), "counts", taxonomy.fitted.landmark_columns)

    def _replacements(self) -> dict[str, str]:
        """Return a new name for each that narrows made from a word that only those rows had."""
        replacements: dict[str, str] = {}
        for state in self._states:
            fitted = self._doomed[state.parts[0].dataset].dataset
            blank = {
                id: theme._replace(name="")
                for id, theme in state.themes.items()
                if theme.named_by != BY_PERSON
                and theme.name not in replacements
                and self._words.intersection(
                    column_keys(fitted, re.findall(r"\w+", theme.name.lower()))
                )
            }
            if blank:
                unnamed = Taxonomy(self._store, replace(state, themes={**state.themes, **blank}))
                named = new_names(unnamed, by_phrases=False, taken=list(replacements.values()))
                replacements |= {state.names[id]: theme.name for id, theme in named.items()}
        return replacements

    def _scrub_history(self) -> None:
        """Replace those names in every revision, and take the rows out of the themes' examples."""
        replacements = self._replacements()

        def scrubbed(text: str) -> str:
            for old, new in replacements.items():
                text = text.replace(f"({old})", f"({new})")
            return text

        def scrubbed_state(state: State) -> State:
            taxonomy = Taxonomy(self._store, state)
            gone = set()
            for part, start in zip(state.parts, taxonomy.starts, strict=False):
                doomed = self._doomed[part.dataset]
                gone.update((doomed.dataset.position[sorted(doomed.rows)] + start).tolist())
            themes = {
                id: theme._replace(
                    name=theme.name
                    if theme.named_by == BY_PERSON
                    else replacements.get(theme.name, theme.name),
                    examples=tuple(row for row in theme.examples if row not in gone),
                )
                for id, theme in state.themes.items()
            }
            return replace(state, themes=themes)

        self._history.rewrite(scrubbed_state, scrubbed)

    def lines(self) -> Iterator[str]:
        """Say what goes."""
        words = counted(len(self._words), "word")
        rows = counted(self.rows, "row")
        yield f"Goes from every revision: {rows}, and {words} that no other row has."
        shown: dict[str, None] = {}
        for doomed in self._doomed.values():
            positions = np.sort(doomed.dataset.position[sorted(doomed.rows)[:SHOWN_ROWS]])
            shown |= dict.fromkeys(doomed.dataset.annotation_of("snippet", positions))
        yield from (f"  {snippet[:80]}" for snippet in list(filter(None, shown))[:SHOWN_ROWS])
        if lost := self.lost_sweeps():
            yield f"These sweeps were fitted to those rows, and go whole: {', '.join(sorted(lost))}"
