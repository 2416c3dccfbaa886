"""The table of tags: a line for each theme that a row is about."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from narrows.io.export.documents import documents_in, whole_documents
from narrows.kernels.arrays import Labels
from narrows.matrix.kinds import FULL_TEXT, document_of
from narrows.model.summary import Columns, Table
from narrows.model.taxonomy import State
from narrows.query.reader import SweepReader
from narrows.query.theme_rows import ThemeRows
from narrows.query.themes import whole_k
from narrows.taxonomy.naming.sample import readable
from narrows.taxonomy.steering.labelled import given_themes
from narrows.taxonomy.steering.tagging import Tag, Tagger
from narrows.taxonomy.taxonomy import Taxonomy


def _table(state: State, ids: list[str], by_row: list[list[Tag]]) -> Columns:
    tags = [tag for own in by_row for tag in own]
    return {
        "id": np.array(ids, object).repeat([*map(len, by_row)]),
        "theme": np.array([tag.theme for tag in tags], np.int32),
        "name": np.array([state.names[tag.theme] for tag in tags], object),
        "weight": np.array([tag.weight for tag in tags], float).round(4),
        "passage": np.array([tag.passage for tag in tags], object),
    }


def _shares(themes: Labels, fits: np.ndarray, texts: np.ndarray) -> list[Tag]:
    """Return a document's themes by their shares of its passages, with the one that fits best."""
    sizes = Counter(themes[themes >= 0].tolist())
    return [
        Tag(theme, size / sizes.total(), texts[np.where(themes == theme, fits, -np.inf).argmax()])
        for theme, size in sizes.most_common()
    ]


def _of_documents(state: State, passages: Columns) -> Columns:
    spans = documents_in(passages)
    columns = passages["theme"], passages["fit"], passages[FULL_TEXT]
    tags = [_shares(*(column[span] for column in columns)) for span in spans]
    return _table(state, [document_of(passages["id"][span.start]) for span in spans], tags)


def tags_of_new(taxonomy: Taxonomy, rows: Columns) -> Columns:
    """Return the tags of some rows that were placed, given their id, theme, fit and any text."""
    rows = {FULL_TEXT: np.full(len(rows["id"]), "", object)} | rows
    if taxonomy.fitted.has_passages:
        return _of_documents(taxonomy.state, rows)
    texts = readable(taxonomy.datasets[-1], rows[FULL_TEXT].tolist())
    return _table(taxonomy.state, rows["id"].tolist(), Tagger(taxonomy).tags(texts, rows["theme"]))


def tags_in(rows: ThemeRows, tagger: Tagger, part: int, block: int) -> list[list[Tag]]:
    """Return the tags of a block's rows. One whose theme a person gave has only that."""
    taxonomy = rows.taxonomy
    dataset = taxonomy.datasets[part]
    themes = rows.themes_in(part, block)
    texts = readable(dataset, rows.texts_in(part, block).tolist())
    is_given = taxonomy.moved_in(part, block)
    if (labelled := given_themes(taxonomy.state, dataset, block)) is not None:
        is_given |= labelled >= 0
    tags = tagger.tags(texts, np.where(is_given, np.int32(-1), themes))
    for row in np.flatnonzero(is_given & (themes >= 0)).tolist():
        tags[row] = [Tag(int(themes[row]), 1.0, texts[row].strip())]
    return tags


def _tagged(rows: ThemeRows, tagger: Tagger, part: int, block: int) -> Columns:
    tags = tags_in(rows, tagger, part, block)
    return {"id": rows.ids_in(part, block), "tags": np.fromiter(tags, object, len(tags))}


def _passages(rows: ThemeRows, part: int, block: int) -> Columns:
    return {
        "id": rows.ids_in(part, block),
        "theme": rows.themes_in(part, block),
        "fit": rows.taxonomy.placement(part, block).fit,
        FULL_TEXT: rows.texts_in(part, block),
    }


def _pieces(rows: ThemeRows) -> Iterator[Columns]:
    if rows.taxonomy.fitted.has_passages:
        documents = whole_documents(rows.in_order(partial(_passages, rows)))
        return (_of_documents(rows.state, piece) for piece in documents)
    tagged = rows.in_order(partial(_tagged, rows, Tagger(rows.taxonomy)))
    return (_table(rows.state, piece["id"].tolist(), piece["tags"].tolist()) for piece in tagged)


def tags(reader: SweepReader, method: str | None = None, k: int | None = None) -> Table:
    """Return each row's themes, from the heaviest down, with the passage that shows each."""
    return _pieces(ThemeRows(reader.placed(method, whole_k(reader, method, k))))
