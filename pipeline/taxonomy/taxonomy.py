"""A taxonomy and the placement of its rows, as every reader sees them.

Each piece is read on first use, so a rename reads no sums, and an export of the themes no rows. The
code for sums is imported on first use too, since that takes longer than an export of labels.
"""

import secrets
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, reduce
from itertools import accumulate, chain, zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from narrows.kernels.arrays import Floats, Ints, Labels
from narrows.model.summary import Columns
from narrows.model.taxonomy import MOVED, RANKS, TOP, Layer, Placement, State, Sums, layer_ids
from narrows.store.artifacts import Artifact
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.store.taxonomy import layers
from narrows.store.taxonomy.layers import Lessons, Vocabulary
from narrows.wording import LISTED_TERMS, TERMS

if TYPE_CHECKING:
    from narrows.matrix.correction import Correction
    from narrows.taxonomy.placing import Alignment, Placer, Rows
    from narrows.taxonomy.terms import Terms

EXAMPLES = 3
BATCH = 100  # the themes whose sums are held together while their terms are found
MOST_HELD = 2  # the taxonomies that a worker keeps for later tasks

_held: dict[str, "Taxonomy"] = {}
_holding = threading.Lock()


def _membership(group: Ints, member: Ints, shape: tuple[int, int]) -> Any:
    """Return the (groups, members) matrix that has a 1 for each given pair."""
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(group)), np.array([group, member], np.int32)), shape)


def added_layers(
    stored: list[tuple[Artifact, Labels]],
    themes: Labels,
    width: int,
    weights: Mapping[str, Ints] = {},
) -> Sums:
    """Return the sums of some themes, from artifacts with the theme of each of their rows.

    `weights` says how many times each row of an artifact counts, by its key, if that is not once.
    """

    def of_layer(artifact: Artifact, ids: Labels) -> Sums:
        sums = layers.read_tables(artifact, "", np.array(artifact.record["sizes"]), width)
        if artifact.key in weights:
            each = np.repeat(np.arange(len(ids)), weights[artifact.key])  # Equal pairs add up.
            sums = sums.pooled(_membership(each, each, (len(ids), len(ids))))
        if np.array_equal(ids, themes):
            return sums
        counting = np.flatnonzero(ids >= 0)
        theme = np.searchsorted(themes, ids[counting])
        return sums.pooled(_membership(theme, counting, (len(themes), len(ids))))

    return reduce(Sums.plus, (of_layer(*layer) for layer in stored))


def _arrived(token: str, store: Store, state: State) -> "Taxonomy":
    """Return this process's copy of one object. A key would not do, as `forget` rewrites sums."""
    with _holding:
        taxonomy = _held.pop(token, None) or Taxonomy(store, state)
        _held[token] = taxonomy
        if len(_held) > MOST_HELD:
            del _held[next(iter(_held))]
        return taxonomy


