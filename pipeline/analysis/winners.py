"""The run that a sweep keeps for each method and k."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from narrows.analysis.recombination import Candidate, Step, recombine
from narrows.methods.registry import find_method
from narrows.model.sweep import Recipe, Sweep
from narrows.store.runs import StoredRun

ByK = dict[int, list[StoredRun]]
Winners = dict[str, dict[int, Candidate]]
# Takes a recipe's steps, or finds them done, and returns their objectives.
StepTaker = Callable[[Recipe, list[Step]], list[float]]


def grouped(runs: list[StoredRun]) -> dict[str, ByK]:
    groups: dict[str, ByK] = defaultdict(lambda: defaultdict(list))
    for stored in runs:
        groups[stored.run.recipe.name][stored.run.k].append(stored)
    return groups


def choose_winners(sweep: Sweep, runs: list[StoredRun], take: StepTaker | None) -> Winners:
    """Without `take`, or for a method that cannot polish, they are the best restarts."""
    winners = {}
    for name, by_k in grouped(runs).items():
        method = find_method(sweep.recipe(name).method)
        restarts = {
            k: [Candidate(s.run.key, s.run.seed, s.objective) for s in by_k[k]] for k in by_k
        }
        if take and method.recombines(sweep.recipe(name).inputs):
            perform = partial(take, sweep.recipe(name))
            winners[name] = recombine(restarts, method.objective, sweep.recombine, perform)
        else:
            winners[name] = {
                k: min(found, key=lambda candidate: method.objective.rank(candidate.objective))
                for k, found in restarts.items()
            }
    return winners
