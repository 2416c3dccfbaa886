"""The plan stage: a config and a data set become a sweep."""

from collections.abc import Mapping
from typing import Any

from narrows.flows.clusters.cluster import Cluster
from narrows.flows.config import DEFAULT_K, Config
from narrows.flows.estimate import Memory, check_fit, memory_of
from narrows.flows.ingest import Ingested
from narrows.methods.registry import METHODS, find_method
from narrows.model.errors import InputError
from narrows.model.graph import GraphSpec
from narrows.model.kinds import stored_kind
from narrows.model.method import Method, check_k
from narrows.model.sweep import Recipe, Sweep
from narrows.store.reports import find_report
from narrows.store.root import Store
from narrows.store.sweeps import save_sweep

MAX_RUNS = 1_000_000


def recipes(config: Config) -> tuple[Recipe, ...]:
    """Check what can be checked without the data, and fill in the methods' defaults."""
    methods = [find_method(name) for name in config.methods]
    for name in config.params:
        if find_method(name) not in methods:
            raise InputError(f"Parameters are set for {name}, which is not run. Add -m {name}.")
    for method in methods:
        if (kind := stored_kind(config.kind)) not in method.needs:
            able = ", ".join(name for name, other in METHODS.items() if kind in other.needs)
            raise InputError(
                f"{method.name} takes {' or '.join(method.needs)}, not {config.kind}. "
                f"Give -m one of: {able}."
            )
    if config.split_fits and not any(method.splits for method in methods):
        able = ", ".join(name for name, other in METHODS.items() if other.splits)
        raise InputError(
            f"--split-fits applies only to {able}. Leave it out, or give -m one of them."
        )
    runs = len(methods) * len(config.k or DEFAULT_K) * config.restarts
    if runs > MAX_RUNS:
        raise InputError(
            f"This sweep has {runs:,} runs; the limit is {MAX_RUNS:,}. Lower --restarts or -k."
        )
    return tuple(_recipe(method, config) for method in methods)


def _recipe(method: Method[Any], config: Config) -> Recipe:
    given = config.params.get(method.name, {})
    # A rare word's contexts are mostly noise, so words weigh by their counts.
    if config.rows == "words" and "uniform_prior" in method.params.model_fields:
        given = {"uniform_prior": False} | given
    params = method.params.parse(given, f"{method.name}.").model_dump()
    return Recipe(method.name, method.version, params, path=method.fit_path is not None)


def wanted_graphs(config: Config) -> dict[str, GraphSpec]:
    """The graph of each method that needs one."""
    methods = ((find_method(recipe.method), recipe.params) for recipe in recipes(config))
    kind = stored_kind(config.kind)
    specs = {m.name: m.graph(m.params.parse(params), kind) for m, params in methods}
    return {name: spec for name, spec in specs.items() if spec}


def sweep_of(config: Config, key: str, fingerprint: str, facts: Mapping[str, Any]) -> Sweep:
    rows = facts["filled_rows"]
    ks = config.k or tuple(k for k in DEFAULT_K if k <= max(rows, DEFAULT_K[0]))
    check_k(ks[-1], rows)
    held_out = len(ks) > 1 if config.held_out is None else config.held_out
    return Sweep(
        key,
        fingerprint,
        recipes(config),
        ks,
        config.restarts,
        config.seed,
        config.recombine,
        held_out,
    )


def memory_for(config: Config, facts: Mapping[str, Any], sweep: Sweep, cluster: Cluster) -> Memory:
    sharers = cluster.capacity.workers * cluster.capacity.threads if config.split_fits else 1
    return memory_of(facts, sweep, wanted_graphs(config), sharers)


def plan(
    store: Store, config: Config, ingested: Ingested, cluster: Cluster
) -> tuple[Sweep, Memory]:
    dataset = ingested.dataset
    sweep = sweep_of(config, dataset.key, dataset.fingerprint, dataset.facts)
    memory = memory_for(config, dataset.facts, sweep, cluster)
    if not (config.prepare_only or find_report(store, sweep)):
        check_fit(memory, cluster.capacity, sweep)
    save_sweep(store, sweep, {"config": config.recorded(), "input": ingested.identity})
    return sweep, memory