class Taxonomy:
    """The themes of one state, with their sizes, sums and terms, and the places of their rows."""

    def __init__(self, store: Store, state: State) -> None:
        self.store = store
        self.state = state
        self._token = secrets.token_hex(8)

    def __reduce__(self) -> tuple[Any, ...]:
        """Travel to a worker without what has been read. Its tasks there share what they read."""
        return _arrived, (self._token, self.store, self.state)

    @cached_property
    def datasets(self) -> list[StoredDataset]:
        """The data set of each part. The first is the one that was fitted."""
        stored = self.store.collection("datasets")
        return [StoredDataset(stored.require(part.dataset)) for part in self.state.parts]

    @property
    def dataset_paths(self) -> list[str]:
        """Unlike the keys, these change when rows are forgotten."""
        return [dataset.artifact.path for dataset in self.datasets]

    @property
    def fitted(self) -> StoredDataset:
        return self.datasets[0]

    @property
    def correction(self) -> "Correction | None":
        """What new rows get, if the themes run across groups. Each update may add a group."""
        return self.datasets[-1].correction

    @cached_property
    def starts(self) -> list[int]:
        """The number of each part's first row, followed by that of the next row to come."""
        return [0, *accumulate(part.rows for part in self.state.parts)]

    @property
    def rows(self) -> int:
        return self.starts[-1] - sum(len(dataset.forgotten) for dataset in self.datasets)

    @property
    def sketches(self) -> list[Callable[[], list[NDArray[np.uint8]]]]:
        """The loaders of all its rows' sketches, in the order of their numbers."""
        return [load for dataset in self.datasets for load in dataset.sketches]

    def blocks(self) -> list[tuple[int, int]]:
        """List each block of rows, as the number of its part and its own number there."""
        counts = enumerate(len(dataset.spans) for dataset in self.datasets)
        return [(part, block) for part, count in counts for block in range(count)]

    @cached_property
    def _layers(self) -> list[tuple[Artifact, Labels]]:
        """Each layer's sums, with today's theme for each of their rows, or -1 if it was split."""
        stored = self.store.collection(layers.SUMS)
        found: list[tuple[Artifact, Labels]] = []
        replaced: list[int] = []
        for layer in reversed(self.state.layers):
            artifact = stored.require(layer.key)
            numbers = np.array(artifact.record["leaves"], int)
            is_replaced = np.isin(layer_ids(layer, numbers), replaced)
            found.insert(
                0, (artifact, np.where(is_replaced, -1, self.state.current_ids(layer, numbers)))
            )
            replaced += layer.replaces
        return found

    @cached_property
    def leaf_ids(self) -> Labels:
        """The theme of each row of `sums`. One that was dropped still draws its own rows."""
        ids = np.union1d(np.concatenate([ids for _, ids in self._layers]), self.state.leaves)
        return ids[ids >= 0].astype(np.int32)

    @cached_property
    def sizes(self) -> dict[int, int]:
        """The rows of every theme, and of every leaf that was dropped."""
        sizes = dict.fromkeys(self.leaf_ids.tolist(), 0)
        for artifact, ids in self._layers:
            rows = np.add(artifact.record["sizes"], artifact.record.get("repeats", 0))
            for leaf, size in zip(ids.tolist(), rows.tolist(), strict=True):
                if leaf >= 0:
                    sizes[leaf] += size
        below = self.state.leaves_below
        return sizes | {theme: sum(sizes[leaf] for leaf in below[theme]) for theme in below}

    @property
    def fitted_leaves(self) -> int:
        """How many leaves the last fit gave."""
        return len(self._layers[0][1])

    @cached_property
    def arrivals(self) -> dict[int, int]:
        """The part in which an update found each theme, for those that one found."""
        seen: set[int] = set()
        found: dict[int, int] = {}
        for layer, (artifact, _) in zip(self.state.layers, self._layers, strict=True):
            ids = set(layer_ids(layer, np.array(artifact.record["leaves"], int)).tolist())
            if seen and not (layer.replaces or layer.takes):
                found |= dict.fromkeys(ids - seen, layer.parts[0])
            seen |= ids
        return found

    @cached_property
    def vocabulary(self) -> Vocabulary:
        added = (layers.read_vocabulary(artifact) for artifact, _ in self._layers)
        return Vocabulary._make(map(np.concatenate, zip(*added, strict=True)))

    @property
    def length(self) -> float:
        """The mean count of a row that was fitted."""
        return float(self._layers[0][0].record["length"])

    @cached_property
    def sums(self) -> Sums:
        """The sums of the `leaf_ids`, over all the layers."""
        weights = {
            layer.key: self._founder_weights(layer, artifact)
            for layer, (artifact, _) in zip(self.state.layers, self._layers, strict=True)
            if layer.sums_founders_only
        }
        sums = added_layers(self._layers, self.leaf_ids, len(self.vocabulary.names), weights)
        return sums.without_remainders() if any(one.takes for one in self.state.layers) else sums

    def _founder_weights(self, layer: Layer, artifact: Artifact) -> Ints:
        """Return the distinct rows that one founder stands for in each leaf of a sampled fit.

        Later layers sum all their rows, and would otherwise outweigh it. So do its rare themes.
        """
        is_rare = np.zeros(len(artifact.record["leaves"]), bool)
        if layer.hosts:
            is_rare = np.array(artifact.record["leaves"]) >= len(layer.ids) - len(layer.hosts)
        founders = max(1, sum(artifact.record["sizes"]))
        return np.where(
            is_rare, 1, max(1, round(self.datasets[layer.parts[0]].distinct / founders))
        )

    def sums_of(self, themes: list[int]) -> Sums:
        return self.pooled_sums([self.state.leaves_below[theme] for theme in themes])

    def pooled_sums(self, below: list[list[int]]) -> Sums:
        """Return a row of sums for each of some lists of leaves."""
        theme_rows = np.repeat(np.arange(len(below)), [len(leaves) for leaves in below])
        leaf_rows = np.searchsorted(self.leaf_ids, list(chain(*below)))
        shape = len(below), len(self.leaf_ids)
        return self.sums.pooled(_membership(theme_rows, leaf_rows, shape))

    @cached_property
    def term_finder(self) -> "Terms":
        from narrows.taxonomy.terms import Terms

        return Terms(self.sums, self.vocabulary, self.fitted.metadata["kind"])

    def terms(self, themes: Iterable[int], most: int = TERMS) -> dict[int, Columns]:
        """Return the table of terms of each of some themes."""
        themes = list(themes)
        tables: dict[int, Columns] = {}
        for start in range(0, len(themes), BATCH):
            batch = themes[start : start + BATCH]
            sums = self.sums_of(batch)
            for row, theme in enumerate(batch):
                tables[theme] = self.term_finder.table(sums, row, most)
        return tables

    def listed_terms(self, themes: Iterable[int]) -> dict[int, list[str]]:
        """Return what describes each theme in a line. A theme of words has its commonest ones."""
        if self.fitted.rows_are_words:
            return {
                theme: self.ids_of(self._interleaved(theme)[: 2 * LISTED_TERMS]) for theme in themes
            }
        tables = self.terms(themes).items()
        return {theme: table["term"][:LISTED_TERMS].tolist() for theme, table in tables}

    @cached_property
    def distinctness(self) -> dict[int, float]:
        """How far each theme's words set it apart from its siblings, for those that can tell."""
        from narrows.metrics.distinctness import distinctness
        from narrows.taxonomy.mixture import background_of

        if self.fitted.metadata["kind"] != "counts" or not self.sums.shares.nnz:
            return {}
        totals = self.sums.shares.sum(axis=0)
        background = background_of(totals, self.length, self.sums.present.sum())
        scores: dict[int, float] = {}
        for siblings in self.state.children.values():
            values = distinctness(self.sums_of(siblings), self.sums, background)
            scores.update(zip(siblings, values.tolist(), strict=True))
        return {theme: score for theme, score in scores.items() if not np.isnan(score)}

    def _interleaved(self, theme: int) -> list[int]:
        """Return the first example of each leaf below a theme, then each second one, and so on."""
        leaves = sorted(self.state.leaves_below[theme], key=lambda leaf: -self.sizes[leaf])
        ranks = zip_longest(*(self.state.themes[leaf].examples for leaf in leaves))
        return [row for rows in ranks for row in rows if row is not None]

    def examples(self, theme: int) -> list[int]:
        """Return a theme's most typical rows, counted across the inputs."""
        return self._interleaved(theme)[:EXAMPLES]

    @cached_property
    def ids(self) -> NDArray[Any]:
        parts = zip(self.state.parts, self.datasets, strict=True)
        return np.array(
            [id for part, dataset in parts for id in part.ids(dataset.ids.tolist())], object
        )

    def ids_of(self, rows: list[int]) -> list[str]:
        """Return the ids of a few rows, which are counted across the inputs."""
        if len(self.blocks()) == len(self.datasets):  # Reading them all once is then quicker.
            return list(self.ids[rows].tolist())
        wanted = np.unique(np.array(rows, np.int64))
        ids: list[str] = []
        for part, dataset, start in zip(self.state.parts, self.datasets, self.starts, strict=False):
            inside = wanted[(start <= wanted) & (wanted < start + part.rows)]
            ids += part.ids(dataset.annotation_of("id", inside - start))
        return [ids[place] for place in np.searchsorted(wanted, rows).tolist()]

    def numbers_in(self, part: int, block: int) -> Ints:
        """Return the number of each row of a block, counted across the inputs."""
        dataset = self.datasets[part]
        return dataset.position_in(dataset.spans[block]) + self.starts[part]

    @cached_property
    def children(self) -> dict[int, list[int]]:
        """The themes below each group and below `TOP`, from the largest down."""
        below = self.state.children.items()
        return {group: sorted(themes, key=lambda t: -self.sizes[t]) for group, themes in below}

    def in_tree_order(self) -> Iterator[int]:
        """Yield every theme, each followed by those below it."""
        pending = self.children[TOP][::-1]
        while pending:
            theme = pending.pop()
            yield theme
            pending += self.children.get(theme, [])[::-1]

    def _founding(self) -> list[tuple[Artifact, Labels]]:
        """List each layer's sums of founders, with the id of each row, or -1 if it was split."""
        stored = self.store.collection(layers.SUMS)
        found: list[tuple[Artifact, Labels]] = []
        replaced: list[int] = []
        for layer in reversed(self.state.layers):
            if layer.founders != "":
                artifact = stored.require(layer.founders or layer.key)
                ids = layer_ids(layer, np.array(artifact.record["leaves"], int))
                found.insert(0, (artifact, np.where(np.isin(ids, replaced), -1, ids)))
            replaced += layer.replaces
        return found

    def _taught(self) -> list[tuple[Artifact, Layer, list[int]]]:
        """List the artifacts of lessons, each with its layer and the themes since split."""
        stored = self.store.collection(layers.SUMS)
        found = []
        for number, layer in enumerate(self.state.layers):
            if layer.lessons:
                split = [
                    theme for later in self.state.layers[number + 1 :] for theme in later.replaces
                ]
                found.append((stored.require(layer.lessons), layer, split))
        return found

    @cached_property
    def _placed_columns(self) -> int:
        """Words that came after the last theme was founded or taught place no row."""
        founding = [artifact for artifact, _ in self._founding()]
        taught = [artifact for artifact, _, _ in self._taught()]
        return int(max(artifact.record["columns"] for artifact in founding + taught))

    @cached_property
    def lessons(self) -> Lessons | None:
        """The rows whose themes people have given. Of a row that was moved twice, the last."""
        if not any(layer.lessons for layer in self.state.layers):
            return None
        from scipy.sparse import vstack

        by_layer = []
        for artifact, layer, split in self._taught():
            own = layers.read_lessons(artifact, self._placed_columns)
            ids = layer_ids(layer, own.themes)
            by_layer.append(own._replace(themes=np.where(np.isin(ids, split), -1, ids)))
        themes, rows, numbers = zip(*by_layer, strict=True)
        every = Lessons(np.concatenate(themes), vstack(rows, "csr"), np.concatenate(numbers))
        is_last = every.numbers < 0
        is_last[-1 - np.unique(every.numbers[::-1], return_index=True)[1]] = True
        standing = np.flatnonzero(is_last & (every.themes >= 0))
        return every.only(standing) if len(standing) else None

    def founders(self) -> tuple[Labels, Sums]:
        """Return the themes by the ids that they were founded with, and their founders' sums."""
        founding = self._founding()
        taught = [] if self.lessons is None else [self.lessons.themes]
        ids = np.unique(np.concatenate([*(own[own >= 0] for _, own in founding), *taught]))
        ids = ids.astype(np.int32)
        return ids, added_layers(founding, ids, self._placed_columns)

    @cached_property
    def placer(self) -> "Placer":
        from narrows.taxonomy.placing import Placer

        return Placer(*self.founders(), self._founding()[0][0].record["length"], self.lessons)

    def scores(self, rows: "Rows", holders: Labels | None = None) -> tuple[Labels, Floats]:
        """Return the leaves, with any that were dropped, and a few rows' scores in each."""
        now = self.state.after_merges(self.placer.ids)
        order = np.argsort(now, kind="stable")
        themes, starts = np.unique(now[order], return_index=True)
        return themes, np.maximum.reduceat(self.placer.scores(rows, holders)[:, order], starts, 1)

    def alignment(self, part: int) -> "Alignment":
        from narrows.taxonomy.placing import Alignment

        return Alignment.of(self.datasets[part], self.fitted, self.vocabulary.names)

    @cached_property
    def _placements(self) -> Any:
        return self.store.collection(layers.PLACEMENTS)

    def placed_by(self, layer: Layer, part: int, block: int) -> tuple[Ints, Placement]:
        """Return the rows of a block that one layer places, and their placement as it is stored."""
        key = layers.block_key(layer.key, self.state.parts[part].dataset, block)
        return layers.read_placement(self._placements.require(key))

    def holders_in(self, layer: Layer, part: int, block: int) -> Labels:
        """Return the stored holder of each row that `placed_by` gives."""
        key = layers.block_key(layer.key, self.state.parts[part].dataset, block)
        return layers.read_holders(self._placements.require(key))

    def holders(self, part: int, block: int) -> Labels:
        """Return the theme that each row of a block has founded last, as the placer knows it."""
        span = self.datasets[part].spans[block]
        whole = np.full(span.stop - span.start, -1, np.int32)
        for layer in self.state.layers:
            if layer.places(part, block):
                rows, _ = self.placed_by(layer, part, block)
                holders = layer_ids(layer, self.holders_in(layer, part, block))
                whole[rows[holders >= 0]] = holders[holders >= 0]
        return whole

    def placement(self, part: int, block: int) -> Placement:
        """Return where a block's rows are, in stored order. A later layer overrides an earlier."""
        span = self.datasets[part].spans[block]
        count = span.stop - span.start
        whole = Placement(np.full((count, RANKS), -1, np.int32), np.zeros(count, np.float32))
        for layer in self.state.layers:
            if layer.places(part, block):
                rows, placed = self.placed_by(layer, part, block)
                whole.themes[rows] = self.state.current_ids(layer, placed.themes)
                whole.fit[rows] = placed.fit
        return whole

    def moved_in(self, part: int, block: int) -> NDArray[np.bool_]:
        """Mark the rows of a block that a person has moved."""
        span = self.datasets[part].spans[block]
        is_moved = np.zeros(span.stop - span.start, bool)
        for layer in self.state.layers:
            if layer.takes == MOVED and layer.places(part, block):
                is_moved[self.placed_by(layer, part, block)[0]] = True
        return is_moved

    def outliers(self, placement: Placement) -> NDArray[np.bool_]:
        assert self.state.threshold is not None
        return np.asarray((placement.fit < self.state.threshold) | (placement.theme < 0))
