"""The methods that a config asks for, and the checks on them that need no data."""

from collections.abc import Callable, Iterator
from typing import Any, get_args

from narrows.errors import InputError
from narrows.flows.config.sweep import DEFAULT_K, Config
from narrows.io.options import AUTO
from narrows.matrix.blocked import Matrix
from narrows.matrix.kinds import GROUP, LINKS, REDUCED, Kind, stored_kind
from narrows.methods.registry import find_method, methods_that
from narrows.model.graph import GraphSpec
from narrows.model.method import Method
from narrows.model.problem import MIN_SIZE, KColumnsParams, MinSizeParams, RowWeightParams
from narrows.model.sweep import CONSENSUS, K_COLUMNS, STABLE, MethodConfig

MAX_RUNS = 1_000_000


def method_configs(config: Config) -> tuple[MethodConfig, ...]:
    """Check what can be checked without the data, and fill in the methods' defaults."""
    methods = [find_method(name) for name in config.methods]
    for name in config.params:
        if find_method(name) not in methods:
            raise InputError(
                f"Parameters are set for {name}, which is not run. Add `methods={name!r}`."
            )
    for method in methods:
        if (kind := stored_kind(config.kind)) not in method.inputs.kinds:
            suitable = methods_that(lambda other: kind in other.inputs.kinds)
            raise InputError(
                f"{method.name} takes {' or '.join(method.inputs.kinds)}, not {config.kind}. "
                f"Give that `kind` if the input holds them, or give `methods` one of: {suitable}."
            )
    _check_use("`split_fits`", config.split_fits, methods, lambda m: m.cost.splits)
    _check_use("`k_columns`", config.k_columns, methods, _takes_k_columns)
    _check_use("`reduce`", config.reduce, methods, lambda m: REDUCED in m.inputs.optional)
    _check_use(
        "`min_size`", config.min_size, methods, lambda m: issubclass(m.params, MinSizeParams)
    )
    _check_use("`select='stable'`", config.select == STABLE, methods, lambda m: bool(m.outputs.cut))
    if config.refit and not config.themes:
        raise InputError("`refit` applies only to named themes. Use `narrows themes`.")
    if config.themes and not (len(methods) == 1 and methods[0].outputs.cut):
        raise InputError("`themes` names the leaves of a tree. Give `methods='tree'` alone.")
    are_trees = [bool(method.outputs.cut) for method in methods]
    if config.constraints and any(are_trees) and len(config.given_ks) > 1:
        raise InputError("The cuts of a tree could break the `constraints`. Give one `k`, or none.")
    # A tree makes the leaves of its consensus keep them.
    if config.constraints and config.select in (CONSENSUS, STABLE) and not all(are_trees):
        raise InputError(
            f"A consensus could break the `constraints`. Leave out `select={config.select!r}`."
        )
    # Every method must take constraints: a result that ignored them would seem to satisfy them.
    for one in methods:
        _check_use("`constraints`", config.constraints, [one], lambda m: LINKS in m.inputs.optional)
    configs = tuple(variant for method in methods for variant in _variants(method, config))
    if config.k == AUTO and config.held_out is False:
        raise InputError("`k='auto'` chooses k on held-out rows. Leave out `held_out=False`.")
    runs = len(configs) * len(config.given_ks or DEFAULT_K) * config.restarts
    if runs > MAX_RUNS:
        raise InputError(
            f"This sweep has {runs:,} runs; the limit is {MAX_RUNS:,}. Lower `restarts` or `k`."
        )
    return configs


def _takes_k_columns(method: Method[Any]) -> bool:
    return issubclass(method.params, KColumnsParams)


def _check_use(
    name: str, given: object, methods: list[Method[Any]], takes: Callable[[Method[Any]], bool]
) -> None:
    """Raise InputError if a setting is given and none of `methods` takes it."""
    if given and not any(map(takes, methods)):
        raise InputError(f"{name} applies only to {methods_that(takes)}, not to {methods[0].name}.")


def _variants(method: Method[Any], config: Config) -> Iterator[MethodConfig]:
    """Yield a method's config, or one config for each value of `k_columns` if it takes that."""
    given = config.params.get(method.name, {})
    if config.rows == "words" and issubclass(method.params, RowWeightParams):
        given = RowWeightParams.for_words | given
    if config.min_size and issubclass(method.params, MinSizeParams):
        given = given | {MIN_SIZE: config.min_size}
    is_tree = method.outputs.cut is not None
    counts = (_takes_k_columns(method) and config.k_columns) or ()
    for override in [{K_COLUMNS: count} for count in counts] or [{}]:
        params = method.params.parse(given | override, f"{method.name}.")
        variant = str(override[K_COLUMNS]) if len(counts) > 1 else ""
        yield MethodConfig(
            method.name,
            method.version,
            params.model_dump(mode="json"),
            method.fits_a_path,
            method.seeded,
            finds_k=method.outputs.finds_k(params) or (is_tree and not config.given_ks),
            variant=variant,
            is_tree=is_tree,
        )


def with_implied_settings(config: Config) -> Config:
    """Fill in `kind` and `group_by` where the user left them unset and the methods imply them."""
    methods, implied = [find_method(name) for name in config.methods], {}
    shared = [kind for kind in get_args(Kind) if all(kind in m.inputs.kinds for m in methods)]
    if "kind" not in config.model_fields_set and shared and "counts" not in shared:
        implied["kind"] = shared[0]
    needs_groups = any(GROUP in method.inputs.required for method in methods)
    if needs_groups and config.more_inputs and not (config.group_column or config.group_by):
        implied["group_by"] = "input"
    return config.model_copy(update=implied)


def wanted_graphs(config: Config) -> dict[str, GraphSpec]:
    """Return the specification of each neighbour graph that may be needed, by method name."""
    methods = [(find_method(each.method), each.params) for each in method_configs(config)]
    kind = stored_kind(config.kind)
    specs = {m.name: m.inputs.graph(m.params.parse(params), kind) for m, params in methods}
    return {name: spec for name, spec in specs.items() if spec}


def needed_graphs(config: Config, matrix: Matrix) -> dict[str, GraphSpec]:
    """Return those of `wanted_graphs` that their methods will read, given the data."""
    graphs = wanted_graphs(config)
    for each in method_configs(config):
        method = find_method(each.method)
        if not method.inputs.needs_graph(method.params.parse(each.params), matrix):
            graphs.pop(method.name, None)
    return graphs
