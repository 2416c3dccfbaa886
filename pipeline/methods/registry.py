"""The table of all methods by name. To add a method, write its module and list it here."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from narrows.errors import InputError, suggest
from narrows.model.method import Method

_MODULES = (
    "sequential.sib",
    "sequential.tree.method",
    "annealed.ib",
    "annealed.distortion",
    "annealed.dib",
    "annealed.em",
    "pairwise.pairwise",
    "sequential.aib",
    "sequential.bayes_sib",
    "sequential.two_way",
    "sequential.parallel_ib",
    "sequential.aspect",
    "voronoi.discriminative",
    "voronoi.associative",
    "annealed.cross_partition",
    "pairwise.coupled",
    "sequential.side_ib",
    "baselines.kmeans",
    "baselines.kmedians",
    "baselines.medoids",
    "baselines.soft_kmeans",
    "baselines.fuzzy_cmeans",
    "baselines.linkage",
    "baselines.superparamagnetic",
    "baselines.som",
    "baselines.blockmodel",
)
METHODS: dict[str, Method[Any]] = {
    method.name: method
    for method in (import_module(f"narrows.methods.{module}").METHOD for module in _MODULES)
}


def find_method(name: str) -> Method[Any]:
    """Return the method with this name, or raise an InputError that suggests similar names."""
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. {suggest(name, METHODS)}")
    return METHODS[name]


def methods_that(condition: Callable[[Method[Any]], object]) -> str:
    """Return the names of the methods that meet a condition, joined by commas for a message."""
    return ", ".join(name for name, method in METHODS.items() if condition(method))
