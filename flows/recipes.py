"""What a config asks of its methods, as far as that can be checked without the data."""

from collections.abc import Callable, Iterator
from typing import Any, get_args

from narrows.flows.config import DEFAULT_K, Config
from narrows.methods.registry import find_method, methods_that
from narrows.model.errors import InputError
from narrows.model.graph import GraphSpec
from narrows.model.kinds import GROUP, LINKS, REDUCED, Kind, stored_kind
from narrows.model.method import Method, SecondCount
from narrows.model.sweep import Recipe

MAX_RUNS = 1_000_000


def recipes(config: Config) -> tuple[Recipe, ...]:
    """Check what can be checked without the data, and fill in the methods' defaults."""
    methods = [find_method(name) for name in config.methods]
    for name in config.params:
        if find_method(name) not in methods:
            raise InputError(f"Parameters are set for {name}, which is not run. Add -m {name}.")
    for method in methods:
        if (kind := stored_kind(config.kind)) not in method.needs:
            able = methods_that(lambda other: kind in other.needs)
            raise InputError(
                f"{method.name} takes {' or '.join(method.needs)}, not {config.kind}. "
                f"Give that --kind if the input holds them, or else -m one of: {able}."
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
        raise InputError(f"{flag} applies only to {methods_that(takes)}, not to {methods[0].name}.")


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
    shared = [kind for kind in get_args(Kind) if all(kind in m.needs for m in methods)]
    if "kind" not in config.model_fields_set and shared and "counts" not in shared:
        implied["kind"] = shared[0]
    if (
        config.more_inputs
        and not (config.group_column or config.group_by)
        and any(GROUP in m.needs_also for m in methods)
    ):
        implied["group_by"] = "input"
    return config.model_copy(update=implied)


def wanted_graphs(config: Config) -> dict[str, GraphSpec]:
    """The graph of each method that needs one."""
    methods = ((find_method(recipe.method), recipe.params) for recipe in recipes(config))
    kind = stored_kind(config.kind)
    specs = {m.name: m.graph(m.params.parse(params), kind) for m, params in methods}
    return {name: spec for name, spec in specs.items() if spec}
