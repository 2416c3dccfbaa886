"""Adding a batch of rows to a taxonomy. No old row, id or name changes.

Of the old rows, this reads only a sample that is in proportion to the batch.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array, vstack

from narrows.kernels.arrays import Labels
from narrows.matrix.alignment import places_among
from narrows.matrix.kinds import MAIN
from narrows.matrix.statistics import column_sums
from narrows.model.taxonomy import TOP, Layer, Part, State, Theme
from narrows.store.datasets import StoredDataset
from narrows.store.taxonomy.layers import Vocabulary
from narrows.taxonomy.changes.change import Change, new_layer_key
from narrows.taxonomy.changes.discovery import candidates, new_themes
from narrows.taxonomy.digests import store_digests
from narrows.taxonomy.layering import examples_among, place_blocks, save_sums, sum_blocks
from narrows.taxonomy.mixture import distributions, summed
from narrows.taxonomy.naming.naming import named
from narrows.taxonomy.placing import Alignment, Placer, Rows
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.taxonomy.vocabulary import column_keys, vocabulary_of
from narrows.wording import counted

SEARCHED = 20_000  # the most new rows among which new themes are sought
OLD_PER_NEW, FEWEST_OLD = 3, 5000  # the old rows that those are compared with
FEWEST_TEXTS = 2  # A new word gets a column if so many of the texts have it.
MOST_NEW_WORDS = 10_000


def _new_words(taxonomy: Taxonomy, batch: StoredDataset) -> Vocabulary:
    """Return the commonest words of a batch of texts that the taxonomy has no column for."""
    known = column_keys(batch, taxonomy.vocabulary.names)
    is_new = places_among(column_keys(batch, batch.columns), known) < 0
    is_new[batch.landmark_columns] = False
    texts = column_sums(batch.matrix(MAIN), presence=True) * is_new * bool(batch.tokeniser)
    commonest = np.argsort(-texts, kind="stable")[:MOST_NEW_WORDS]
    chosen = np.sort(commonest[texts[commonest] >= FEWEST_TEXTS])
    return Vocabulary._make(values[chosen] for values in vocabulary_of(batch))


def _widened(rows: csr_array, width: int) -> csr_array:
    return csr_array((rows.data, rows.indices, rows.indptr), (rows.shape[0], width))


def _blocks_with(dataset: StoredDataset, rows: int) -> list[int]:
    """List the blocks of a data set's first rows. It is shuffled, so those are a random sample."""
    return [block for block, span in enumerate(dataset.spans) if span.start < rows]


def _first_rows(source: Alignment, count: int) -> csr_array:
    blocks = [source.rows(block).counts for block in _blocks_with(source.dataset, count)]
    return vstack(blocks, format="csr")[:count]


def _old_sample(taxonomy: Taxonomy, part: int, count: int) -> tuple[csr_array, Labels]:
    blocks = _blocks_with(taxonomy.datasets[part], count)
    themes = np.concatenate([taxonomy.placement(part, block).theme for block in blocks])
    return _first_rows(taxonomy.alignment(part), count), themes[:count]


def _searched_rows(
    taxonomy: Taxonomy, batch: StoredDataset
) -> tuple[Vocabulary, Alignment, csr_array]:
    added = _new_words(taxonomy, batch)
    source = Alignment.of(batch, taxonomy.fitted, np.append(taxonomy.vocabulary.names, added.names))
    return added, source, _first_rows(source, SEARCHED)


def find_candidates(taxonomy: Taxonomy, batch: StoredDataset, tasks: Tasks) -> Labels:
    """Return the candidate for a new theme, or -1, of each row of the batch that is searched."""
    [(_, _, new)] = tasks("Sampling new rows", [partial(_searched_rows, taxonomy, batch)])
    share = max(FEWEST_OLD, OLD_PER_NEW * new.shape[0]) / taxonomy.starts[-1]
    sampling = [
        partial(_old_sample, taxonomy, number, max(1, round(share * part.rows)))
        for number, part in enumerate(taxonomy.state.parts)
    ]
    rows, themes = zip(*tasks("Sampling old rows", sampling), strict=True)
    old = _widened(vstack(rows, format="csr"), new.shape[1])
    return candidates(old, np.concatenate(themes), new, tasks)


