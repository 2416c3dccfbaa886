"""The flows to deploy. Their parameters are typed, so that Prefect checks them and shows a form.

A retry does only what the store lacks.
"""

from narrows.flows.prefect.environment import default_environment

default_environment()

import logging

from narrows.flows.config.compute import ComputeOptions, ExecutorOptions
from narrows.flows.config.methods import with_implied_settings
from narrows.flows.config.sweep import Config
from narrows.flows.executors.executor import Executor
from narrows.flows.prefect.artifacts import publish_lines
from narrows.flows.prefect.flows import as_task, flow_body, rerun_stages, run_stages
from narrows.flows.prefect.redaction import DiscreetFlow
from narrows.flows.prefect.retries import retry_options
from narrows.flows.stages.keeping.revising import require_head
from narrows.flows.stages.keeping.update import update_themes
from narrows.io.options import FileOptions
from narrows.store.legacy import read_history
from narrows.store.root import Store
from narrows.wording import log_notes

_RETRIES = retry_options(retries=3, delay=120)


@DiscreetFlow.made_with(name="narrows-scheduled-sweep", **_RETRIES)
@flow_body
def scheduled_sweep(config: Config) -> str:
    """Cluster an input into a store. A changed input gets a new sweep beside the old one.

    Args:
        config: The keys of a narrows config file.
    """
    return run_stages(with_implied_settings(config))


@DiscreetFlow.made_with(name="narrows-scheduled-rerun", **_RETRIES)
@flow_body
def scheduled_rerun(
    store: str,
    input: str,
    output: str,
    sweep: str | None = None,
    reading: dict[str, str | int | bool | list[str] | None] | None = None,
    compute: ComputeOptions | None = None,
) -> str:
    """Repeat a stored sweep's exact config on a new corpus.

    Args:
        store: The store that holds the sweep to repeat.
        input: The new corpus.
        output: The store for the new sweep.
        sweep: The id of the sweep to repeat; by default the one last asked for.
        reading: How to read the input, only where that differs from the stored sweep.
        compute: Where the work runs.
    """
    # `reading` is a plain dict, since a form fills in a model's defaults over the stored settings.
    given = FileOptions.parse(reading or {}).model_dump(exclude_unset=True)
    given |= compute.model_dump(exclude_defaults=True) if compute else {}
    given |= {"input": input, "output": output}
    return rerun_stages(store, sweep, given)


@DiscreetFlow.made_with(name="narrows-scheduled-update", **_RETRIES)
@flow_body
def scheduled_update(
    store: str,
    input: str,
    sweep: str | None = None,
    reading: dict[str, str | int | bool | list[str] | None] | None = None,
    compute: ExecutorOptions | None = None,
) -> str:
    """Add new rows to a store's themes. Rows that it already has change nothing.

    Args:
        store: The store that `narrows themes` wrote.
        input: The new rows. Each file that a pattern matches is a batch of its own.
        sweep: The id of a sweep whose themes get them; by default the store's current themes.
        reading: How to read the input, only where that differs from the stored sweep.
        compute: Where the work runs.
    """
    given = FileOptions.parse(reading or {}).model_dump(exclude_unset=True)
    with Executor(compute or ExecutorOptions.parse({})) as executor:
        lines = [*update_themes(Store(store), sweep, input, given, executor, as_task)]
    fitted = require_head(read_history(Store(store)), sweep).sweep
    log_notes(logging.getLogger(__name__), lines)
    publish_lines(f"Update of sweep {fitted}", lines)
    return fitted
