"""Checking a letter-string problem, and adding up the answers of many runs."""

import re
from collections.abc import Iterable
from statistics import fmean
from typing import Any, NamedTuple

from narrows.analogy.copycat.run import Outcome, run
from narrows.errors import InputError
from narrows.model.keys import derive_seed

MAX_LETTERS = 20


class Problem(NamedTuple):
    initial: str
    modified: str
    target: str

    @classmethod
    def parse(cls, *strings: str) -> "Problem":
        for own in strings:
            if not re.fullmatch(rf"[a-zA-Z]{{1,{MAX_LETTERS}}}", own):
                raise InputError(f"{own[:40]!r} is not 1 to {MAX_LETTERS} letters from a to z.")
        initial, modified, _ = problem = cls(*map(str.lower, strings))
        if len(initial) != len(modified) or sum(map(str.__ne__, initial, modified)) != 1:
            raise InputError(
                f"Copycat's rules replace exactly one letter, as from abc to abd. From {initial} "
                f"to {modified} is another kind of change."
            )
        return problem


def run_batch(problem: Problem, seed: int, numbers: range) -> list[Outcome]:
    return [run(*problem, derive_seed(seed, "copycat", number)) for number in numbers]


def tally(outcomes: Iterable[Outcome]) -> list[dict[str, Any]]:
    """Return a row for each answer, commonest first, with the explanation of its coldest run."""
    by_answer: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        by_answer.setdefault(outcome.answer, []).append(outcome)
    return [
        {
            "answer": answer,
            "count": len(own),
            "temperature": round(fmean(outcome.temperature for outcome in own), 1),
            "explanation": "\n".join(min(own, key=lambda one: one.temperature).explanation),
        }
        for answer, own in sorted(by_answer.items(), key=lambda pair: (-len(pair[1]), pair[0]))
    ]
