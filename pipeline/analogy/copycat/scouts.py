"""Which scouts the state of the workspace and the active concepts call for."""

from collections.abc import Callable
from typing import NamedTuple

from narrows.analogy.copycat.bonds import seek_bond
from narrows.analogy.copycat.bridges import seek_bridge, seek_counterpart
from narrows.analogy.copycat.descriptions import describe_as, notice_property
from narrows.analogy.copycat.groups import seek_group, seek_whole
from narrows.analogy.copycat.rules import seek_rule
from narrows.analogy.copycat.slipnet import DEPTH, GROUP_OF
from narrows.analogy.copycat.workspace import Workspace

LOW = 35  # the urgency of a scout that no concept has sent
Scout = Callable[..., None]
# Each of these concepts, while it is active, sends out scouts that look for more of its kind.
_TOP_DOWN: dict[Scout, tuple[str, ...]] = {
    seek_bond: (*GROUP_OF, "left", "right"),
    seek_group: (*GROUP_OF.values(), "left", "right"),
    describe_as: ("position", "alphabetic position", "length"),
}


class _Need(NamedTuple):
    chance: float  # in percent, that any scouts are posted
    things: int = 0  # More of those that lack the structure get more scouts.


def _break_something(space: Workspace) -> None:
    chance = space.temperature
    if chance.chance(chance.value / 100) and (built := space.structures()):
        victim = chance.random.choice(built)
        groups = [g for own in space.strings for g in own.groups if victim in g.links]
        if all(chance.allows(1 - (own.strength() / 100) ** 0.95) for own in (victim, *groups)):
            victim.remove()


def post_scouts(space: Workspace) -> None:
    def post(scout: Scout, need: _Need, urgency: float, *concept: str) -> None:
        if space.temperature.chance(need.chance / 100):
            for _ in range(1 + min(2, need.things // 2)):
                space.post(scout, urgency, *concept)

    unbonded, unbridged = space.unhappiness()
    loose = [own for own in space.things if not own.parent and not own.spans]
    bonds = _Need(unbonded, sum(len(own.bonds) + len(own.edges) < 2 for own in loose))
    groups, descriptions = _Need(unbonded, len(loose)), _Need(space.temperature.value**2 / 100)
    bridges = _Need(unbridged, sum(not own.bridge for own in space.things))
    for (scout, concepts), need in zip(
        _TOP_DOWN.items(), (bonds, groups, descriptions), strict=True
    ):
        for concept in filter(space.slipnet.is_active, concepts):
            post(scout, need, DEPTH[concept], concept)
    post(notice_property, descriptions, LOW)
    post(seek_bond, bonds, LOW)
    post(seek_whole, groups, LOW)
    post(seek_bridge, bridges, LOW)
    post(seek_counterpart, bridges, LOW)
    post(seek_rule, _Need(space.rule_weakness(), 2), LOW)
    post(_break_something, _Need(100), 0)
