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


def select(sweep: Sweep, restarts: list[StoredRun], derive: Derive | None) -> Selection:
    """Recombine the restarts of each method that allows it, and otherwise keep the best restart.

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
        pools = {k: [Candidate(s.run.key, s.run.seed, s.objective) for s in by_k[k]] for k in by_k}
        if derive and method.recombines(config.inputs):
            best = recombine(pools, method.objective, sweep.recombine, partial(perform, config))
        else:
            rank = method.objective.rank
            best = {k: min(pools[k], key=lambda c: rank(c.objective)) for k in pools}
        selection.kept[name] = {k: candidate.key for k, candidate in best.items()}
    return selection
