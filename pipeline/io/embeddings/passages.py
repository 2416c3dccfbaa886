"""Cutting a text into passages that a model can read at once."""

from collections.abc import Callable
from itertools import pairwise
from math import ceil
from typing import NamedTuple


class Passage(NamedTuple):
    text: str
    tokens: int


def _cut_near(text: str, place: int, reach: int) -> int:
    """Return the place of the last space or line end within reach before a place, if any."""
    space = max(text.rfind(mark, place - reach, place + 1) for mark in " \n")
    return space if space > 0 else place


def passages(text: str, count_tokens: Callable[[str], int], room: int) -> list[Passage]:
    """Return passages of about equal length, which have at most `room` tokens each."""
    tokens = count_tokens(text)
    if tokens <= room or len(text) < 2:
        return [Passage(text, tokens)]
    count = min(len(text), ceil(1.1 * tokens / room))  # Some parts of a text are denser in tokens.
    reach = len(text) // count // 4
    cuts = [_cut_near(text, number * len(text) // count, reach) for number in range(1, count)]
    pieces = (text[start:stop] for start, stop in pairwise([0, *cuts, len(text)]))
    return [passage for piece in pieces for passage in passages(piece, count_tokens, room)]
