"""The matches between two descriptions, and their union into consistent global maps."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product

from narrows.analogy.descriptions import Description, Expression

TRICKLE = 0.8  # the part of a match's score that each of its arguments inherits
MAX_KERNELS, MAX_STEPS = 1000, 10_000  # of the exact search
GREEDY_STARTS = 10

Match = tuple[Expression, Expression]  # in the base, and in the target
Matches = frozenset[Match]


def _is_one_to_one(matches: Matches) -> bool:
    return len(matches) == len({b for b, _ in matches}) == len({t for _, t in matches})


def _below(match: Match) -> Iterator[Match]:
    return zip(match[0].arguments, match[1].arguments, strict=True)


def kernels(base: Description, target: Description) -> list[Matches]:
    """Return each match with its descendants, if those are one-to-one and in no larger such set."""

    @cache
    def closure(match: Match) -> Matches | None:
        b, t = match
        if len(b.arguments) != len(t.arguments):
            return None
        if b.arguments and not (
            b.name == t.name or base.kinds[b.name] == target.kinds[t.name] == "function"
        ):
            return None
        parts = [part for part in map(closure, _below(match)) if part]
        return frozenset([match]).union(*parts) if len(parts) == len(b.arguments) else None

    relations = [b for b in base.expressions if b.arguments and base.kinds[b.name] == "relation"]
    starts = (closure(match) for match in product(relations, target.expressions))
    closures = {match: closure(match) for start in starts if start for match in start}
    sound = {match: own for match, own in closures.items() if own and _is_one_to_one(own)}
    inner = {child for match in sound for child in _below(match)}
    roots = sorted(sound.keys() - inner, key=lambda match: (match[0].text, match[1].text))
    return [sound[root] for root in roots]


def score(matches: Matches) -> float:
    """Add up the matches' scores, each of which is 1 and a part of those of its parents."""
    scores = dict.fromkeys(matches, 1.0)
    for match in sorted(matches, key=lambda match: (-len(match[0].text), match[0].text)):
        for child in {*_below(match)}:  # A parent's text is longer, so its score is complete.
            scores[child] += TRICKLE * scores[match]
    return round(sum(sorted(scores.values())), 6)


def _members(mask: int) -> Iterator[int]:
    while mask:
        yield (last := mask.bit_length() - 1)
        mask ^= 1 << last


def _compatible(found: list[Matches]) -> list[int]:
    """Return, for each kernel, the bit mask of the others that it can join."""
    with_base: dict[Expression, int] = defaultdict(int)
    with_target: dict[Expression, int] = defaultdict(int)
    with_match: dict[Match, int] = defaultdict(int)
    for number, kernel in enumerate(found):
        for b, t in kernel:
            with_base[b] |= 1 << number
            with_target[t] |= 1 << number
            with_match[b, t] |= 1 << number
    masks = [(1 << len(found)) - 1 - (1 << number) for number in range(len(found))]
    for number, kernel in enumerate(found):
        for b, t in kernel:
            masks[number] &= ~(with_base[b] | with_target[t]) | with_match[b, t]
    return masks


def exact_maps(found: list[Matches]) -> list[Matches] | None:
    """Return every maximal union of kernels, or None if that is past the limits.

    These are the maximal cliques of compatible kernels, by Bron and Kerbosch's search with a pivot.
    """
    if len(found) > MAX_KERNELS:
        return None
    joins, cliques, pending = _compatible(found), [], [(0, (1 << len(found)) - 1, 0)]
    for _ in range(MAX_STEPS):
        chosen, open_, tried = pending.pop()
        if open_:
            pivot = max(_members(open_ | tried), key=lambda n: (joins[n] & open_).bit_count())
            for n in _members(open_ & ~joins[pivot]):
                pending.append((chosen | 1 << n, open_ & joins[n], tried & joins[n]))
                open_, tried = open_ ^ 1 << n, tried | 1 << n
        elif chosen and not tried:
            cliques.append(chosen)
        if not pending:
            return [frozenset().union(*(found[n] for n in _members(own))) for own in cliques]
    return None


def _merged(order: Iterable[Matches]) -> Matches:
    forward: dict[Expression, Expression] = {}
    backward: dict[Expression, Expression] = {}
    for kernel in order:
        if all(forward.get(b, t) == t and backward.get(t, b) == b for b, t in kernel):
            forward.update(kernel)
            backward.update((t, b) for b, t in kernel)
    return frozenset(forward.items())


def greedy_maps(found: list[Matches]) -> list[Matches]:
    """Start from each of the best few kernels, and add all others that fit, best first."""
    order = sorted(found, key=score, reverse=True)
    return [*dict.fromkeys(_merged([start, *order]) for start in order[:GREEDY_STARTS])]
