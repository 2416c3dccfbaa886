"""Where the sentences of a text end."""

from itertools import pairwise

import regex

_CLOSING = r"""["')\]\u201d\u2019\u00bb]*"""
_ABBREVIATED = r"\b(?:\p{L}|Mrs?|Ms|Messrs|Dr|St|Nos?|Nr|Gen|Gov|Sen|Rep|Prof|Inc|Co|Jr|Sr|vs)\."
SENTENCE_END = regex.compile(
    rf"[.!?](?<!{_ABBREVIATED}){_CLOSING}(?=\s+[^\p{{Ll}}\s])"
    r"|\.(?<=[\p{Ll})]{3}\.)(?=\p{Lu}\p{Ll}+ )"  # The space was lost.
    r"|[\u3002\uff01\uff1f]+|\n\s*\n"
)


def cut_after(ends: regex.Pattern[str], text: str) -> list[str]:
    """Return the pieces of a text that end with each match. Joined, they are the text again."""
    cuts = [0, *(match.end() for match in ends.finditer(text)), len(text)]
    return [text[start:stop] for start, stop in pairwise(cuts) if start < stop]
