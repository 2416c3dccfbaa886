"""The selection of the run that a sweep keeps for each method and k.

`contest` is the only place that decides this. The select stage stores its answer, and every reader
follows the stored keys. docs/development.md lists the steps for adding a way to select.
"""

from collections.abc import Iterable, Sequence
from typing import Literal

from narrows.methods.registry import find_method
from narrows.model.sweep import MethodConfig, Selection, Sweep
from narrows.selection.recombination import Candidate, Contest, Step, Tournament
from narrows.store.runs import StoredRun, by_method_and_k


def voters(sweep: Sweep, restarts: list[StoredRun]) -> list[StoredRun]:
    """Return the restarts from which a run is kept. Witnesses serve only if no other is done."""
    return [stored for stored in restarts if stored.run.restart < sweep.restarts] or restarts


def witnesses(sweep: Sweep, restarts: list[StoredRun]) -> list[StoredRun]:
    """Return the restarts against which a kept run's support is measured."""
    return [stored for stored in restarts if stored.run.restart >= sweep.restarts] or restarts


def candidates(sweep: Sweep, restarts: list[StoredRun]) -> list[Candidate]:
    """Return the voters among the restarts of one method and k, in the order of their numbers."""
    ordered = sorted(voters(sweep, restarts), key=lambda stored: stored.run.restart)
    return [Candidate(stored.run.key, stored.run.seed, stored.objective) for stored in ordered]


class _Vote(Contest):
    """The consensus of each k's restarts."""

    operation: Literal["consensus", "stable"] = "consensus"

    def enter(self, k: int, restarts: Sequence[Candidate]) -> list[Step]:
        if len(restarts) == 1:
            return super().enter(k, restarts)
        return [Step(self.operation, k, tuple(restarts))]


class _StableVote(_Vote):
    """The consensus of the restarts' trees, at the level where they agree best."""

    operation = "stable"


def contest(sweep: Sweep, config: MethodConfig, ks: Iterable[int]) -> Contest:
    """Return what keeps a method's consensus, or its recombined restarts, or its best restart."""
    method = find_method(config.method)
    if sweep.takes_stable_cut(config):
        return _StableVote(ks, method.objective)
    if sweep.takes_consensus(config):
        return _Vote(ks, method.objective)
    if method.recombines(config.inputs):
        return Tournament(ks, method.objective, sweep.recombine)
    return Contest(ks, method.objective)


def best_restarts(sweep: Sweep, restarts: list[StoredRun]) -> Selection:
    """Keep the best restart for every method and k, as a sweep that is unfinished must."""
    selection = Selection({}, [])
    for name, by_k in by_method_and_k(restarts).items():
        best = Contest(by_k, find_method(sweep.config_of(name).method).objective)
        for k, runs in by_k.items():
            best.enter(k, candidates(sweep, runs))
        selection.kept[name] = {k: winner.key for k, winner in best.winners.items()}
    return selection
