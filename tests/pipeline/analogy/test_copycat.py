"""Copycat has no oracle but the frequencies of its answers, which tests/end_to_end checks."""

import random

import pytest

from narrows import InputError, letter_analogies
from narrows.analogy.copycat import run as running
from narrows.analogy.copycat.slipnet import DEPTH, Slipnet
from narrows.analogy.copycat.workspace import Workspace


def test_activation_spreads_to_related_concepts_and_fades_by_depth():
    slipnet, chance = Slipnet(), random.Random(0)
    slipnet.notice("successor", "q")
    for _ in range(2):
        slipnet.update(chance)
    active = {name for name, own in slipnet.activation.items() if own}
    assert active == {"successor", "successor group", "predecessor", "bond category", *"pqr"} | {
        "letter category"
    }
    assert (slipnet.activation["successor"], slipnet.activation["q"], len(DEPTH)) == (50, 10, 59)


def check(space):
    for string in space.strings:
        assert string.things == string.letters + string.groups
        assert {*string.bonds} == {bond for own in string.things for bond in own.bonds.values()}
        for bond in string.bonds:
            assert (bond.left.bonds["right"], bond.right.bonds["left"]) == (bond, bond)
            assert bond.left.stop == bond.right.start
            assert (bond.left.stands, bond.right.stands) == (True, True)
        for group in string.groups:
            assert all(own.parent is group and own.stands for own in group.members)
            assert all(own in string.bonds and own.kind == group.kind for own in group.links)
    assert all(end.bridge is own and end.stands for own in space.bridges for end in own.ends)
    assert 0 <= space.temperature.value <= 100


@pytest.mark.parametrize("seed", range(20))
def test_the_workspace_stays_consistent_on_random_problems(monkeypatch, seed):
    rng = random.Random(seed)
    initial, target = ("".join(rng.choices("aabcyz", k=rng.randint(1, 7))) for _ in "it")
    place = rng.randrange(len(initial))
    letter = rng.choice([own for own in "abcdz" if own != initial[place]])
    space = Workspace(initial, initial[:place] + letter + initial[place + 1 :], target, seed)
    step = space.coderack.step
    monkeypatch.setattr(space.coderack, "step", lambda: (step(), check(space)))
    monkeypatch.setattr(running, "MAX_STEPS", 1000)
    assert running._Run(space).finish().answer or space.coderack.steps == 1000


@pytest.mark.slow
def test_the_command_gives_the_tally_of_the_function_on_any_workers(narrows_cli):
    found = letter_analogies("abc", "abd", "kji", runs=25, seed=3, cluster="none")
    command = "analogy", "letters", "ABC", "abd", "kji", "--runs", 25, "--seed", 3
    lines = narrows_cli(*command).ok().out.splitlines()
    assert lines == found.drop(columns="explanation").to_csv(index=False).splitlines()
    assert (found["count"].sum(), {"kjh", "lji"} <= {*found["answer"]}) == (25, True)
    shown = narrows_cli(*command, "--explain", "lji").ok().out
    assert "rightmost -> leftmost" in shown
    assert shown.endswith("Replace the letter category of the leftmost letter by its successor.\n")
    assert "No run gave 'zzz'" in narrows_cli(*command, "--explain", "zzz").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("abc", "abcd", "ijk"), "exactly one letter"),
        (("abc", "abc", "ijk"), "exactly one letter"),
        (("abc", "abd", "i j"), "letters from a to z"),
        (("abc", "abd", "a" * 21), "1 to 20 letters"),
        (("abc", "abd", "ijk", 0), "number of runs"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises(InputError, match=message):
        letter_analogies(*arguments)
