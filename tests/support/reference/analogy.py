"""Structure mapping by brute force, on expressions that are nested tuples or entities' names."""

from itertools import combinations, product


def text(own):
    return own if isinstance(own, str) else f"{own[0]}({', '.join(map(text, own[1:]))})"


def parts(own):
    return {own} if isinstance(own, str) else {own}.union(*map(parts, own[1:]))


def children(b, t):
    return set() if isinstance(b, str) else set(zip(b[1:], t[1:], strict=True))


def matches(b, t, functions):
    if isinstance(b, str) or isinstance(t, str):
        return isinstance(b, str) and isinstance(t, str)
    alike = len(b) == len(t) and (b[0] == t[0] or {b[0], t[0]} <= functions)
    return alike and all(matches(*pair, functions) for pair in children(b, t))


def closure(pair):
    return frozenset([pair]).union(*map(closure, children(*pair)))


def one_to_one(pairs):
    return all(p[0] != q[0] and p[1] != q[1] for p, q in combinations(pairs, 2))


def largest(sets):
    return {own for own in sets if own and not any(own < other for other in sets)}


def score(pair, pairs):
    return 1 + 0.8 * sum(score(parent, pairs) for parent in pairs if pair in children(*parent))


def maps(base, target, relations, functions):
    """Return the score of every map, by its pairs of texts."""
    pairs = product(*(set().union(*map(parts, side)) for side in (base, target)))
    starts = [(b, t) for b, t in pairs if b[0] in relations and matches(b, t, functions)]
    local = set().union(*map(closure, starts))
    unions = {frozenset()}
    for kernel in largest({own for own in map(closure, local) if one_to_one(own)}):
        unions |= {own | kernel for own in unions if one_to_one(own | kernel)}
    return {
        frozenset((text(b), text(t)) for b, t in own): sum(score(pair, own) for pair in own)
        for own in largest(unions)
    }
