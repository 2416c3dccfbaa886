"""Adding a batch of rows to a taxonomy. No old row, id or name changes.

Of the old rows, this reads only a sample that is in proportion to the batch.
"""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array, vstack

from narrows.kernels.arrays import Ints, Labels
from narrows.matrix.alignment import places_among
from narrows.model.taxonomy import FEWEST_ROWS, TOP, Layer, Part, State, Theme
from narrows.store.datasets import StoredDataset
from narrows.store.taxonomy import layers
from narrows.store.taxonomy.layers import Vocabulary
from narrows.taxonomy.changes.change import Change, new_layer_key
from narrows.taxonomy.changes.discovery import candidates, new_themes, support_in_batch
from narrows.taxonomy.digests import store_digests
from narrows.taxonomy.layering import (
    Founders,
    examples_among,
    place_blocks,
    save_totals,
    staying_themes,
)
from narrows.taxonomy.naming.naming import named
from narrows.taxonomy.placing import Alignment
from narrows.taxonomy.sums import sums_of
from narrows.taxonomy.tasks import Tasks
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.taxonomy.vocabulary import column_keys, vocabulary_of
from narrows.wording import counted

SEARCHED = 20_000  # the most new rows among which new themes are sought
OLD_PER_NEW, FEWEST_OLD = 3, 5000  # the old rows that those are compared with
FEWEST_TEXTS = 2  # A new word gets a column if so many of the texts have it.
MOST_NEW_WORDS = 10_000
# A correction across groups leaves a little of each one's marks, which is no new theme.
LEFT_OF_A_GROUP = 0.02  # nats for each count


def _distinct_rows_with(batch: StoredDataset) -> Ints:
    """Count the distinct rows that have each column."""
    counts = np.zeros(len(batch.columns), np.int64)
    for block in batch.blocks_with(batch.distinct):
        rows = batch.block(block)[batch.distinct_in(block)]
        counts += np.bincount(rows.indices, minlength=len(counts))
    return counts


def _new_words(taxonomy: Taxonomy, batch: StoredDataset) -> Vocabulary:
    """Return the commonest words of a batch of texts that the taxonomy has no column for."""
    known = column_keys(batch, taxonomy.vocabulary.names)
    is_new = places_among(column_keys(batch, batch.columns), known) < 0
    is_new[batch.landmark_columns] = False
    texts = _distinct_rows_with(batch) * is_new * bool(batch.tokeniser)
    commonest = np.argsort(-texts, kind="stable")[:MOST_NEW_WORDS]
    chosen = np.sort(commonest[texts[commonest] >= FEWEST_TEXTS])
    return Vocabulary._make(values[chosen] for values in vocabulary_of(batch))


def _widened(rows: csr_array, width: int) -> csr_array:
    return csr_array((rows.data, rows.indices, rows.indptr), (rows.shape[0], width))


def _old_sample(taxonomy: Taxonomy, part: int, count: int) -> tuple[csr_array, Labels]:
    count = min(count, taxonomy.datasets[part].distinct)
    blocks = taxonomy.datasets[part].blocks_with(count)
    themes = np.concatenate([taxonomy.placement(part, block).theme for block in blocks])
    return taxonomy.alignment(part).first_rows(count), themes[:count]


def _searched_rows(
    taxonomy: Taxonomy, batch: StoredDataset
) -> tuple[Vocabulary, Alignment, csr_array]:
    added = _new_words(taxonomy, batch)
    source = Alignment.of(batch, taxonomy.fitted, np.append(taxonomy.vocabulary.names, added.names))
    return added, source, source.first_rows(min(SEARCHED, batch.distinct))


def find_candidates(taxonomy: Taxonomy, batch: StoredDataset, tasks: Tasks) -> Labels:
    """Return the candidate for a new theme, or -1, of each row of the batch that is searched."""
    [(_, _, new)] = tasks("Sampling new rows", [partial(_searched_rows, taxonomy, batch)])
    sizes = [dataset.distinct for dataset in taxonomy.datasets]
    share = max(FEWEST_OLD, OLD_PER_NEW * new.shape[0]) / sum(sizes)
    sampling = [
        partial(_old_sample, taxonomy, part, max(1, round(share * size)))
        for part, size in enumerate(sizes)
    ]
    rows, themes = zip(*tasks("Sampling old rows", sampling), strict=True)
    old = _widened(vstack(rows, format="csr"), new.shape[1])
    return candidates(old, np.concatenate(themes), new, tasks)


