"""The plan stage: a config and a data set become a sweep."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from narrows.flows.clusters.cluster import Cluster
from narrows.flows.config import DEFAULT_K, Config
from narrows.flows.estimate import Memory, check_fit, memory_of
from narrows.flows.ingest import Ingested
from narrows.methods.registry import METHODS, find_method
from narrows.model.dataset import Dataset
from narrows.model.errors import InputError
from narrows.model.graph import GraphSpec
from narrows.model.kinds import GROUP, LABEL, LINKS, MAIN, REDUCED, SECOND, stored_kind
from narrows.model.method import Method, Problem, SecondCount, check_k, rows_to_cluster
from narrows.model.sweep import Recipe, Sweep
from narrows.store.datasets import StoredDataset
from narrows.store.matrices import facts_of
from narrows.store.reports import find_report
from narrows.store.root import Store
from narrows.store.sweeps import save_sweep

log = logging.getLogger(__name__)

MAX_RUNS = 1_000_000
_HOW = {
    LABEL: "a label for each row (--label-column or --labels)",
    GROUP: "a group for each row (--group-column, or one input for each group)",
    SECOND: "a second view of the rows (--second-view)",
}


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
    _check_use("--split-fits", config.split_fits, methods, lambda m: m.splits)
    _check_use(
        "--k-columns", config.k_columns, methods, lambda m: issubclass(m.params, SecondCount)
    )
    _check_use("--reduce", config.reduce, methods, lambda m: REDUCED in m.takes_also)
    for method in methods:  # A result that ignored them would pass for one that kept them.
        _check_use("--constraints", config.constraints, [method], lambda m: LINKS in m.takes_also)
    made = tuple(recipe for method in methods for recipe in _recipes(method, config))
    runs = len(made) * len(config.k or DEFAULT_K) * config.restarts
    if runs > MAX_RUNS:
        raise InputError(
            f"This sweep has {runs:,} runs; the limit is {MAX_RUNS:,}. Lower --restarts or -k."
        )
    return made


def _check_use(
    flag: str, given: object, methods: list[Method[Any]], takes: Callable[[Method[Any]], bool]
) -> None:
    if given and not any(map(takes, methods)):
        able = ", ".join(name for name, method in METHODS.items() if takes(method))
        raise InputError(f"{flag} applies only to {able}, not to {methods[0].name}.")


def _recipes(method: Method[Any], config: Config) -> Iterator[Recipe]:
    """One for each --k-columns, if the method takes it."""
    given = config.params.get(method.name, {})
    # A rare word's contexts are mostly noise, so words weigh by their counts.
    if config.rows == "words" and "uniform_prior" in method.params.model_fields:
        given = {"uniform_prior": False} | given
    counts = (issubclass(method.params, SecondCount) and config.k_columns) or ()
    for second in [{"k_columns": count} for count in counts] or [{}]:
        params = method.params.parse(given | second, f"{method.name}.")
        variant = str(second["k_columns"]) if len(counts) > 1 else ""
        yield Recipe(
            method.name,
            method.version,
            params.model_dump(),
            bool(method.fit_path),
            method.seeded,
            finds_k=method.finds_k(params),
            variant=variant,
        )


def completed(config: Config) -> Config:
    """What the methods imply, unless it is said: the kind, and that each input is a group."""
    methods, implied = [find_method(name) for name in config.methods], {}
    if "kind" not in config.model_fields_set and any(m.needs == ("vectors",) for m in methods):
        implied["kind"] = "vectors"
    if "kind" not in config.model_fields_set and any(m.needs == ("similarities",) for m in methods):
        implied["kind"] = "similarities"
    if (
        config.more_inputs
        and not (config.group_column or config.group_by)
        and any(GROUP in m.needs_also for m in methods)
    ):
        implied["group_by"] = "input"
    return config.model_copy(update=implied)


def _with_inputs(recipe: Recipe, data: Dataset | StoredDataset, ks: tuple[int, ...]) -> Recipe:
    """Also lets the method refuse them."""
    method = find_method(recipe.method)
    names = [name for name in method.needs_also if name in data.digests][:1]
    if method.needs_also and not names:
        raise InputError(
            f"{method.name} needs {' or '.join(map(_HOW.__getitem__, method.needs_also))}."
        )
    names += [name for name in method.takes_also if name in data.digests]
    matrices = {name: data.matrix(name) for name in (MAIN, *names)}
    for k in {ks[0], ks[-1]}:
        method.check(Problem(matrices, method.params.parse(recipe.params), k, 0))
    return replace(recipe, inputs={name: data.digests[name] for name in names})


def wanted_graphs(config: Config) -> dict[str, GraphSpec]:
    """The graph of each method that needs one."""
    methods = ((find_method(recipe.method), recipe.params) for recipe in recipes(config))
    kind = stored_kind(config.kind)
    specs = {m.name: m.graph(m.params.parse(params), kind) for m, params in methods}
    return {name: spec for name, spec in specs.items() if spec}


def sweep_of(config: Config, data: Dataset | StoredDataset) -> Sweep:
    rows = rows_to_cluster(data.matrix(MAIN))
    ks = config.k or tuple(k for k in DEFAULT_K if k <= max(rows, DEFAULT_K[0]))
    check_k(ks[-1], rows)
    made = tuple(_with_inputs(recipe, data, ks) for recipe in recipes(config))
    if SECOND in data.digests and not any(SECOND in recipe.inputs for recipe in made):
        log.warning("None of these methods uses the second view.")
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
