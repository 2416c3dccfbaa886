"""Texts that chat programs store as lists of pieces, such as a string, a link and a bold word."""

from typing import Any

import numpy as np

# The keys under which a piece holds its text or further pieces, best first.
_CONTENT_KEYS = "text", "plain_text", "content", "parts", "elements", "value"
_DEEPEST = 20  # levels of pieces inside pieces


def _text_of(piece: Any, depth: int) -> str | None:
    if piece is None or isinstance(piece, str):
        return piece or ""
    if depth > _DEEPEST:
        return None
    if isinstance(piece, list | np.ndarray):
        return _joined(list(piece), depth + 1)
    if not isinstance(piece, dict):
        return None
    for key in _CONTENT_KEYS:
        if piece.get(key) is not None:
            return _text_of(piece[key], depth + 1)
    return "" if "type" in piece else None  # A picture or a sticker has a type and no text.


def _joined(pieces: list[Any], depth: int) -> str | None:
    """Join pieces. A string brings its own spaces, but two objects may be two paragraphs."""
    whole = ""
    has_objects = any(isinstance(piece, dict) for piece in pieces)
    follows_block = False
    for piece in pieces:
        text = _text_of(piece, depth)
        if text is None:
            return None
        if not text:
            continue
        is_block = isinstance(piece, dict) or not has_objects
        if is_block and follows_block and not (whole[-1].isspace() or text[0].isspace()):
            whole += " "
        whole += text
        follows_block = is_block
    return whole


def text_of_pieces(value: Any) -> str | None:
    """Return the text of a list of pieces or of one piece, or None if the value is neither."""
    if isinstance(value, dict):
        return _text_of(value, depth=0) or None  # An object without text is some other record.
    return _text_of(value, depth=0) if isinstance(value, list | np.ndarray) else None
