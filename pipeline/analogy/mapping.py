"""The structure-mapping engine: ranked global maps, each with the inferences that it suggests."""

import logging
from dataclasses import dataclass
from pathlib import Path

from narrows.analogy.descriptions import Description, Expression, read_description
from narrows.analogy.matches import Matches, exact_maps, greedy_maps, kernels, score
from narrows.errors import InputError

log = logging.getLogger(__name__)

Counterparts = dict[Expression, Expression]


@dataclass(frozen=True)
class GlobalMap:
    """One consistent way to see the target as the base.

    Attributes:
        score: The sum over the matches, in which deeply connected ones count most.
        support: The number of unmatched base expressions that rest wholly on matched ones.
        entities: The counterpart in the target of each matched entity.
        expressions: The same for the matched expressions, as text.
        inferences: Statements of the base in the target's terms. `?x` is an entity that it lacks.
        is_exact: Whether every map was considered. If not, a better one may exist.
    """

    score: float
    support: int
    entities: dict[str, str]
    expressions: dict[str, str]
    inferences: list[str]
    is_exact: bool


def _support(base: Description, matched: Counterparts) -> int:
    known = {*matched}
    for own in base.expressions:
        if any(a.arguments for a in own.arguments) and known.issuperset(own.arguments):
            known.add(own)
    return len(known) - len(matched)


def _inferences(base: Description, target: Description, matched: Counterparts) -> list[str]:
    carried, anchored = dict(matched), {own for own in matched if own.arguments}
    for own in (own for own in base.expressions if own not in matched):
        name = own.name if own.arguments else f"?{own.name}"
        carried[own] = Expression.of(name, *(carried[a] for a in own.arguments))
        if not anchored.isdisjoint(own.arguments):
            anchored.add(own)
    stated = {*target.expressions}
    found = (carried[own] for own in base.statements if own in anchored)
    return [*dict.fromkeys(own.text for own in found if own not in stated)]


def _global_map(base: Description, target: Description, own: Matches, exact: bool) -> GlobalMap:
    matched = dict(own)
    pairs = [(b, matched[b]) for b in base.expressions if b in matched]
    return GlobalMap(
        score(own),
        _support(base, matched),
        {b.text: t.text for b, t in pairs if not b.arguments},
        {b.text: t.text for b, t in pairs if b.arguments},
        _inferences(base, target, matched),
        exact,
    )


def analogy_maps(base: str | Path, target: str | Path, top: int | None = 10) -> list[GlobalMap]:
    """Return the best `top` maps from the base to the target, or all of them for None.

    Each description is a string of statements, or the `Path` of a file. The list is empty if they
    share no relation whose arguments can be matched.
    """
    if top is not None and top < 1:
        raise InputError("Give `top` a number from 1 up.")
    old, new = read_description(base, "base"), read_description(target, "target")
    for name, kind in old.kinds.items():
        if new.kinds.get(name, kind) != kind:
            raise InputError(
                f"{name!r} is among the {kind}s of the base, but the {new.kinds[name]}s of the "
                "target. Declare it alike in both."
            )
    maps = exact_maps(found := kernels(old, new))
    if not (is_exact := maps is not None):
        log.warning(
            "Warning: there are too many maps to try them all, so these were merged greedily. "
            "A better one may exist."
        )

    def rank(own: Matches) -> tuple[float, int, list[tuple[str, str]]]:
        return -score(own), -_support(old, dict(own)), sorted((b.text, t.text) for b, t in own)

    best = sorted(greedy_maps(found) if maps is None else maps, key=rank)[:top]
    return [_global_map(old, new, own, is_exact) for own in best]
