"""The structure-mapping engine, on the two classic examples and against brute force."""

import random

import pytest
from reference import analogy as reference

from narrows import InputError, analogy_maps

KINDS = """functions: pressure, diameter, temperature, mass, charge, gravity, F, G
attributes: liquid, flat, A
"""
WATER = """cause(greater(pressure(beaker), pressure(vial)), flow(beaker, vial, water, pipe)),
greater(diameter(beaker), diameter(vial)), liquid(water), flat(water)"""
HEAT = """flow(coffee, ice, heat, bar), greater(temperature(coffee), temperature(ice)),
liquid(coffee), flat(coffee)"""
SOLAR = """cause(and(greater(mass(sun), mass(planet)), attracts(sun, planet)),
    revolves(planet, sun))  # A statement may span lines.
cause(gravity(mass(sun), mass(planet)), attracts(sun, planet))
greater(temperature(sun), temperature(planet))"""
ATOM = """greater(mass(nucleus), mass(electron)), revolves(electron, nucleus),
cause(opposite(charge(nucleus), charge(electron)), attracts(nucleus, electron))"""


def test_water_and_heat():
    best, second = analogy_maps(KINDS + WATER, KINDS + HEAT)
    assert [(own.score, own.support) for own in (best, second)] == [(15.68, 1), (15.68, 0)]
    assert best.entities == {"beaker": "coffee", "vial": "ice", "water": "heat", "pipe": "bar"}
    assert best.expressions["pressure(vial)"] == "temperature(ice)"
    assert best.inferences == [
        "cause(greater(temperature(coffee), temperature(ice)), flow(coffee, ice, heat, bar))"
    ]


def test_the_solar_system_and_the_atom():
    best, second = analogy_maps(KINDS + SOLAR, KINDS + ATOM)
    assert [(own.score, own.support) for own in (best, second)] == [(14.68, 4), (14.68, 0)]
    assert best.entities == {"sun": "nucleus", "planet": "electron"}
    assert best.inferences == [
        "cause(and(greater(mass(nucleus), mass(electron)), attracts(nucleus, electron)), "
        "revolves(electron, nucleus))",
        "cause(gravity(mass(nucleus), mass(electron)), attracts(nucleus, electron))",
    ]


def test_an_entity_with_no_counterpart_is_a_placeholder():
    [found] = analogy_maps("sees(judge, hits(a, b)), near(a, judge)", "hits(x, y)")
    assert found.inferences == ["sees(?judge, hits(x, y))"]


def random_expression(rng, depth):
    name = rng.choice("RRRSFGA")
    arguments = (
        random_expression(rng, depth - 1) if rng.random() < 0.3 * depth else rng.choice("wxyz")
        for _ in range(2 if name == "R" else 1)
    )
    return (name, *arguments)


def test_it_agrees_with_brute_force():
    rng, several = random.Random(0), 0
    for _ in range(300):
        sides = [[random_expression(rng, rng.randint(0, 2)) for _ in range(4)] for _ in "bt"]
        found = analogy_maps(*(KINDS + " ".join(map(reference.text, own)) for own in sides), None)
        scores = {frozenset((own.entities | own.expressions).items()): own.score for own in found}
        assert scores == pytest.approx(reference.maps(*sides, {"R", "S"}, {"F", "G"}))
        assert [own.score for own in found] == sorted(scores.values(), reverse=True)
        several += len(found) > 1
    assert several > 100


@pytest.mark.parametrize("count", [9, 40])  # too many steps, and too many kernels
def test_past_the_limits_it_is_greedy_and_says_so(caplog, count):
    base, target = (
        f"cause(R({e}0), S({e}1)) " + " ".join(f"R({e}{n})" for n in range(count)) for e in "bt"
    )
    best = analogy_maps(base, target)[0]
    assert (best.is_exact, len({*best.entities.values()})) == (False, count)
    assert (best.entities["b1"], "greedily" in caplog.text) == ("t1", True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("R(a)\nR(a b)", "line 2: a comma is missing"),
        ("R(a,\nS(b)\nR(c)", "line 2: .* closes 'R' of line 1"),
        ("R(a))", r"line 1: a name is missing before '\)'"),
        ("\n\nR(a,", "line 3: a name is missing before the end"),
        ("(R a b)", r"a name is missing before '\('"),
        ("R(a)\nsun", "line 2: 'sun' states nothing"),
        ("function: F\nR(a)", "line 1: 'function' is not one of the headings"),
        ("functions: F\nattributes: F", "line 2: 'F' is already among the functions"),
        ("functions: R\nR(a)", "Declare it alike in both"),
        ("# nothing", "has no statement"),
        ("R(" * 51 + "a" + ")" * 51, "limit of 50 levels"),
        (" ".join(f"R(a{n})" for n in range(151)), "limit of 300 expressions"),
        (" " * 100_001, "limit of 100,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes(text, message):
    with pytest.raises(InputError, match=message):
        analogy_maps(text, "R(x)")


def test_the_command(narrows_cli, tmp_path):
    base, target = tmp_path / "water.txt", tmp_path / "heat.txt"
    base.write_text(KINDS + WATER, encoding="utf-8-sig", newline="\r\n")
    target.write_text(KINDS + HEAT)
    shown = narrows_cli("analogy", "map", base, target).ok().out
    assert shown.startswith("Map 1: score 15.68, support 1\n  beaker -> coffee\n")
    assert "\n\nMap 2" in shown
    target.write_text("other(a)")
    assert "There is no map" in narrows_cli("analogy", "map", base, target).ok().out
    target.write_text(HEAT, encoding="utf-16")
    for path, message in (target, "is not UTF-8"), (tmp_path / "absent", "cannot be read"):
        failed = narrows_cli("analogy", "map", base, path)
        assert (failed.code, message in failed.err) == (2, True)
