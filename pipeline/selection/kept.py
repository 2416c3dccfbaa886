"""The selection of the run that a sweep keeps for each method and k.

`select` is the only place that decides this. The select stage stores its answer, and every reader
follows the stored keys. docs/development.md lists the steps for adding a way to select.
"""

from collections.abc import Callable
from functools import partial

from narrows.methods.registry import find_method
from narrows.model.sweep import MethodConfig, Selection, Sweep
from narrows.selection.recombination import Candidate, Step, recombine
from narrows.store.runs import StoredRun, by_method_and_k

# A function that makes some derived runs, or finds them in the store, and returns their objectives.
Derive = Callable[[MethodConfig, list[Step]], list[float]]


def voters(sweep: Sweep, restarts: list[StoredRun]) -> list[StoredRun]:
    """Return the restarts from which a run is kept. Witnesses serve only if no other is done."""
    return [stored for stored in restarts if stored.run.restart < sweep.restarts] or restarts


def witnesses(sweep: Sweep, restarts: list[StoredRun]) -> list[StoredRun]:
    """Return the restarts against which a kept run's support is measured."""
    return [stored for stored in restarts if stored.run.restart >= sweep.restarts] or restarts


def select(sweep: Sweep, restarts: list[StoredRun], derive: Derive | None) -> Selection:
    """Keep each method's consensus, or its recombined restarts, or else its best restart.

    Without `derive`, the best restarts are kept for every method.
    """
    selection = Selection({}, [])

    def perform(config: MethodConfig, steps: list[Step]) -> list[float]:
        assert derive
        selection.steps.extend(step.key for step in steps)
        return derive(config, steps)

    for name, by_k in by_method_and_k(restarts).items():
        config = sweep.config_of(name)
        method = find_method(config.method)
        pools = {
            k: [Candidate(s.run.key, s.run.seed, s.objective) for s in voters(sweep, runs)]
            for k, runs in by_k.items()
        }
        if derive and method.recombines(config.inputs) and not sweep.takes_consensus(config):
            best = recombine(pools, method.objective, sweep.recombine, partial(perform, config))
        else:
            rank = method.objective.rank
            best = {k: min(pools[k], key=lambda c: rank(c.objective)) for k in pools}
        selection.kept[name] = {k: candidate.key for k, candidate in best.items()}
        if derive and sweep.takes_consensus(config):
            steps = [Step("consensus", k, tuple(pools[k])) for k in pools if len(pools[k]) > 1]
            perform(config, steps)
            selection.kept[name] |= {step.k: step.key for step in steps}
    return selection
