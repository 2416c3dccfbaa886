"""The rows that are most worth checking: doubtful ones that many other doubtful rows are like.

The most doubtful rows of all are oddities, from which nothing follows. So the rows are chosen by
greedy facility location, each for the doubt in the rows that would follow it if it were moved.
"""

from math import ceil

import numpy as np
from scipy.sparse import csr_array, vstack

from narrows.errors import InputError
from narrows.kernels.arrays import Floats
from narrows.model.summary import Columns, joined, only
from narrows.query.reader import SweepReader
from narrows.query.theme_rows import ThemeRows, beside
from narrows.query.themes import whole_k
from narrows.taxonomy.steering.labelled import given_themes
from narrows.taxonomy.steering.lessons import directions_of
from narrows.taxonomy.taxonomy import Taxonomy

REVIEWED = 200
SAMPLED, CANDIDATES = 12_000, 5000  # rows: those that are scored, and the most doubtful of those
MOST_NONZEROS = 2**20  # of the candidates
AT_ONCE = 256  # the candidates whose cosines are computed together


def _doubts(taxonomy: Taxonomy, part: int, block: int, count: int) -> tuple[Columns, csr_array]:
    """Return those of a part's first rows that a block has and no person has placed.

    A row's doubt is its second best score over its best.
    """
    dataset = taxonomy.datasets[part]
    span = dataset.spans[block]
    is_open = (np.arange(span.start, span.stop) < count) & ~taxonomy.moved_in(part, block)
    is_open &= taxonomy.state.live(taxonomy.placement(part, block).theme) >= 0
    if (labelled := given_themes(taxonomy.state, dataset, block)) is not None:
        is_open &= labelled < 0
    chosen = np.flatnonzero(is_open)
    rows = taxonomy.alignment(part).rows(block).only(chosen)
    _, scores = taxonomy.scores(rows, taxonomy.holders(part, block)[chosen])
    ranked = np.sort(np.pad(scores, [(0, 0), (1, 0)]), axis=1)
    places = {"part": np.full(len(chosen), part), "block": np.full(len(chosen), block)}
    doubt = ranked[:, -2] / ranked[:, -1].clip(min=1e-9)
    return places | {"row": chosen, "doubt": doubt}, rows.counts


def _covering(directions: csr_array, doubt: Floats, covered: Floats, most: int) -> list[int]:
    """Choose rows one by one. `covered` is how near each already is to a row that was checked."""
    nearness = np.empty((len(doubt), len(doubt)), np.float32)
    others = directions.T.tocsr()
    for start in range(0, len(doubt), AT_ONCE):
        cosines = (directions[start : start + AT_ONCE] @ others).toarray()
        nearness[start : start + AT_ONCE] = cosines**2
    bounds = nearness @ doubt.astype(np.float32)  # A row's gain only falls, so few are renewed.
    chosen: list[int] = []
    while len(chosen) < min(most, len(doubt)):
        row = int(bounds.argmax())
        bounds[row] = (nearness[row] - covered).clip(min=0) @ doubt
        if bounds[row] >= bounds.max():
            chosen.append(row)
            covered = np.maximum(covered, nearness[row])
            bounds[row] = -1
    return chosen


def _worth_checking(taxonomy: Taxonomy) -> Columns:
    share = min(1, SAMPLED / sum(dataset.distinct for dataset in taxonomy.datasets))
    found = []
    for part, dataset in enumerate(taxonomy.datasets):
        count = ceil(share * dataset.distinct)
        found += [_doubts(taxonomy, part, block, count) for block in dataset.blocks_with(count)]
    places = joined(columns for columns, _ in found)
    counts = vstack([rows for _, rows in found], format="csr")
    affordable = max(2 * REVIEWED, MOST_NONZEROS * counts.shape[0] // max(1, counts.nnz))
    doubtful = np.argsort(-places["doubt"], kind="stable")[: min(CANDIDATES, affordable)]
    placer = taxonomy.placer
    known = counts[doubtful][:, : len(placer.background)]
    favour = placer.favour(known)
    covered = np.zeros(len(doubtful)) if favour is None else favour.strengths
    directions = directions_of(known, placer.background)
    return only(
        places, doubtful[_covering(directions, places["doubt"][doubtful], covered, REVIEWED)]
    )


def review(reader: SweepReader, method: str | None = None, k: int | None = None) -> Columns:
    """Return the rows whose correction would teach the most, from the first to check down."""
    taxonomy = reader.placed(method, whole_k(reader, method, k))
    if taxonomy.fitted.metadata["kind"] != "counts":
        raise InputError("Only rows of counts are placed by their scores, so these have no doubt.")
    places = _worth_checking(taxonomy)
    rows = ThemeRows(taxonomy)
    pieces = [only(rows.table_of(0, 0), slice(0))]
    ranks = [np.empty(0, np.int64)]
    for part, block in sorted(
        {*zip(places["part"].tolist(), places["block"].tolist(), strict=True)}
    ):
        ranks.append(np.flatnonzero((places["part"] == part) & (places["block"] == block)))
        pieces.append(only(rows.table_of(part, block), places["row"][ranks[-1]]))
    table = only(joined(iter(pieces)), np.argsort(np.concatenate(ranks)))
    if taxonomy.fitted.is_cleaned:
        del table["repeats"]
    first = {name: table.pop(name) for name in ("id", "theme", "name", "runner_up")}
    names = [taxonomy.state.names.get(theme) for theme in first["runner_up"].tolist()]
    del table["fit"], table["outlier"]
    first |= {"runner_up_name": np.array(names, object), "checked": np.full(len(names), "", object)}
    return beside(first, table)
