"""The selection of kept runs as a flow of tasks, each of which starts when its parents exist.

So one k is recombined while the restarts of other k and other methods are still being fitted.
"""

import logging
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from functools import partial

from narrows.errors import FailedRunsError
from narrows.flows.executors.executor import Call, Executor, failure_reason
from narrows.flows.executors.progress import progress
from narrows.flows.resources.tasks import fit_cost
from narrows.flows.stages.context import TaskContext
from narrows.flows.stages.workers.leading import are_few, can_share, open_fit
from narrows.model.sweep import MethodConfig, Selection, Sweep
from narrows.selection.consensus import consensus_result
from narrows.selection.kept import candidates, contest
from narrows.selection.recombination import Step, take_step
from narrows.selection.stable_cut import stable_result
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.store.runs import StoredResult, StoredRun, save_derived

log = logging.getLogger(__name__)


class Selector:
    """Takes a sweep's restarts as they end, and starts the steps that the store lacks."""

    def __init__(
        self,
        store: Store,
        executor: Executor,
        context: TaskContext,
        sweep: Sweep,
        data: StoredDataset,
    ) -> None:
        self._data = data
        self._executor, self.context, self._sweep = executor, context, sweep
        self._stored = store.collection("derived")
        self._wanted = Counter((run.config.name, run.k) for run in sweep.runs)
        self._contests = {
            config.name: contest(sweep, config, (k for n, k in self._wanted if n == config.name))
            for config in sweep.configs
        }
        self._restarts: dict[tuple[str, int], list[StoredRun]] = defaultdict(list)
        self._runs: dict[str, StoredResult] = {}  # restarts and derived runs, by key
        self._steps: list[str] = []  # the keys of the derived runs, parents first
        self._pending: dict[Step, float] = {}  # the cost of each step under way
        self._failures: list[str] = []

    def enter(self, restarts: Iterable[StoredRun]) -> None:
        """Take some finished restarts. Those that were entered before are ignored."""
        for stored in restarts:
            if (run := stored.run).key not in self._runs:
                self._runs[run.key], group = stored, (run.config.name, run.k)
                self._restarts[group].append(stored)
                if len(self._restarts[group]) == self._wanted[group]:
                    pool = candidates(self._sweep, self._restarts[group])
                    self._take(run.config, self._contests[run.config.name].enter(run.k, pool))

    def _take(self, config: MethodConfig, steps: list[Step]) -> None:
        waiting = deque(steps)
        while waiting:
            step = waiting.popleft()
            if artifact := self._stored.find(step.key):
                waiting += self._report(config, step, StoredResult(artifact))
                continue
            if fault := self._stored.damage.get(step.key):
                log.warning("%s; computing it again.", fault)
            parents = [self._runs[parent.key] for parent in step.parents]
            # More steps wait for this one, so it goes ahead of the restarts of the same k.
            cost = self._pending[step] = 1 + fit_cost(config.method, step.k)
            is_led = self._leads(config, step)
            arguments = self.context, config, step, parents, self._executor if is_led else None
            call = Call(derive_run, arguments, cost, is_led=is_led)
            self._executor.start(call, partial(self._end, config, step))

    def _leads(self, config: MethodConfig, step: Step) -> bool:
        """Say whether the workers share a step. A consensus is of a sample, and takes one task."""
        if step.operation in ("consensus", "stable"):
            return False
        return can_share(config, step.k, self._data) and are_few(len(self._pending), self._executor)

    def _report(self, config: MethodConfig, step: Step, derived: StoredResult) -> list[Step]:
        self._runs[step.key] = derived
        self._steps.append(step.key)
        return self._contests[config.name].report(step, derived.objective)

    def _end(self, config: MethodConfig, step: Step, outcome: StoredResult | Exception) -> None:
        del self._pending[step]
        if isinstance(outcome, Exception):
            reason = failure_reason(outcome)
            self._failures.append(f"Recombining {config.name} at k={step.k} failed: {reason}")
        else:
            self._take(config, self._report(config, step, outcome))

    def finish(self) -> Selection:
        """Wait for the remaining steps. Every restart must have been entered."""
        if self._pending:
            with progress("Recombining", [*self._pending.values()]) as advance:
                while before := dict(self._pending):
                    self._executor.settle()
                    for ended in before.keys() - self._pending.keys():
                        further = [c for step, c in self._pending.items() if step not in before]
                        advance(before[ended], further=further)
        if self._failures:
            raise FailedRunsError(
                f"{min(self._failures)}\n"
                "The restarts are stored, and running the sweep again tries it again."
            )
        kept = {n: {k: c.winners[k].key for k in c.ks} for n, c in self._contests.items()}
        return Selection(kept, self._steps)


def derive_run(
    context: TaskContext,
    config: MethodConfig,
    step: Step,
    parents: list[StoredResult],
    leader: Executor | None = None,
) -> StoredResult:
    """Take one step of recombination and store the run."""
    opened = open_fit(context, step.key, config, step.k, step.seed, leader)
    with opened as (store, method, problem):
        labels, started = [parent.labels() for parent in parents], time.perf_counter()
        if step.operation == "consensus":
            result = consensus_result(method, problem, labels, lambda n: parents[n].result())
        elif step.operation == "stable":
            result = stable_result(method, problem, [parent.result() for parent in parents])
        else:
            result = take_step(method, problem, step, labels)
        origin = {"method": config.method, "operation": step.operation, "k": step.k}
        origin["parents"] = [parent.key for parent in step.parents]
        return save_derived(store, step.key, origin, result, time.perf_counter() - started)
