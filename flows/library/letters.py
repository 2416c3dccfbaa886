"""`narrows.letter_analogies`: many seeded runs of Copycat, as tasks."""

from itertools import chain
from typing import TYPE_CHECKING, Any

from narrows.analogy.copycat.tally import Problem, run_batch, tally
from narrows.errors import InputError
from narrows.flows.config.compute import ExecutorOptions
from narrows.flows.executors.executor import Call, Executor

if TYPE_CHECKING:
    import pandas as pd

MAX_RUNS = 100_000
RUNS_PER_TASK = 10
SECONDS_PER_RUN = 0.05  # roughly


def letter_analogies(
    initial: str, modified: str, target: str, runs: int = 100, seed: int = 0, **compute: Any
) -> "pd.DataFrame":
    """If `initial` changes to `modified`, what does `target` change to? Return Copycat's answers.

    Each has its `count`, its mean final `temperature`, which is low for a well-founded answer, and
    an `explanation`. `compute` takes settings such as `workers`, which never change the result.
    More than 200 runs start workers, so a script then needs the `__main__` guard.
    """
    import pandas as pd

    problem = Problem.parse(initial, modified, target)
    if not 1 <= runs <= MAX_RUNS:
        raise InputError(f"Give a number of runs from 1 to {MAX_RUNS:,}.")
    batches = (range(runs)[n : n + RUNS_PER_TASK] for n in range(0, runs, RUNS_PER_TASK))
    calls = [Call(run_batch, (problem, seed, own), len(own), len(own)) for own in batches]
    with Executor(ExecutorOptions.parse(compute)) as executor:
        executor.expect(runs * SECONDS_PER_RUN)
        return pd.DataFrame(tally(chain.from_iterable(executor.outcomes("Runs", calls))))
