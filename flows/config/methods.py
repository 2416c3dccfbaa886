"""What a config asks of its methods, as far as that can be checked without the data."""

from collections.abc import Callable, Iterator
from typing import Any, get_args

from narrows.errors import InputError
from narrows.flows.config.sweep import DEFAULT_K, Config
from narrows.matrix.kinds import GROUP, LINKS, REDUCED, Kind, stored_kind
from narrows.methods.registry import find_method, methods_that
from narrows.model.graph import GraphSpec
from narrows.model.method import Method
from narrows.model.problem import K_COLUMNS, KColumnsParams, RowWeightParams
from narrows.model.sweep import MethodConfig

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
            able = methods_that(lambda other: kind in other.inputs.kinds)
            raise InputError(
                f"{method.name} takes {' or '.join(method.inputs.kinds)}, not {config.kind}. "
                f"Give that `kind` if the input holds them, or else `methods` one of: {able}."
            )
    _check_use("`split_fits`", config.split_fits, methods, lambda m: m.cost.splits)
    _check_use(
        "`k_columns`", config.k_columns, methods, lambda m: issubclass(m.params, KColumnsParams)
    )
    _check_use("`reduce`", config.reduce, methods, lambda m: REDUCED in m.inputs.optional)
    for method in methods:  # A result that ignored them would pass for one that kept them.
        _check_use(
            "`constraints`", config.constraints, [method], lambda m: LINKS in m.inputs.optional
        )
    made = tuple(
        method_config for method in methods for method_config in _method_configs(method, config)
    )
    runs = len(made) * len(config.k or DEFAULT_K) * config.restarts
    if runs > MAX_RUNS:
        raise InputError(
            f"This sweep has {runs:,} runs; the limit is {MAX_RUNS:,}. Lower `restarts` or `k`."
        )
    return made


def _check_use(
    flag: str, given: object, methods: list[Method[Any]], takes: Callable[[Method[Any]], bool]
) -> None:
    if given and not any(map(takes, methods)):
        raise InputError(f"{flag} applies only to {methods_that(takes)}, not to {methods[0].name}.")


def _method_configs(method: Method[Any], config: Config) -> Iterator[MethodConfig]:
    """One for each `k_columns`, if the method takes it."""
    given = config.params.get(method.name, {})
    if config.rows == "words" and issubclass(method.params, RowWeightParams):
        given = RowWeightParams.for_words | given
    counts = (issubclass(method.params, KColumnsParams) and config.k_columns) or ()
    for second in [{K_COLUMNS: count} for count in counts] or [{}]:
        params = method.params.parse(given | second, f"{method.name}.")
        variant = str(second[K_COLUMNS]) if len(counts) > 1 else ""
        yield MethodConfig(
            method.name,
            method.version,
            params.keyed_values(),
            method.fits_a_path,
            method.seeded,
            finds_k=method.outputs.finds_k(params),
            variant=variant,
        )


def completed(config: Config) -> Config:
    """What the methods imply, unless it is said: the kind, and that each input is a group."""
    methods, implied = [find_method(name) for name in config.methods], {}
    shared = [kind for kind in get_args(Kind) if all(kind in m.inputs.kinds for m in methods)]
    if "kind" not in config.model_fields_set and shared and "counts" not in shared:
        implied["kind"] = shared[0]
    if (
        config.more_inputs
        and not (config.group_column or config.group_by)
        and any(GROUP in m.inputs.required for m in methods)
    ):
        implied["group_by"] = "input"
    return config.model_copy(update=implied)


def wanted_graphs(config: Config) -> dict[str, GraphSpec]:
    """The graph of each method that needs one."""
    methods = (
        (find_method(method_config.method), method_config.params)
        for method_config in method_configs(config)
    )
    kind = stored_kind(config.kind)
    specs = {m.name: m.inputs.graph(m.params.parse(params), kind) for m, params in methods}
    return {name: spec for name, spec in specs.items() if spec}