def _found_themes(
    taxonomy: Taxonomy, batch: StoredDataset, new: csr_array, candidate: Labels, min_size: int
) -> tuple[Labels, list[tuple[int, ...]]]:
    """Decide which candidates are new themes. Return each row's, and their typical rows."""
    if candidate.max(initial=-1) < 0:
        return candidate, []
    _, founders = taxonomy.founders()
    widened = founders.map(founders.sizes, partial(_widened, width=new.shape[1]))
    margin = LEFT_OF_A_GROUP * new.sum() / new.shape[0] if batch.correction else 0
    found = new_themes(widened, taxonomy.length, new, candidate, min_size, margin)
    numbers = batch.position_in(slice(0, new.shape[0])) + taxonomy.starts[-1]
    return found, examples_among(taxonomy, new, found, numbers) if found.max() >= 0 else []


def _holders_among(taxonomy: Taxonomy, part: int, block: int, wanted: Ints) -> tuple[Ints, Labels]:
    """Return those of some rows' numbers that are in a block, and the rows' holders."""
    numbers = taxonomy.numbers_in(part, block)
    is_wanted = np.isin(numbers, wanted)
    if not is_wanted.any():
        return numbers[:0], np.empty(0, np.int32)
    return numbers[is_wanted], taxonomy.holders(part, block)[is_wanted]


def _repeated_old_rows(batch: StoredDataset, first: int) -> Ints:
    repeated = np.empty(0, np.int64)
    for span in batch.spans:
        if span.stop > batch.distinct:
            originals = batch.originals(span)
            repeated = np.union1d(repeated, originals[(originals >= 0) & (originals < first)])
    return repeated


def _founders(taxonomy: Taxonomy, batch: StoredDataset, found: Labels, tasks: Tasks) -> Founders:
    """List the founders that a batch has or repeats. `found` is of the batch's first rows."""
    first = taxonomy.starts[-1]
    searched = batch.position_in(slice(0, len(found))) + first
    pairs = [(searched[found >= 0], found[found >= 0] + taxonomy.state.next_id)]
    wanted = _repeated_old_rows(batch, first)
    if len(wanted):
        calls = [partial(_holders_among, taxonomy, *block, wanted) for block in taxonomy.blocks()]
        pairs += tasks("Looking up originals", calls)
    numbers, themes = map(np.concatenate, zip(*pairs, strict=True))
    return Founders.of(numbers, themes, first)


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
    choosing = partial(_found_themes, taxonomy, batch, new, candidate, min_size)
    [(founded, examples)] = tasks("Choosing new themes", [choosing])
    supports = support_in_batch(new, founded, tasks)
    found = {
        old.next_id + number: Theme(TOP, support=support, examples=examples[number])
        for number, support in enumerate(supports)
    }
    ids = np.array(list(found), np.int32)
    layer = Layer(new_layer_key(), (len(old.parts),), founders=new_layer_key() if found else "")
    if layer.founders:
        sums = sums_of(new, founded, len(ids), "counts", taxonomy.fitted.landmark_columns)
        layers.save_sums(store, layer.founders, ids, sums, layers.NO_COLUMNS, taxonomy.length)
    state = replace(
        old,
        themes={**old.themes, **found},
        parts=(*old.parts, part),
        layers=(*old.layers, layer),
        next_id=old.next_id + len(found),
    )
    grown = Taxonomy(store, state)
    holders = _founders(taxonomy, batch, founded, tasks)
    staying = staying_themes(grown, source, holders, ids, max(FEWEST_ROWS, min_size), tasks)
    totals = place_blocks(grown, source, holders, staying, tasks).totals
    save_totals(store, layer.key, totals, added, taxonomy.length)
    store_digests(Taxonomy(store, state), tasks)
    if found:
        state = _beside_their_rivals(Taxonomy(store, state), old)
        state = named(Taxonomy(store, state), tasks)
    rows, themes = counted(part.rows, "row"), counted(len(found), "new theme")
    return Change(state, f"Added {rows} from {part.name}, and {themes}.")
