"""Finding the columns of texts and of ids by their usual names, for `find_columns`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from narrows.errors import InputError
from narrows.io.options import ReadOptions

TEXT_NAMES = (
    "texts", "body", "content", "contents", "message", "comment", "comments", "review", "reviews",
    "description", "abstract", "question", "query", "sentence", "paragraph", "document", "doc",
    "tweet", "post", "summary", "title", "headline", "feedback", "response", "answer", "utterance",
    "narrative", "transcript", "fulltext", "reviewtext", "reviewbody", "commenttext", "messagetext",
    "tweettext", "bodytext", "rawtext", "selftext",
)  # fmt: skip
# Names such as user_id are missing on purpose, since several rows may share such an id.
ID_NAMES = (
    "uid", "uuid", "guid", "docid", "documentid", "textid", "rowid", "recordid", "ticketid",
    "caseid", "articleid", "paperid", "responseid", "reviewid", "commentid", "messageid", "tweetid",
    "pmid",
)  # fmt: skip
_PROSE = re.compile(r"[^\W\d]{2}\W*\s+\W*[^\W\d]{2}|[\u3040-\u30ff\u4e00-\u9fff]{4}")


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def is_id_name(name: str) -> bool:
    return _plain(name) in ("id", *ID_NAMES)


def is_text_name(name: str) -> bool:
    return _plain(name) in ("text", *TEXT_NAMES)


def _is_prose(value: Any) -> bool:
    if isinstance(value, list | np.ndarray) and any(isinstance(piece, dict) for piece in value):
        pieces = (piece.get("text") if isinstance(piece, dict) else piece for piece in value)
        return any(map(_is_prose, pieces))
    if isinstance(value, list):
        return len(value) > 1 and all(isinstance(token, str) and token.isalpha() for token in value)
    return isinstance(value, str) and bool(_PROSE.search(value[:1000]))


def with_usual_columns(
    options: ReadOptions, samples: Mapping[str, Sequence[Any]], source: object, notes: list[str]
) -> ReadOptions:
    """Fill in `text_column` and `id_column`, given the first few values of each column.

    A table in which no column holds prose is left as it is, since it may be a matrix.
    """
    if not options.find_columns or options.layout in ("long", "wide"):
        return options
    names, found = {name.strip().casefold() for name in samples}, {}
    if options.text_column == "text" and "text" not in names:
        named = options.id_column, options.label_column, options.group_column
        prose = [
            n for n, values in samples.items() if n not in named and any(map(_is_prose, values))
        ]
        usual = [name for name in prose if _plain(name) in TEXT_NAMES]
        if len(chosen := prose if len(samples) == 1 else usual) == 1:
            found["text_column"] = chosen[0]
            notes.append(f"Took the texts from the column {chosen[0]!r} (`text_column`).")
        elif usual or (prose and not _is_mostly_numbers(samples)):
            choices = ", ".join(f"`text_column={name!r}`" for name in prose[:20])
            raise InputError(f"Name the column of {source} that holds the texts: {choices}.")
        else:
            return options
    ids = [name for name in samples if is_id_name(name)]
    if options.id_column is None and "id" not in names and len(ids) == 1:
        found["id_column"] = ids[0]
        notes.append(f"Took the ids from the column {ids[0]!r} (`id_column`).")
    return options.model_copy(update=found)


def _is_mostly_numbers(samples: Mapping[str, Sequence[Any]]) -> bool:
    """Say whether all but the first two columns hold numbers, as those of a matrix's names do."""
    values = [str(value) for own in [*samples.values()][2:] for value in own if value is not None]
    return bool(values) and all(re.fullmatch(r"[-+.,\deE\s]*", value) for value in values)
