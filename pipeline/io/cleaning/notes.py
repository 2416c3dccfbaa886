"""Counting what was set aside, for the notes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from narrows.io.cleaning.cleaner import (
    ADDRESS,
    BOILERPLATE,
    HEADER,
    MARKUP,
    NON_ANSWER,
    QUOTE,
    SIGNATURE,
    Excerpt,
)
from narrows.wording import counted

_TITLES = {
    MARKUP: "markup",
    ADDRESS: "web and mail addresses",
    HEADER: "mail headers",
    QUOTE: "quoted replies",
    SIGNATURE: "signatures",
    BOILERPLATE: "boilerplate",
}
_QUOTED_KINDS = SIGNATURE, BOILERPLATE, NON_ANSWER
KEPT, SHOWN = 20, 3  # the commonest passages of a job, and of a note
SHOWN_CHARACTERS = 50


def removal_facts(removals: Sequence[Excerpt]) -> dict[str, Any]:
    """Return the rows of each kind and the commonest passages, as JSON values."""
    rows: dict[str, set[int]] = defaultdict(set)
    for row, kind, _ in removals:
        rows[kind].add(row)
    passages = Counter(removal[1:] for removal in removals if removal[1] in _QUOTED_KINDS)
    commonest = [
        [kind, " ".join(text.split())[: SHOWN_CHARACTERS + 1], count]
        for (kind, text), count in passages.most_common(KEPT)
    ]
    return {"rows": {kind: len(some) for kind, some in rows.items()}, "passages": commonest}


class SetAside:
    """The sum of the `removal_facts` of some jobs."""

    def __init__(self) -> None:
        self._rows = Counter[str]()
        self._passages = Counter[tuple[str, str]]()

    def add(self, facts: dict[str, Any]) -> None:
        self._rows.update(facts["rows"])
        for kind, text, count in facts["passages"]:
            self._passages[kind, text] += count

    def _examples(self, *kinds: str) -> str:
        ranked = sorted(self._passages.items(), key=lambda item: (-item[1], item[0]))
        texts = [text for (kind, text), count in ranked if kind in kinds and count > 1][:SHOWN]
        cut = [t if len(t) <= SHOWN_CHARACTERS else f"{t[:SHOWN_CHARACTERS]}..." for t in texts]
        return f", such as {', '.join(map(repr, cut))}" if cut else ""

    def notes(self, keeps_texts: bool) -> Iterator[str]:
        kinds = [kind for kind in _TITLES if self._rows[kind]]
        if kinds:
            listed = ", ".join(f"{_TITLES[k]} in {counted(self._rows[k], 'row')}" for k in kinds)
            examples = self._examples(SIGNATURE, BOILERPLATE) if keeps_texts else ""
            listing = " The export 'set-aside' lists it all." if keeps_texts else ""
            yield f"Set aside {listed}{examples}.{listing} To keep it, give `clean=False`."
        if count := self._rows[NON_ANSWER]:
            examples = self._examples(NON_ANSWER) if keeps_texts else ""
            yield f"Set apart {counted(count, 'non-answer')}{examples}, with no theme."
