"""Adding a batch of rows to a sweep's themes. No old row, id or name changes.

Of the old rows, this reads only their ids and a sample that is in proportion to the batch.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from narrows.errors import InputError
from narrows.kernels.arrays import Labels
from narrows.matrix.alignment import places_among
from narrows.matrix.kinds import MAIN
from narrows.matrix.statistics import column_sums
from narrows.model.themes import Part, Profile, Sums, ThemeState
from narrows.store.datasets import StoredDataset, open_dataset
from narrows.store.root import Store
from narrows.themes.description import Theme, phrases_of, shown_columns, tabulate, tree_of
from narrows.themes.discovery import new_themes
from narrows.themes.edits import Edit
from narrows.themes.mixture import Mixture, distributions, summed
from narrows.themes.placing import Placer, Rows, blocks_of, column_keys, landmark_columns
from narrows.themes.terms import added, sums_of
from narrows.wording import counted

SEARCHED = 20_000  # the most new rows among which new themes are sought
OLD_PER_NEW, FEWEST_OLD = 3, 5000  # the old rows that those are compared with
FEWEST_TEXTS, MOST_NEW_WORDS = (
    2,
    10_000,
)  # A new word gets a column if so many of the texts have it.


def _refuse_clash(
    ids: Sequence[str], name: str, parts: Iterable[tuple[StoredDataset, Part]]
) -> None:
    fresh = set(ids)
    for dataset, part in parts:
        if shared := [known for known in part.ids(dataset.ids).tolist() if known in fresh]:
            raise InputError(
                f"{name} has {counted(len(shared), 'id')} that {part.name} already gave, such as "
                f"{shared[0]!r}. Nothing was changed. Give only the new rows, with ids of "
                "their own, or number them with `id_column='none'`."
            )


def _check_columns(base: StoredDataset, batch: StoredDataset, name: str) -> None:
    own, new = (data.columns[: data.own_columns] for data in (base, batch))
    if not (base.tokeniser or base.has_column_names or batch.has_column_names) and len(own) != len(
        new
    ):
        raise InputError(
            f"{name} has {len(new):,} columns and the store {len(own):,}. Give the same."
        )
    if (
        places_among(column_keys(base, new), column_keys(base, own)) < 0
    ).all() and not base.tokeniser:
        raise InputError(
            f"{name} has none of the store's columns, such as {own[0]!r}. Check the names."
        )


def _grown(profile: Profile, rows: int, columns: int) -> Sums:
    """Return a profile's sums, with zeros for further themes and columns."""
    sizes, *tables = (table.copy() for table in profile.sums)
    for table in tables:
        table.resize((rows, columns))
    return Sums(np.pad(sizes, (0, rows - len(sizes))), *tables)


def _columns_with(profile: Profile, batch: StoredDataset) -> NDArray[Any]:
    """Return the profile's columns, followed by the commonest new words of a batch of texts."""
    is_new = (
        places_among(column_keys(batch, batch.columns), column_keys(batch, profile.columns)) < 0
    )
    texts = column_sums(batch.matrix(MAIN), presence=True) * is_new * bool(batch.tokeniser)
    commonest = np.argsort(-texts, kind="stable")[:MOST_NEW_WORDS]
    return np.append(
        profile.columns, batch.columns[np.sort(commonest[texts[commonest] >= FEWEST_TEXTS])]
    )


def _first_rows(blocks: Iterable[Rows], count: int) -> csr_array:
    """Return the first rows of a data set, which is stored shuffled, as a random sample."""
    found = []
    for rows in blocks:
        found.append(rows.counts[: count - rows.span.start])
        if rows.span.stop >= count:
            break
    return vstack(found, format="csr")


def _discover(
    old: list[tuple[StoredDataset, Part]], batch: StoredDataset, profile: Profile, min_size: int
) -> Labels:
    """Return the profile's row for each row of the batch. New themes follow the profile's own."""
    new, total = (
        _first_rows(blocks_of(batch, profile.columns), SEARCHED),
        sum(p.rows for _, p in old),
    )
    share = max(FEWEST_OLD, OLD_PER_NEW * new.shape[0]) / total
    counts = [max(1, round(share * part.rows)) for _, part in old]
    sample = [
        _first_rows(blocks_of(data, profile.columns), n)
        for (data, _), n in zip(old, counts, strict=True)
    ]
    themes = np.concatenate(
        [part.placement().theme[:n] for (_, part), n in zip(old, counts, strict=True)]
    )
    sums, known = profile.sums.weights, len(profile.leaves)
    found = new_themes(
        sums, vstack(sample, format="csr"), Placer(profile).indices(themes), new, min_size
    )
    before, after = (
        Mixture(sums),
        Mixture(vstack([sums, summed(distributions(new), found, found.max() + 1)], format="csr")),
    )
    labels = np.concatenate(
        [after.choose(rows.counts).best for rows in blocks_of(batch, profile.columns)]
    )
    labels[: len(found)] = np.where(found < 0, before.choose(new).best, found + known)
    return labels


def update(
    store: Store, state: ThemeState, batch: StoredDataset, name: str, min_size: int
) -> Edit | None:
    """Place a batch's rows, and add any new themes. Return None if the state has that batch."""
    if batch.key in (part.dataset for part in state.parts):
        return None
    old = [(open_dataset(store, part.dataset), part) for part in state.parts]
    first_id = state.rows if batch.artifact.record.get("is_numbered") else None
    part = Part(batch.key, name, len(batch.position), first_id, lambda: placement)
    _check_columns(old[0][0], batch, name)
    _refuse_clash(part.ids(batch.ids).tolist(), name, old)

    before, landmarks = state.profile(), landmark_columns(old[0][0])
    columns, known = _columns_with(before, batch), len(before.leaves)
    profile = before._replace(columns=columns, sums=_grown(before, known, len(columns)))
    labels = _discover(old, batch, profile, min_size)
    ids = state.next_id + np.arange(max(0, labels.max() + 1 - known))
    k = known + len(ids)
    own = (
        sums_of(rows.counts, labels[rows.span], k, landmarks) for rows in blocks_of(batch, columns)
    )
    phrases = (
        phrases_of([batch], np.where(labels < known, -1, labels), k, columns) if len(ids) else None
    )
    is_shown = np.append(
        before.is_shown, shown_columns(old[0][0], columns, phrases)[len(before.columns) :]
    )
    sums = added([_grown(profile, k, len(columns)), added(own)])
    after = profile._replace(leaves=np.append(before.leaves, ids), sums=sums, is_shown=is_shown)
    themes = np.append(after.leaves, -1).astype(np.int32)[labels]
    placement = Placer(after).describe(blocks_of(batch, columns), themes)[0]

    tree = tree_of(state.tables)
    for (
        theme
    ) in ids.tolist():  # It goes beside the old theme that is most often its rows' next best.
        nearest = Counter(
            t for t in placement.runner_up[themes == theme].tolist() if t < state.next_id
        )
        tree[theme] = Theme(
            next((tree[t].parent for t, _ in nearest.most_common() if t in tree), -1)
        )
    changed = ThemeState(
        tabulate(tree, after, phrases),
        [*state.parts, part],
        state.next_id + len(ids),
        lambda: after,
    )
    return (
        changed,
        f"Added {counted(part.rows, 'row')} from {name}, and {counted(len(ids), 'new theme')}.",
    )