@dataclass(frozen=True)
class _Labelling:
    """The themes of a batch. The searched rows have theirs, and the others go to their best."""

    searched: Labels
    placer: Placer | None  # of the old themes and the new, if there are other rows

    def __call__(self, span: slice, rows: Rows) -> Labels:
        known = self.searched[span]
        if self.placer is None or len(known) == len(rows.unknown):
            return known
        return np.append(known, self.placer.best(rows.only(slice(len(known), None))))


def _label(
    taxonomy: Taxonomy, batch: StoredDataset, new: csr_array, candidate: Labels, min_size: int
) -> tuple[_Labelling, list[tuple[int, ...]]]:
    """Decide which candidates are new themes. Return the labelling, and their typical rows."""
    old_sums = _widened(taxonomy.sums.weights, new.shape[1])
    found = new_themes(old_sums, new, candidate, min_size)
    known_columns = Rows(new[:, : len(taxonomy.vocabulary.names)], np.zeros(new.shape[0]))
    first_id = taxonomy.state.next_id
    searched = np.where(found < 0, taxonomy.placer.best(known_columns), found + first_id)
    count = int(found.max()) + 1
    placer = None
    if len(batch.position) > len(searched):
        ids = [*taxonomy.leaf_ids.tolist(), *range(first_id, first_id + count)]
        sums = vstack([old_sums, summed(distributions(new), found, count)], format="csr")
        placer = Placer(ids, sums, taxonomy.length)
    numbers = batch.position + taxonomy.starts[-1]
    examples = examples_among(taxonomy, new, found, numbers) if count else []
    return _Labelling(searched.astype(np.int32), placer), examples


def _beside_their_rivals(taxonomy: Taxonomy, old: State) -> State:
    """Hang each new theme beside the old one that is most often its rows' next best."""
    state = taxonomy.state
    placement = taxonomy.placement(len(old.parts), 0)
    runner_up = placement.runner_up(old)
    themes = dict(state.themes)
    for theme in range(old.next_id, state.next_id):
        rivals = Counter(runner_up[(placement.theme == theme) & (runner_up >= 0)].tolist())
        parent = old.themes[rivals.most_common(1)[0][0]].parent if rivals else TOP
        themes[theme] = themes[theme]._replace(parent=parent)
    return replace(state, themes=themes)


def update(
    taxonomy: Taxonomy,
    batch: StoredDataset,
    part: Part,
    candidate: Labels,
    min_size: int,
    tasks: Tasks,
) -> Change:
    """Place a batch's rows, and add as themes those of its candidates that beat the old ones."""
    store, old = taxonomy.store, taxonomy.state
    [(added, source, new)] = tasks("Sampling new rows", [partial(_searched_rows, taxonomy, batch)])
    choosing = partial(_label, taxonomy, batch, new, candidate, min_size)
    [(labelling, examples)] = tasks("Choosing new themes", [choosing])
    next_id = old.next_id + len(examples)
    layer = Layer(new_layer_key(), (len(old.parts),))
    sums = sum_blocks(source, labelling, next_id, taxonomy.fitted.landmark_columns, tasks)
    save_sums(store, layer.key, sums, added, taxonomy.length)
    found = {id: Theme(TOP, examples=rows) for id, rows in enumerate(examples, old.next_id)}
    state = replace(
        old,
        themes={**old.themes, **found},
        parts=(*old.parts, part),
        layers=(*old.layers, layer),
        next_id=next_id,
    )
    place_blocks(Taxonomy(store, state), labelling, tasks)
    store_digests(Taxonomy(store, state), tasks)
    if found:
        state = _beside_their_rivals(Taxonomy(store, state), old)
        state = named(Taxonomy(store, state), tasks)
    rows, themes = counted(part.rows, "row"), counted(len(found), "new theme")
    return Change(state, f"Added {rows} from {part.name}, and {themes}.")
