"""The plan stage: a config and a data set become a sweep."""

from typing import Any

from narrows.flows.config import DEFAULT_K, Config
from narrows.flows.ingest import Ingested
from narrows.methods.registry import METHODS, find_method
from narrows.model.errors import InputError
from narrows.model.graph import GraphSpec
from narrows.model.kinds import stored_kind
from narrows.model.method import Method, check_k
from narrows.model.sweep import Recipe, Sweep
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


def plan(store: Store, config: Config, ingested: Ingested) -> Sweep:
    dataset = ingested.dataset
    rows = dataset.facts["filled_rows"]
    ks = config.k or tuple(k for k in DEFAULT_K if k <= max(rows, DEFAULT_K[0]))
    check_k(ks[-1], rows)
    sweep = Sweep(
        dataset.key,
        dataset.fingerprint,
        recipes(config),
        ks,
        config.restarts,
        config.seed,
        config.recombine,
        len(ks) > 1 if config.held_out is None else config.held_out,
    )
    save_sweep(store, sweep, {"config": config.recorded(), "input": ingested.identity})
    return sweep
