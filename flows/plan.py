"""The plan stage: a config and a data set become a sweep."""

import logging
from dataclasses import replace

from narrows.flows.clusters.cluster import Cluster
from narrows.flows.config import DEFAULT_K, Config
from narrows.flows.doubts import doubt_the_table
from narrows.flows.estimate import Memory, check_fit, memory_of
from narrows.flows.ingest import Ingested
from narrows.flows.recipes import recipes, wanted_graphs
from narrows.methods.registry import find_method
from narrows.model.dataset import Dataset
from narrows.model.errors import InputError
from narrows.model.kinds import GROUP, LABEL, MAIN, REDUCED, SECOND
from narrows.model.method import Problem, check_k, rows_to_cluster
from narrows.model.sweep import Recipe, Sweep
from narrows.store.datasets import StoredDataset
from narrows.store.matrices import facts_of
from narrows.store.reports import find_report
from narrows.store.root import Store
from narrows.store.sweeps import save_sweep

log = logging.getLogger(__name__)

_HOW = {
    LABEL: "a label for each row (--label-column or --labels)",
    GROUP: "a group for each row (--group-column, or one input for each group)",
    SECOND: "a second view of the rows (--second-view)",
}


def _with_inputs(recipe: Recipe, data: Dataset | StoredDataset, ks: tuple[int, ...]) -> Recipe:
    """Also lets the method refuse them."""
    method = find_method(recipe.method)
    names = [name for name in method.needs_also if name in data.digests][:1]
    if method.needs_also and not names:
        raise InputError(
            f"{method.name} needs {' or '.join(map(_HOW.__getitem__, method.needs_also))}."
        )
    params = method.params.parse(recipe.params)
    wanted = (name for name in method.takes_also if name not in method.declines(params))
    names += [name for name in wanted if name in data.digests]
    matrices = {name: data.matrix(name) for name in (MAIN, *names)}
    for k in {ks[0], ks[-1]}:
        method.check(Problem(matrices, params, k, 0))
    return replace(recipe, inputs={name: data.digests[name] for name in names})


def sweep_of(config: Config, data: Dataset | StoredDataset) -> Sweep:
    rows = rows_to_cluster(data.matrix(MAIN))
    ks = config.k or tuple(k for k in DEFAULT_K if k <= max(rows, DEFAULT_K[0]))
    check_k(ks[-1], rows)
    made = tuple(_with_inputs(recipe, data, ks) for recipe in recipes(config))
    if SECOND in data.digests and not any(SECOND in recipe.inputs for recipe in made):
        log.warning("None of these methods uses the second view.")
    doubt_the_table(config, data)
    held_out = len(ks) > 1 if config.held_out is None else config.held_out
    return Sweep(
        data.key,
        data.fingerprint,
        made,
        ks,
        config.restarts,
        config.seed,
        config.recombine,
        held_out,
    )


def memory_for(
    config: Config, data: Dataset | StoredDataset, sweep: Sweep, cluster: Cluster
) -> Memory:
    sharers = cluster.capacity.workers * cluster.capacity.threads if config.split_fits else 1
    facts = facts_of(data.matrix(MAIN))
    if any(GROUP in recipe.inputs for recipe in sweep.recipes):
        facts["groups"] = data.matrix(GROUP).shape[1]
    if REDUCED in data.digests:
        facts[REDUCED] = facts_of(data.matrix(REDUCED))
    return memory_of(facts, sweep, wanted_graphs(config), sharers)


def plan(
    store: Store, config: Config, ingested: Ingested, cluster: Cluster
) -> tuple[Sweep, Memory]:
    dataset = ingested.dataset
    sweep = sweep_of(config, dataset)
    memory = memory_for(config, dataset, sweep, cluster)
    if not (config.prepare_only or find_report(store, sweep)):
        check_fit(memory, cluster.capacity, sweep)
    save_sweep(store, sweep, {"config": config.recorded(), "input": ingested.identity})
    return sweep, memory
