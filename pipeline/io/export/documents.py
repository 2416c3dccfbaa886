"""Turning a table of passages, in input order, into one of their documents."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

import numpy as np

from narrows.matrix.kinds import FULL_TEXT, document_of
from narrows.model.summary import Columns, joined, only


def documents_in(passages: Columns) -> list[slice]:
    """Return the rows of each document."""
    sizes = [len(list(run)) for _, run in groupby(passages["id"].tolist(), key=document_of)]
    return [slice(*ends) for ends in pairwise([0, *np.cumsum(sizes).tolist()])]


def whole_documents(pieces: Iterable[Columns]) -> Iterator[Columns]:
    """Yield the same rows, in pieces that divide no document."""
    held: list[Columns] = []
    for piece in pieces:
        piece = joined(iter([*held, piece]))
        last = documents_in(piece)[-1].start if len(piece["id"]) else 0
        held = [only(piece, slice(last, None))]
        if last:
            yield only(piece, slice(last))
    yield from held


def _by_share(themes: np.ndarray) -> list[int]:
    """List some passages' themes from the commonest down, with -1 after the last."""
    return [theme for theme, _ in Counter(themes[themes >= 0].tolist()).most_common()] + [-1, -1]


def as_documents(passages: Columns) -> Columns:
    """Return a row for each document, which has the commonest theme of its passages.

    Any column that is not worked out here is that of its first passage in that theme.
    """
    spans = documents_in(passages)
    themes = passages["theme" if "theme" in passages else "cluster"]
    ranked = [_by_share(themes[span]) for span in spans]
    pairs = zip(spans, ranked, strict=True)
    first = [span.start + int(np.argmax(themes[span] == best[0])) for span, best in pairs]
    documents = only(passages, first)
    documents["id"] = np.array([*map(document_of, documents["id"].tolist())], object)
    if "runner_up" not in passages:
        return documents
    documents["runner_up"] = np.array([best[1] for best in ranked], np.int32)
    documents["fit"] = np.array([passages["fit"][span].mean() for span in spans]).round(3)
    documents["outlier"] = np.array([passages["outlier"][span].mean() > 0.5 for span in spans])
    if "repeats" in passages:
        repeated = ({document_of(id or "") for id in passages["repeats"][span]} for span in spans)
        whole = [ids.pop() or None if len(ids) == 1 else None for ids in repeated]
        documents["repeats"] = np.array(whole, object)
    if FULL_TEXT in passages:
        texts = ["\n\n".join(passages[FULL_TEXT][span]) for span in spans]
        documents[FULL_TEXT] = np.array(texts, object)
    return documents
